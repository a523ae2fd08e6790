package page

import (
	"io"

	"gainsay/internal/summary"
)

// Listing is one row of the list of sessions.
type Listing struct {
	summary.Listing
	// Unconfirmed says that the gain's interval does not lie above zero.
	Unconfirmed bool
}

// Sessions writes the list of sessions, in the order given.
func Sessions(w io.Writer, all []Listing) error {
	return templates().ExecuteTemplate(w, "sessions", struct {
		frame
		Rows []Listing
	}{frame{Title: "Sessions", Tab: "sessions", Served: true, Live: true}, all})
}

// Problem writes a page that says why there is no other.
func Problem(w io.Writer, title, text string, hints []string) error {
	return templates().ExecuteTemplate(w, "problem", struct {
		frame
		Text  string
		Hints []string
	}{frame{Title: title, Served: true}, text, hints})
}
