// Package page draws a session as HTML.
package page

import (
	"html/template"
	"io"

	"gainsay/internal/summary"
)

// Render writes the session's page.
func Render(w io.Writer, view *summary.View) error {
	return template.Must(template.New("").Parse(`<h1>{{.Name}}</h1>`)).Execute(w, view.Session())
}
