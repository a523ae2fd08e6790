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

// frame holds what the header and footer of every page need.
type frame struct {
	Title string
	// Served is false in a file, which can link to nothing outside itself.
	Served bool
	// Tab is the page's entry in the top bar. Live makes the page poll for a newer version than Version.
	Tab, Version string
	Live         bool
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
	*summary.Document
	Started *events.SessionStarted
	// Command writes a gainsay command for the session.
	Command func(verb string) string
	// Shown counts the events that the page is drawn from, out of Total, and Last is the latest of them.
	Shown, Total int
	Last         *events.Event

	// Private says that the page can quote the user's own requests.
	Private bool
	// Spent says how many launches the session took, and how long.
	Spent                     string
	Crash                     *crash
	Harm                      *harm
	Caveats                   []caveat
	Words                     terms
	Deployment                *summary.Answer
	Comparisons               []*comparison
	Bottlenecks               []bottleneck
	Curves                    *curves
	Gauges                    []*plot.Chart
	Tiles                     []tile
	Recipe                    *recipeLine
	Gains, Stack              *gainPlot
	SearchSection             *searchSection
	Facts, Sections           []fact
	Remarks                   []string
	Launched                  *plot.Chart
	Frontier                  *plot.Chart
	SweepLink                 string
	Latency                   *latency
	FidelitySection           *fidelitySection
	Sittings                  []sittingRow
	Misses                    []flip
	Decisions, ProbeDecisions []decisionRow
	WhatIf                    *whatIf
	History                   *history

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
	// How many more bytes of events, and how many more requests, the page may hold.
	eventBytesLeft, requestsLeft int
}

// The bounds on a page.
const (
	maxEventBytes = 600_000
	maxRequests   = 900
)

func newBuilder(d *dossier.Dossier, quoted *dossier.Excerpts) *builder {
	s := d.Session()
	p := &sessionPage{
		frame: frame{Title: s.Name + ": " + s.Result.Figure}, Document: s, Started: d.State.Started.Data, Words: termsOf(d.State.Plan()),
		Shown: d.Events, Total: d.Events, Last: d.Last, Private: d.Private(), Command: d.Command, Links: map[string]string{},
	}
	return &builder{Dossier: d, quoted: quoted, page: p, eventBytesLeft: maxEventBytes, requestsLeft: maxRequests}
}

// Session writes a session's page. With a nil Serving it is a file that stands alone.
func Session(w io.Writer, d *dossier.Dossier, quoted *dossier.Excerpts, serving *Serving) error {
	b := newBuilder(d, quoted)
	p, s := b.page, b.page.Document
	var query url.Values
	if serving != nil {
		query = serving.Query
		p.Served, p.Version, p.Total, p.Live = true, serving.Version, serving.Total, serving.Total == d.Events
	}

	// The events behind the headline are cited first, so that they are embedded even if the page runs out of room.
	for _, ref := range []events.Ref{d.State.Validation.Ref, d.State.Baseline.Ref, d.State.Ended.Ref, d.State.Withdrawn.Ref, d.State.Sweep.Ref} {
		b.cite(ref.ID)
	}
	for _, v := range s.Tried() {
		b.cite(v.ID)
	}
	b.fillAnswer()
	p.Caveats, p.Remarks = append(p.Caveats, privacyCaveats(p)...), b.remarks()
	p.SweepLink = cmp.Or(b.cite(d.State.Sweep.Ref.ID), b.cite(d.State.Started.Ref.ID))
	p.Frontier = frontierOf(s.Sweep, p.SweepLink)
	if s.Imported != nil {
		b.fillImported()
	} else {
		b.fillMeasured(query)
	}
	p.Sections = p.sections()
	slices.SortStableFunc(p.Embedded, func(a, b *events.Event) int { return a.Time.Compare(b.Time) })
	return templates().ExecuteTemplate(w, "session", p)
}

// fillAnswer adds the result, and what must be read with it.
func (b *builder) fillAnswer() {
	p, view, s := b.page, &b.View, b.page.Document
	if p.Caveats = statusCaveats(view, s); s.Imported != nil {
		b.fillImportedAnswer(s.Imported)
		return
	}
	p.Spent, p.Facts = s.Effort(), b.facts()
	if p.Caveats = append(p.Caveats, measurementCaveats(view, s)...); s.Status == events.StatusWithdrawn {
		return // Its record stays, further down, but it has no answer.
	}
	if view.State.Baseline.Known() {
		p.Deployment = s.Answer()
	}
	p.Recipe, p.Comparisons, p.Bottlenecks = recipeOf(view, s), b.comparisons(), b.bottlenecks()
	p.Tiles = b.tiles()
}

// fillMeasured adds the sections of a session that Gainsay ran. Those built first are the first to embed their events.
func (b *builder) fillMeasured(query url.Values) {
	p, view, s := b.page, &b.View, b.page.Document
	p.Omitted = &b.omitted
	p.Gains, p.SearchSection, p.Curves = b.gains(rulesOf(view)), searchOf(s), curvesOf(s)
	if b.State.Plan().Rerun == nil && !b.reusesPairs() && s.Status != events.StatusWithdrawn {
		p.Stack = stackOf(s)
	}
	p.Launched, p.Latency, p.Gauges = b.launches(), b.latency(), b.gauges()
	p.Decisions, p.Crash, p.Harm = b.decisions(), b.crash(), b.harm()
	p.Sittings, p.Misses = b.sittings(), b.flips(b.quoted.Misses, "")
	p.FidelitySection = b.fidelity()
	p.ProbeDecisions = b.probeDecisions()
	p.WhatIf, p.History = b.whatIf(query), new(b.history())
}

// reusesPairs reports whether the recipe is one change, whose own pairs stand in for a validation.
func (b *builder) reusesPairs() bool {
	return b.State.Validation.Known() && b.State.Validation.Data.Reused
}

func (p *sessionPage) sections() []fact {
	var all []fact
	add := func(present bool, name, link string) {
		if present {
			all = append(all, fact{Value: name, Link: link})
		}
	}
	add(p.Curves != nil, "Layouts", "#layouts")
	add(p.Gains != nil, "Variants", "#variants")
	add(p.SearchSection != nil, "Search", "#search")
	add(p.Sweep != nil, "Load", "#sweep")
	add(p.Latency != nil || p.Gauges != nil, "Latency", "#latency")
	add(p.FidelitySection != nil, "Fidelity", "#fidelity")
	add(p.Sittings != nil, "Accuracy", "#answers")
	add(p.Decisions != nil, "Evidence", "#evidence")
	add(p.WhatIf != nil, "What if", "#whatif")
	return all
}

// cite returns the link to an event, and embeds the event in the page if there is room. If there is none, the link
// leads to the server, or is empty in a file.
func (b *builder) cite(id string) string {
	if link, cited := b.page.Links[id]; cited || id == "" {
		return link
	}
	link := ""
	switch e := b.Event(id); {
	case e != nil && len(e.Raw) <= min(b.eventBytesLeft, maxEventBytes/4):
		b.eventBytesLeft -= len(e.Raw)
		b.page.Embedded, link = append(b.page.Embedded, e), "#event-"+id
	case e != nil:
		b.omitted.Events++
		link = b.serverPath("events", e.Chain.Name, id)
	}
	b.page.Links[id] = link
	return link
}

// serverPath returns the server's path to something in this session. It is empty when the page is a file.
func (b *builder) serverPath(parts ...string) string {
	if !b.page.Served {
		return ""
	}
	return sessionPath(b.State.Session, parts...)
}

func sessionPath(session string, parts ...string) string {
	return strings.Join(append([]string{"/sessions", session}, parts...), "/")
}
