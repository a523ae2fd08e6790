package page

import (
	"cmp"
	"io"
	"net/url"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/session/summary"
	"gainsay/services/report/internal/dossier"
	"gainsay/services/report/internal/plot"
)

// frame is what surrounds any page.
type frame struct {
	Title string
	// Served is false in a file, which can link to nothing outside itself.
	Served bool
	// Tab is the page's place in the masthead. Live makes the page follow the log, from Version on.
	Tab, Version string
	Live         bool
	// Sections fills the masthead of a file.
	Sections []fact
}

// Serving says how a session's page is being served.
type Serving struct {
	// Version changes when the page would.
	Version string
	// Total counts the session's events. When the dossier holds fewer, the page shows a past state.
	Total int
	// Query holds the fields of the page's forms.
	Query url.Values
}

// sessionPage is everything on a session's page.
type sessionPage struct {
	frame
	*summary.Session
	Started *events.SessionStarted
	// Shown counts the events that the page is drawn from, out of Total, and Last is the latest of them.
	Shown, Total int
	Last         *events.Event

	// Spent says how many launches the session took, and how long.
	Spent               string
	Answer              answer
	Caveats             []caveat
	Tiles               []tile
	Recipe              *recipeLine
	Gains, Stack        *gainPlot
	Searched            *searched
	Facts               []fact
	Remarks             []string
	Launched            *plot.Chart
	Frontier            *plot.Chart
	SweepLink           string
	Latency             *latency
	Sittings            []sittingRow
	Misses              []flip
	Groups, ProbeGroups []decisionRow
	WhatIf              *whatIf
	History             *history

	// Links holds the link to each event that a figure cites, by id, and Embedded those events that are on the page.
	Links    map[string]string
	Embedded []*events.Event
	// Omitted is nil when the session has no evidence that could be left out.
	Omitted *omissions
}

// omissions says how much a page leaves out to stay small.
type omissions struct {
	Requests, RequestsShown int
	Logs, Events            int
}

// builder turns a dossier into a page.
type builder struct {
	*dossier.Dossier
	quoted  *dossier.Excerpts
	page    *sessionPage
	omitted omissions
	// The room that is left, in bytes of events and in requests.
	eventRoom, requestRoom int
}

// The bounds on a page.
const (
	maxEventBytes = 600_000
	maxRequests   = 900
)

// Session writes a session's page. With a nil Serving it is a file that stands alone.
func Session(w io.Writer, d *dossier.Dossier, quoted *dossier.Excerpts, serving *Serving) error {
	s := d.Session()
	p := &sessionPage{
		frame: frame{Title: s.Name}, Session: s, Started: d.State.Started.Data,
		Shown: d.Events, Total: d.Events, Last: d.Last, Links: map[string]string{},
	}
	var query url.Values
	if serving != nil {
		query = serving.Query
		p.Served, p.Version, p.Total, p.Live = true, serving.Version, serving.Total, serving.Total == d.Events
	}
	b := &builder{Dossier: d, quoted: quoted, page: p, eventRoom: maxEventBytes, requestRoom: maxRequests}

	// What the answer rests on has the first claim on the room for events.
	for _, ref := range []events.Ref{d.State.Validation.Ref, d.State.Baseline.Ref, d.State.Ended.Ref, d.State.Sweep.Ref} {
		b.cite(ref.ID)
	}
	for _, v := range s.Tried() {
		b.cite(v.ID)
	}
	p.Caveats, p.Remarks = statusCaveats(&d.View, s), b.remarks()
	p.SweepLink = cmp.Or(b.cite(d.State.Sweep.Ref.ID), b.cite(d.State.Started.Ref.ID))
	p.Frontier = frontierOf(s.Sweep, p.SweepLink)
	if source := s.Imported; source != nil {
		b.fillImported(source)
	} else {
		b.fillMeasured(query)
	}
	if s.Status == events.StatusWithdrawn {
		p.Answer.Tone = "void"
	}
	if !p.Served {
		p.Sections = p.sections()
	}
	slices.SortStableFunc(p.Embedded, func(a, b *events.Event) int { return a.Time.Compare(b.Time) })
	return templates().ExecuteTemplate(w, "session", p)
}

// fillMeasured adds the sections of a session that Gainsay ran. Those built first are the first to embed their events.
func (b *builder) fillMeasured(query url.Values) {
	p, view, s := b.page, &b.View, b.page.Session
	p.Spent, p.Omitted = s.Effort(), &b.omitted
	p.Answer, p.Tiles, p.Recipe = answerOf(view, s), tilesOf(view, s), recipeOf(view, s)
	p.Caveats = append(p.Caveats, measurementCaveats(view, s)...)
	p.Gains, p.Searched = gainsOf(view, s, rulesOf(view)), searchOf(s)
	if b.State.Plan().Rerun == nil {
		p.Stack = stackOf(s)
	}
	p.Facts, p.Launched, p.Latency = b.facts(), b.launches(), b.latency()
	p.Groups = b.groups()
	p.Sittings, p.Misses = b.sittings(), b.flips(b.quoted.Misses)
	p.ProbeGroups = b.probeGroups()
	p.WhatIf, p.History = b.whatIf(query), new(b.history())
}

func (p *sessionPage) sections() []fact {
	var all []fact
	add := func(present bool, name, link string) {
		if present {
			all = append(all, fact{Name: name, Link: link})
		}
	}
	add(p.Gains != nil, "Variants", "#variants")
	add(p.Searched != nil, "Search", "#search")
	add(p.Sweep != nil, "Load", "#sweep")
	add(p.Latency != nil, "Latency", "#latency")
	add(p.Sittings != nil, "Accuracy", "#answers")
	add(p.Groups != nil, "Evidence", "#evidence")
	add(p.WhatIf != nil, "What if", "#whatif")
	return all
}

// cite returns the link to an event, which it puts on the page if there is room.
// The link is empty when a file has none.
func (b *builder) cite(id string) string {
	if link, cited := b.page.Links[id]; cited || id == "" {
		return link
	}
	link := ""
	switch e := b.Event(id); {
	case e != nil && len(e.Raw) <= min(b.eventRoom, maxEventBytes/4):
		b.eventRoom -= len(e.Raw)
		b.page.Embedded, link = append(b.page.Embedded, e), "#event-"+id
	case e != nil:
		b.omitted.Events++
		link = b.served("events", e.Chain.Name, id)
	}
	b.page.Links[id] = link
	return link
}

// served returns the path of something under this session on the server, or nothing in a file.
func (b *builder) served(parts ...string) string {
	if !b.page.Served {
		return ""
	}
	return sessionPath(b.State.Session, parts...)
}

func sessionPath(session string, parts ...string) string {
	return strings.Join(append([]string{"/sessions", session}, parts...), "/")
}
