package dossier

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/accuracy/fidelity"
	"gainsay/internal/session/sessions"
	"gainsay/projections/evidence"
	"gainsay/projections/sharedstate"
)

// The bounds on the changed replies that a page quotes.
const (
	changesEach = 5
	allChanges  = 80
	sharedTail  = 400
	restHead    = 500
)

// Changes is how one variant's replies differ from the baseline's.
type Changes struct {
	// Count counts those that part from the baseline's or are broken. Worst holds the first few, and none if the session is redacted.
	Count int
	Worst []Change
}

// Change is one request with the baseline's reply and a variant's.
type Change struct {
	evidence.Harm
	fidelity.Parting
	// Request names the request, and Prompt is the end of its last message.
	Request, Prompt string
	// Position counts the tokens up to the one at which the replies part, and Token is the baseline's there. It is nil if they do not.
	Position int
	Token    *events.Token
	// Before and After are where the two whole replies are recorded.
	Before, After Recorded
}

// Recorded locates a launcher's event.
type Recorded struct{ Attempt, Event string }

func isReference(a *sharedstate.Attempt) bool {
	return a != nil && a.Replying() != nil && len(a.Replying().Fidelity.Reference) == 0
}

func (d *Dossier) keepReply(e *events.Event, reply events.ReplyRecorded) {
	if !isReference(d.State.Attempt(e.Chain.Name)) {
		reply.Tokens = nil
	}
	d.replies[e.Ref()] = &reply
}

// compared is an admitted comparison.
type compared struct {
	events.ReplyComparison
	attempt string
	harm    evidence.Harm
}

func (d *Dossier) quoteReplies(ctx context.Context, blobs sessions.Blobs, x *Excerpts) error {
	if len(d.replies) == 0 || d.State.Plan().Fidelity == nil {
		return nil
	}
	spec := d.State.Plan().Fidelity
	var requests []fidelity.Request
	if !d.Redacted {
		blob, err := blobs.GetBlob(ctx, spec.Data)
		if err != nil {
			return err
		}
		if requests, err = fidelity.Open(*spec, blob); err != nil {
			return err
		}
	}
	reference := map[int]compared{}
	for _, a := range slices.Backward(d.State.OfPurpose(events.ForBaseline)) { // The first reply to a request counts.
		for _, c := range a.Comparisons {
			if isReference(a) {
				reference[c.Request] = compared{ReplyComparison: c, attempt: a.Request.Data.Attempt}
			}
		}
	}
	x.Changes = map[string]Changes{}
	room := allChanges
	// Variants that failed the check come first, so that they get the most when there is no room for all.
	for _, passed := range []bool{false, true} {
		group := map[string][]compared{}
		for _, verdict := range d.State.Verdicts {
			if v := verdict.Data; v.Fidelity != nil && v.Fidelity.Passed == passed && (!d.IsProbe(v.Variant) || v.Reason == events.FidelityDrop) {
				group[v.Variant] = d.changed(v, reference)
			}
		}
		each := share(&room, len(group), changesEach)
		for variant, changed := range group {
			changes := Changes{Count: len(changed)}
			for _, c := range changed[:min(len(changed), each)] {
				if c.Request >= 0 && c.Request < len(requests) {
					changes.Worst = append(changes.Worst, d.change(requests[c.Request], reference[c.Request], c))
				}
			}
			x.Changes[variant] = changes
		}
	}
	return nil
}

// changed returns the replies of a verdict's launch that differ from the reference's, worst first.
func (d *Dossier) changed(v *events.VerdictReached, reference map[int]compared) (all []compared) {
	for _, a := range d.State.OfVariant(v.Variant) {
		if t := a.Replying(); t == nil || !reflect.DeepEqual(&t.Launch, v.Launch) {
			continue
		}
		for _, c := range a.Comparisons {
			before := reference[c.Request]
			if harm := evidence.HarmOf(c, before.Faults); harm.Visible() && d.replies[before.Reply] != nil && d.replies[c.Reply] != nil {
				all = append(all, compared{c, a.Request.Data.Attempt, harm})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b compared) int { return evidence.WorstFirst(a.harm, b.harm) })
	return all
}

func (d *Dossier) change(request fidelity.Request, before, after compared) Change {
	reference := d.replies[before.Reply]
	parting := fidelity.Part(reference, d.replies[after.Reply])
	c := Change{
		Harm: after.harm, Request: request.ID, Prompt: tail(lastMessage(request), promptTail), Position: after.Tokens,
		Parting: fidelity.Parting{Shared: tail(parting.Shared, sharedTail), Reference: head(parting.Reference, restHead), Reply: head(parting.Reply, restHead)},
		Before:  Recorded{before.attempt, before.Reply.ID}, After: Recorded{after.attempt, after.Reply.ID},
	}
	if after.Differs && after.Tokens > 0 && after.Tokens <= len(reference.Tokens) {
		c.Token = &reference.Tokens[after.Tokens-1]
	}
	return c
}

// lastMessage returns the text of a request's last message, or its prompt. What is not text is returned as JSON.
func lastMessage(request fidelity.Request) string {
	var body struct {
		Prompt   json.RawMessage
		Messages []struct{ Content json.RawMessage }
	}
	_ = json.Unmarshal(request.Body, &body) // A request of another shape shows no prompt.
	content := body.Prompt
	if n := len(body.Messages); n > 0 {
		content = body.Messages[n-1].Content
	}
	var text string
	var parts []struct{ Text string }
	switch {
	case json.Unmarshal(content, &text) == nil:
	case json.Unmarshal(content, &parts) == nil:
		for _, part := range parts {
			text += "\n" + part.Text
		}
	default:
		text = string(content)
	}
	return strings.TrimSpace(text)
}
