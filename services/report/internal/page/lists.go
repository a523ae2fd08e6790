package page

import (
	"io"

	"gainsay/internal/fleet"
	"gainsay/internal/session/summary"
	"gainsay/projections/leaderboard"
)

// Listing is one row of the list of sessions.
type Listing struct {
	summary.Listing
	// Damage says why the session cannot be read. Only its id and name are then known.
	Damage string
}

// Sessions writes the list of sessions, in the order given.
func Sessions(w io.Writer, all []Listing) error {
	return templates().ExecuteTemplate(w, "sessions", struct {
		frame
		Rows []Listing
	}{frame{Title: "Sessions", Tab: "sessions", Served: true, Live: true}, all})
}

// Leaderboard writes the rankings, and the sessions that cannot be ranked.
func Leaderboard(w io.Writer, ranked leaderboard.Leaderboard) error {
	return templates().ExecuteTemplate(w, "leaderboard", struct {
		frame
		leaderboard.Leaderboard
	}{frame{Title: "Leaderboard", Tab: "leaderboard", Served: true, Live: true}, ranked})
}

// Fleet writes the launchers and what each of their slots is doing.
func Fleet(w io.Writer, status *fleet.Status) error {
	p := struct {
		frame
		*fleet.Status
		Slots, Busy int
	}{frame: frame{Title: "Fleet", Tab: "fleet", Served: true, Live: true}, Status: status}
	for _, l := range status.Launchers {
		for _, slot := range l.Slots {
			p.Slots++
			if l.StateOf(slot) == fleet.Busy {
				p.Busy++
			}
		}
	}
	return templates().ExecuteTemplate(w, "fleet", p)
}

// Problem writes an error page.
func Problem(w io.Writer, title, text string, hints []string) error {
	return templates().ExecuteTemplate(w, "problem", struct {
		frame
		Text  string
		Hints []string
	}{frame{Title: title, Served: true}, text, hints})
}

// SignIn writes the form that asks for the view's token. refused says that a wrong one has just been given.
func SignIn(w io.Writer, refused bool) error {
	return templates().ExecuteTemplate(w, "sign-in", struct {
		frame
		Refused bool
	}{frame{Title: "Sign in"}, refused})
}
