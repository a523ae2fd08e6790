// Package page draws sessions as HTML, and their results alone as Markdown and JUnit.
//
// A page is a pure function of what it is given, and needs nothing from outside:
// its style and script are inline, and its plots are SVG that works without the
// script. Users' text reaches it only through html/template, so it stays text.
package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"strings"
	"sync"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/session/summary"
	"gainsay/projections/leaderboard"
)

var (
	//go:embed templates/*.html
	sources embed.FS
	//go:embed assets/page.css
	style string
	//go:embed assets/page.js
	script string
)

// Policy is the Content-Security-Policy of every page. It admits the page's own
// style and script by their hashes, and requests to the server that it came from.
var Policy = sync.OnceValue(func() string {
	return "default-src 'none'; style-src " + hashSource(style) + "; script-src " + hashSource(script) +
		"; img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'"
})

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"style":  func() template.CSS { return template.CSS(style) },
		"script": func() template.JS { return template.JS(script) },
		"policy": Policy,

		"gain": wording.Gain, "interval": wording.Interval, "percent": wording.Percent, "figure": figure, "number": number, "count": count,
		"ms": milliseconds, "moment": moment, "measure": summary.MeasureOf, "capital": capital, "reason": summary.ReasonWords[events.Reason], "tone": tone,
		"share": wording.Share, "duration": wording.Duration, "text": wording.Printable,
		"fraction": func(v float64) string { return wording.Share(&v) },
		"stack":    stackWords, "spaced": summary.Spaced, "shortID": summary.ShortID, "shortName": summary.ShortName, "speedup": wording.Speedup, "kind": kind,
		"nats": summary.Nats, "method": summary.MethodName, "fault": summary.FaultName,
		"link":     func(href, text string) fact { return fact{Value: text, Link: href} },
		"unranked": func(why *leaderboard.Reason) string { return summary.Spaced(string(*why)) },
		"words":    func(text string) []string { return strings.SplitAfter(text, " ") },
		"short":    func(hash string) string { return hash[:min(len(hash), 12)] },
		"holds":    func(b *bool) bool { return b != nil && *b },
		"is":       func(p *int, n int) bool { return p != nil && *p == n },
	}).ParseFS(sources, "templates/*.html"))
})
