package page

import (
	"io"

	"gainsay/internal/summary"
	"gainsay/services/report/internal/plot"
)

type session struct {
	*summary.Session
	Title        string
	Answer       answer
	Caveats      []caveat
	Tiles        []tile
	Gains, Stack *gainPlot
	Frontier     *plot.Chart
}

// Render writes the session's page.
func Render(w io.Writer, view *summary.View) error {
	s := view.Session()
	return templates().ExecuteTemplate(w, "session", session{
		s, s.Name, answerOf(view, s), caveatsOf(view, s), tilesOf(view, s), gainsOf(view, s), stackOf(s), frontierOf(s.Sweep, "#sweep"),
	})
}
