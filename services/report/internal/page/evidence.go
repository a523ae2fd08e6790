package page

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/launch/engine"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/load/metrics"
	"gainsay/internal/session/summary"
	"gainsay/projections/evidence"
	"gainsay/projections/sharedstate"
	"gainsay/services/report/internal/dossier"
)

// decisionRow is the evidence behind one decision.
type decisionRow struct {
	Anchor, Name, Outcome, Tone string
	Figure, Link                string
	Details                     []string
	// Changes links to the answers and replies that the variant changed.
	Changes, Facts []fact
	Attempts       []attemptRow
}

type attemptRow struct {
	Anchor, Name, Title, Result, Status string
	Failed                              bool
	Facts                               []fact
	Trials                              []trialRow
}

type trialRow struct {
	Anchor, Title, Result, Command, Failure string
	Facts                                   []fact
	Loads                                   []loadRow
	Logs                                    []logRow
}

type loadRow struct {
	Title    string
	Facts    []fact
	Problems []string
	Total    int
	Requests []requestRow
	// All is the path of the whole list.
	All string
}

type logRow struct {
	Name, Text, Whole string
	Bytes             int
	Quoted            bool
}

// decisions lists the evidence behind each decision. The validation's is built first, although it is shown last, so
// that its events and requests are included even if the page runs out of room.
func (b *builder) decisions() []decisionRow {
	s, state := b.page.Document, &b.State
	var last []decisionRow
	validated, superseded := b.splitByRecipe(events.ForValidation)
	if len(validated) > 0 {
		g := decisionRow{Anchor: "validation", Name: "Validation of the recipe", Link: b.cite(state.Validation.Ref.ID), Attempts: b.attempts(validated, nil)}
		if v := s.Validation; v.GainPct != nil {
			g.Figure, g.Facts = wording.Gain(v.GainPct), comparisonFacts(v.Comparison, g.Link)
		}
		last = append(last, g)
	}
	var all []decisionRow
	if attempts := state.OfPurpose(events.ForBaseline); len(attempts) > 0 {
		all = append(all, decisionRow{Anchor: "baseline", Name: "Baseline", Link: b.cite(state.Baseline.Ref.ID), Attempts: b.attempts(attempts, nil)})
	}
	for i, v := range s.Verdicts {
		if v.Origin != events.FromProbe {
			all = append(all, b.verdict(i, v))
		}
	}
	for i, name := range s.Pending {
		if attempts := state.OfVariant(name); len(attempts) > 0 {
			all = append(all, decisionRow{Anchor: verdictAnchor(len(s.Verdicts) + i), Name: name, Outcome: "undecided", Attempts: b.attempts(attempts, nil)})
		}
	}
	swept, sweptEarlier := b.splitByRecipe(events.ForSweep)
	if len(swept) > 0 {
		last = append(last, decisionRow{Anchor: "sweep-evidence", Name: "Sweep", Link: b.cite(state.Sweep.Ref.ID), Attempts: b.attempts(swept, nil)})
	}
	together, togetherEarlier := b.splitByRecipe(events.ForReplicas)
	if len(together) > 0 {
		last = append(last, decisionRow{Anchor: "replicas", Name: "Replicas side by side", Attempts: b.attempts(together, nil)})
	}
	if superseded = slices.Concat(superseded, sweptEarlier, togetherEarlier); len(superseded) > 0 || len(state.Validations) > 1 {
		g := decisionRow{Anchor: "earlier", Name: "Validations and sweeps of earlier recipes", Attempts: b.attempts(superseded, nil)}
		for _, v := range state.Validations {
			if v.Ref != state.Validation.Ref {
				g.Facts = append(g.Facts, fact{stackWords(v.Data.Stack), wording.Gain(v.Data.GainPct), b.cite(v.Ref.ID)})
			}
		}
		last = append(last, g)
	}
	return append(all, last...)
}

// splitByRecipe splits the validation's or sweep's attempts into those that ran the final recipe and those that ran an
// earlier one.
func (b *builder) splitByRecipe(purpose events.Purpose) (current, earlier []*sharedstate.Attempt) {
	for _, a := range b.State.OfPurpose(purpose) {
		if len(a.Request.Data.Stack) < len(b.State.Stack) {
			earlier = append(earlier, a)
		} else {
			current = append(current, a)
		}
	}
	return current, earlier
}

func (b *builder) probeDecisions() (all []decisionRow) {
	for i, v := range b.page.Verdicts {
		if v.Origin == events.FromProbe {
			all = append(all, b.verdict(i, v))
		}
	}
	return all
}

func (b *builder) verdict(i int, v summary.Verdict) decisionRow {
	link := b.cite(v.ID)
	g := decisionRow{
		Anchor: verdictAnchor(i), Name: v.Variant, Outcome: string(v.Outcome), Tone: tone(v.Outcome, v.Reason), Figure: wording.Gain(v.GainPct), Link: link,
		Details:  append([]string{v.Detail}, v.Notes...),
		Facts:    append([]fact{{"Reason", summary.ReasonWords(v.Reason), link}}, comparisonFacts(v.Comparison, link)...),
		Attempts: b.attempts(b.State.OfVariant(v.Variant), b.Event(v.ID).Causes),
	}
	g.Changes, _ = b.changesOf(i)
	add := func(name, value string) { g.Facts = append(g.Facts, fact{name, value, link}) }
	if v.Origin != events.FromPlan && v.Origin != events.FromImport {
		add("Origin", string(v.Origin))
	}
	if v.Note != "" {
		add("Note", v.Note)
	}
	if v.DegradeReason != nil {
		add("Fell back because", summary.Spaced(*v.DegradeReason))
	}
	if t := v.Test; t != nil && t.Statistic != nil && t.Boundary != nil {
		add("Test statistic", fmt.Sprintf("%.2f, against %.2f", *t.Statistic, *t.Boundary))
	}
	if t := v.Test; t != nil && t.OwnSpread != nil {
		add("On its own spread", fmt.Sprintf("%.2f, against %.2f", t.OwnSpread.Statistic, t.OwnSpread.Boundary))
	}
	for _, guard := range v.Guards {
		add("Guard on "+summary.ShortName(guard.Metric), fmt.Sprintf("%s at %g%%: %s (%s)", summary.GuardResult(guard), guard.MaxWorsePct, wording.Gain(guard.ChangePct), wording.Interval(guard.IntervalPct)))
	}
	if v.GuardPct != nil {
		add("Total throughput", wording.Gain(v.GuardPct))
	}
	if t := v.Fidelity; t != nil {
		add("Divergence", summary.Nats(t.Divergence))
		add("Broken replies", summary.DescribeBroken(t))
	}
	if card := v.Accuracy; card != nil {
		add("Score", wording.Share(card.Score))
		add("Of answered", wording.Share(card.ScoreAnswered))
	}
	return g
}

func comparisonFacts(c events.Comparison, link string) []fact {
	if c.GainPct == nil || c.GradedOn == nil {
		return nil
	}
	pairs := strconv.Itoa(c.Pairs)
	if c.Pairs == 0 {
		pairs = "the screen alone"
	}
	return []fact{{"Gain in " + summary.ShortName(*c.GradedOn), wording.Gain(c.GainPct), link}, {"Interval", wording.Interval(c.GainIntervalPct), link}, {"Pairs", pairs, link}}
}

func attemptAnchor(a *sharedstate.Attempt) string { return "attempt-" + a.Request.Data.Attempt }

func trialAnchor(a *sharedstate.Attempt, trial int) string {
	return fmt.Sprintf("%s-%d", attemptAnchor(a), trial)
}

// attempts describes attempts. When a verdict's causes are given, those that it does not cite are marked.
func (b *builder) attempts(list []*sharedstate.Attempt, causes []events.Ref) []attemptRow {
	var all []attemptRow
	seen := map[events.Purpose]int{}
	for _, a := range list {
		asked := a.Request.Data
		seen[asked.Purpose]++
		row := attemptRow{
			Anchor: attemptAnchor(a), Name: asked.Attempt, Title: attemptTitle(asked.Purpose, seen[asked.Purpose]), Status: attemptStatus(a, causes), Failed: a.Failure() != nil,
			Facts: []fact{{"Attempt", asked.Attempt, b.cite(a.Request.Ref.ID)}},
		}
		if len(asked.Stack) > 0 {
			row.Facts = append(row.Facts, fact{"On top of", strings.Join(asked.Stack, " + "), row.Facts[0].Link})
		}
		if claim := a.Claim.Data; claim != nil {
			row.Facts = append(row.Facts, fact{"Host", claim.Host.Name + " · " + hardware(claim.Host), b.cite(a.Claim.Ref.ID)})
		}
		for i := range a.Trials {
			row.Trials = append(row.Trials, b.trial(a, i))
		}
		anchor, candidate := b.objectiveOf(a.Side(events.Anchor)), b.objectiveOf(a.Side(events.Candidate))
		switch unit := summary.MeasureOf(axisOf(&b.View).Metric()).Unit; {
		case asked.Purpose == events.ForSweep:
		case anchor != nil && candidate != nil:
			row.Result = figure(anchor) + " → " + figure(candidate) + " " + unit
		case len(row.Trials) == 1 && row.Status == "":
			row.Result = row.Trials[0].Result
		}
		all = append(all, row)
	}
	return all
}

func attemptTitle(p events.Purpose, n int) string {
	switch p {
	case events.ForPair, events.ForValidation:
		return "Pair " + strconv.Itoa(n)
	case events.ForBaseline, events.ForSweep, events.ForReplicas:
		return "Attempt " + strconv.Itoa(n)
	}
	return capital(string(p))
}

// attemptStatus says why an attempt did not count as usual, or returns "".
func attemptStatus(a *sharedstate.Attempt, causes []events.Ref) string {
	switch {
	case a.Revoked != nil:
		return "revoked: " + summary.Spaced(a.Revoked.Reason)
	case a.Failure() != nil:
		return summary.ReasonWords(a.Failure().Cause)
	case !a.Claim.Known():
		return "waiting for a slot"
	case !a.Closed():
		return "under way"
	case len(causes) > 0 && !slices.Contains(causes, a.Ended.Ref) && !slices.Contains(causes, a.Scored.Ref):
		return "not used"
	}
	return ""
}

// objectiveOf returns a launch's objective, or nil when it has no valid one.
func (b *builder) objectiveOf(t *evidence.Trial) *float64 {
	if t == nil || len(t.Measured) == 0 {
		return nil
	}
	if r := axisOf(&b.View).Read(&t.Launch, t.Measured...); r.Invalid == "" {
		return &r.Value
	}
	return nil
}

func (b *builder) trial(a *sharedstate.Attempt, i int) trialRow {
	t := &a.Trials[i]
	row := trialRow{Anchor: trialAnchor(a, i), Title: capital(string(t.Side)) + " " + b.page.Words.Trial}
	switch value := b.objectiveOf(t); {
	case a.Request.Data.Purpose == events.ForSweep, a.Request.Data.Purpose == events.ForReplicas:
	case value != nil:
		row.Result = figure(value) + " " + summary.MeasureOf(axisOf(&b.View).Metric()).Unit
	case len(t.Measured) > 0:
		row.Result = "invalid"
	case t.Answered > 0:
		row.Result = count(t.Answered, "answer")
	case t.Replied > 0:
		row.Result = count(t.Replied, "reply")
	}
	if started := t.Started.Data; started != nil && len(started.Argv) > 0 {
		row.Command = recipe.Shell(started.Argv, started.Env, t.Launch.Unset)
	}
	if ready := t.Ready.Data; ready != nil && !b.page.Words.Running {
		row.Facts = append(row.Facts, fact{"Ready after", fmt.Sprintf("%.1f s", ready.Boot.Seconds()), b.serverPath("events", a.Request.Data.Attempt, t.Ready.Ref.ID)})
	}
	if ended := t.Ended.Data; ended != nil {
		link := b.serverPath("events", a.Request.Data.Attempt, t.Ended.Ref.ID)
		row.Facts = append(row.Facts, fact{"Took", fmt.Sprintf("%.1f s", ended.Duration.Seconds()), link})
		if f := ended.Failure; f != nil {
			row.Result, row.Failure = summary.ReasonWords(f.Cause), f.Detail
		}
	}
	if t.Replied > 0 {
		row.Facts = append(row.Facts, fact{"Replies compared", number(&t.Replied), ""})
	}
	if t.Answered > 0 {
		row.Facts = append(row.Facts, fact{"Answers", number(&t.Answered), "#answers"})
	}
	for n := range t.Loads {
		if l := b.load(a, i, n); l.Total > 0 || len(l.Facts) > 0 {
			row.Loads = append(row.Loads, l)
		}
	}
	for _, out := range dossier.Outputs(t.Ended.Data, t.Measured) {
		text, quoted := b.quoted.Logs[out.Blob.SHA256]
		if !quoted {
			b.omitted.Logs++
		}
		row.Logs = append(row.Logs, logRow{out.Name, text, b.serverPath("logs", out.Blob.SHA256), int(out.Blob.Bytes), quoted})
	}
	return row
}

func (b *builder) load(a *sharedstate.Attempt, trial, n int) loadRow {
	key := dossier.LoadKey{Attempt: a.Request.Data.Attempt, Trial: trial, Load: n}
	t, kept := &a.Trials[trial], b.Load(key)
	row := loadRow{Title: "Load at " + t.Loads[n].Intensity(), Total: kept.Requests}
	if n < len(t.Measured) {
		m, link := &t.Measured[n].Metrics, b.cite(kept.Event)
		row.Problems = m.Problems
		for _, key := range []string{"output_throughput", "e2e_norm_intvty_p90", "ttft_p50_ms", "tpot_p50_ms", "e2el_p99_ms"} {
			if value := metrics.Value(m, key); value != nil {
				row.Facts = append(row.Facts, fact{capital(summary.ShortName(key)), figure(value) + " " + summary.MeasureOf(key).Unit, link})
			}
		}
		row.Facts = append(row.Facts, fact{"Completed", number(m.Completed), link}, fact{"Failed", number(m.Failed), link})
		if found := m.Capacity; found != nil {
			row.Title = "Search for the capacity, with requests from step " + strconv.Itoa(found.Step)
			row.Facts = append(row.Facts, fact{"Capacity", figure(found.Rate), link})
		}
		if found := m.Bottleneck; found != nil {
			row.Facts = append(row.Facts, fact{"Bottleneck", summary.BottleneckWords(found.Kind), link})
		}
		if activity := engine.ActivityOf(t.Measured[n].Counters).String(); activity != "" {
			row.Facts = append(row.Facts, fact{"Engine", activity, link})
		}
	}
	row.All = b.serverPath("requests", key.Attempt, strconv.Itoa(trial), strconv.Itoa(n))
	for _, r := range kept.Sample(min(b.requestsLeft, max(maxRequests/max(b.Loads(), 1), 2))) {
		id := fmt.Sprintf("%s-%d-request-%d", trialAnchor(a, trial), n, r.Index)
		row.Requests = append(row.Requests, requestOf(r, kept.End, id, b.serverPath("events", key.Attempt, r.Event)))
	}
	b.requestsLeft -= len(row.Requests)
	b.omitted.Requests += kept.Requests
	b.omitted.RequestsShown += len(row.Requests)
	return row
}

// crash is the end of the output of the launch that a session failed on.
type crash struct{ Link, Text string }

// crash returns nil unless the session failed, and its last launch to fail wrote something.
func (b *builder) crash() *crash {
	const lines = 8
	if b.page.Status != events.StatusFailed {
		return nil
	}
	for _, a := range slices.Backward(b.State.Attempts) {
		for i, t := range a.Trials {
			if outputs := dossier.Outputs(t.Ended.Data, nil); len(outputs) > 0 && t.Ended.Data.Failure != nil && !b.Redacted {
				text := strings.Split(b.quoted.Logs[outputs[len(outputs)-1].Blob.SHA256], "\n")
				return &crash{"#" + trialAnchor(a, i), strings.Join(text[max(len(text)-lines, 0):], "\n")}
			}
		}
	}
	return nil
}
