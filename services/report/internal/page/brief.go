package page

import (
	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/session/summary"
	"gainsay/services/report/internal/dossier"
)

// briefOf returns the top of a session's page, which is all that Markdown and JUnit show.
// It holds no request's text only if the dossier is of redacted events, since a verdict's sentences quote errors.
func briefOf(d *dossier.Dossier) *sessionPage {
	b := newBuilder(d, &dossier.Excerpts{})
	b.fillAnswer()
	return b.page
}

// fidelityWords says what a comparison of replies found.
func fidelityWords(t *events.FidelityTest, f *summary.Fidelity) string {
	broken := "Broken replies: " + summary.DescribeBroken(t) + "."
	if f == nil || t.Divergence == nil {
		return broken
	}
	return capital(fidelityReason(t, f.MaxDivergence)) + ". The replies diverge by " + summary.Nats(t.Divergence) + " nats a token on " + wording.Count(t.Requests, "request") +
		", and the baseline’s own by " + summary.Nats(t.BaselineDivergence) + ". " + broken
}
