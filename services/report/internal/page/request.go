package page

import (
	"fmt"
	"io"
	"strings"
	"time"

	"gainsay/internal/base/ptr"
	"gainsay/services/report/internal/dossier"
	"gainsay/services/report/internal/plot"
)

// requestRow is one request, as a bar on its load's timeline.
type requestRow struct {
	dossier.Request
	Anchor, Link, Took  string
	Queue, Wait, Stream plot.Span
	// Marks is an SVG path with a stroke for each arrival, in a box 1000 wide.
	Marks string
	Facts []fact
}

func requestOf(r dossier.Request, loadEnd time.Duration, anchor, link string) requestRow {
	span := func(from, to time.Duration) plot.Span {
		whole := float64(max(loadEnd, 1))
		return plot.Span{From: plot.Percent(100 * float64(from) / whole), Width: plot.Percent(100 * float64(max(to-from, 0)) / whole)}
	}
	first := ptr.Or(r.First, r.End)
	row := requestRow{
		Request: r, Anchor: anchor, Link: link, Took: milliseconds(r.End - r.Sent),
		Queue: span(r.Scheduled, r.Sent), Wait: span(r.Sent, first), Stream: span(first, r.End),
	}
	var marks strings.Builder
	for _, at := range r.Arrivals {
		fmt.Fprintf(&marks, "M%d 0v1", 1000*at/max(r.End-r.Sent, 1))
	}
	row.Marks = marks.String()
	add := func(name, value string) { row.Facts = append(row.Facts, fact{Name: name, Value: value}) }
	add("Sent at", milliseconds(r.Sent))
	if r.Sent-r.Scheduled >= time.Millisecond {
		add("Client wait", milliseconds(r.Sent-r.Scheduled))
	}
	if r.First != nil {
		add("First token", milliseconds(first-r.Sent))
		add("Longest gap", milliseconds(r.LongestGap))
	}
	tokens := number(r.InputTokens) + " in, " + number(r.OutputTokens) + " out"
	if r.Estimated {
		tokens += " (estimated)"
	}
	add("Tokens", tokens)
	return row
}

// RequestList is one page of a load's requests, in the order in which they were recorded.
type RequestList struct {
	Session  string
	Load     dossier.LoadKey
	Requests []dossier.Request
	// From is how many come before them, of Total. End is when the load's last request ended.
	From, Total int
	End         time.Duration
}

// Requests writes a page of requests.
func Requests(w io.Writer, list RequestList) error {
	p := struct {
		frame
		RequestList
		Rows        []requestRow
		Back        string
		First, Next int
	}{
		frame: frame{Title: "Requests of attempt " + list.Load.Attempt, Served: true}, RequestList: list,
		Back:  launchPath(list.Session, list.Load),
		First: list.From + 1, Next: list.From + len(list.Requests),
	}
	for _, r := range list.Requests {
		p.Rows = append(p.Rows, requestOf(r, list.End, fmt.Sprintf("request-%d", r.Index), sessionPath(list.Session, "events", list.Load.Attempt, r.Event)))
	}
	return templates().ExecuteTemplate(w, "requests", p)
}

func launchPath(session string, at dossier.LoadKey) string {
	return fmt.Sprintf("%s#attempt-%s-%d", sessionPath(session), at.Attempt, at.Trial)
}

// Log writes the whole of one of a launch's output streams, on a page that opens at its end.
func Log(w io.Writer, session string, launch dossier.LoadKey, name, text string) error {
	return templates().ExecuteTemplate(w, "log", struct {
		frame
		Back, Text string
	}{frame{Title: capital(name) + " of attempt " + launch.Attempt, Served: true}, launchPath(session, launch), text})
}
