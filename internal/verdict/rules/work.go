package rules

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/load/metrics"
	"gainsay/projections/grading"
)

const (
	// screenBands widens the tolerances for a screen, which is one launch.
	screenBands = 3
	// chanceErrors is how many standard errors a figure may differ by, where it varies between launches of the anchor too.
	chanceErrors = 4

	// replyLeverage allows for a percentile, which can gain more from shorter replies than their mean length falls.
	replyLeverage = 2

	// How far, as log ratios, the counts of prompt tokens may differ: for the same prompts on the same tokenizer, for those
	// of an outside client, where a chat template may differ unseen, and for other prompts or another tokenizer.
	samePromptsTolerance    = 0.005
	outsidePromptsTolerance = 0.02
	otherPromptsTolerance   = 0.4
)

// Shortfall is a way in which a candidate's work fell short of the anchor's.
type Shortfall int

// The shortfalls.
const (
	NoShortfall Shortfall = iota
	// MissingCount is a figure that the anchor's results have and the candidate's lack.
	MissingCount
	FewerRequests
	FewerPromptTokens
	ShorterReplies
	// ShorterTail is in the longest replies alone.
	ShorterTail
	// LessText is less text, in fewer events, for each token that the server claimed.
	LessText
)

// WorkComparison sets what a candidate did beside what the anchor did.
type WorkComparison struct {
	// Shortfall is the first that is too large for their speeds to compare. Change is its log ratio, and Missing names a MissingCount.
	Shortfall Shortfall
	Change    float64
	Missing   string
	// HeadStart is the most, as a log ratio, that the smaller differences can have added to the gain.
	HeadStart float64
}

// compareWork compares launches on each rung that the candidate is graded on. bands multiplies noise_pct.
func compareWork(plan *events.Plan, axis grading.Axis, anchors, own []grading.Reading, bands float64) WorkComparison {
	var worst WorkComparison
	for i, r := range own {
		if i > 0 && own[i-1].Rung == r.Rung {
			continue
		}
		w := loadSides{plan: plan, axis: axis, band: -bands * LogRatio(-axis.BandPct)}
		if w.anchors, w.own = onRung(anchors, own, r.Rung); len(w.anchors) == 0 {
			continue
		}
		if w.compare(); w.Shortfall != NoShortfall {
			return w.WorkComparison
		}
		worst.HeadStart = max(worst.HeadStart, w.HeadStart)
	}
	return worst
}

// onRung returns both sides' loads on a rung or, if the anchor has no valid one there, on the next lighter rung where both have.
func onRung(anchors, own []grading.Reading, rung int) (anchorLoads, ownLoads []*events.LoadMeasured) {
	valid := func(readings []grading.Reading) (loads []*events.LoadMeasured) {
		for _, r := range readings {
			if rung < len(r.Loads) && r.Loads[rung].Metrics.Valid {
				loads = append(loads, r.Loads[rung])
			}
		}
		return loads
	}
	for ; rung >= 0; rung-- {
		if anchorLoads, ownLoads = valid(anchors), valid(own); len(anchorLoads) > 0 && len(ownLoads) > 0 {
			return anchorLoads, ownLoads
		}
	}
	return nil, nil
}

// loadSides holds the two sides' measurements of one load, and what has been found so far.
type loadSides struct {
	WorkComparison
	plan         *events.Plan
	axis         grading.Axis
	band         float64
	anchors, own []*events.LoadMeasured
}

// figure reads a positive number from a load, or nil.
type figure func(*events.LoadMeasured) *float64

func (w *loadSides) compare() {
	w.compareCounts()
	if w.plan.Workload.Kind == events.KindCommand {
		w.compareOutsidePrompts()
	} else {
		w.comparePrompts()
		w.compareText()
	}
	w.compareReplies()
}

// hold notes a shortfall if a change is below the tolerance, and returns what it falls short by.
func (w *loadSides) hold(kind Shortfall, change, tolerance float64) (short float64) {
	const rounding = 1e-12
	if change < -tolerance-rounding && w.Shortfall == NoShortfall {
		w.Shortfall, w.Change = kind, change
	}
	return max(-change, 0)
}

// change returns a figure's log ratio, and how much of it chance can explain. Both are 0 if a side lacks the figure.
func (w *loadSides) change(f figure) (change, chance float64) {
	anchors, own := logs(w.anchors, f), logs(w.own, f)
	if len(anchors) == 0 || len(own) == 0 {
		return 0, 0
	}
	if len(anchors) > 1 {
		chance = chanceErrors * stat.StdDev(anchors, nil) * math.Sqrt(1/float64(len(anchors))+1/float64(len(own)))
	}
	return stat.Mean(own, nil) - stat.Mean(anchors, nil), chance
}

func logs(loads []*events.LoadMeasured, f figure) (values []float64) {
	for _, l := range loads {
		if v := f(l); v != nil && *v > 0 {
			values = append(values, math.Log(*v))
		}
	}
	return values
}

// alike reports whether all the loads have the same key.
func alike[T comparable](key func(*events.LoadMeasured) T, sides ...[]*events.LoadMeasured) bool {
	loads := slices.Concat(sides...)
	return !slices.ContainsFunc(loads, func(l *events.LoadMeasured) bool { return key(l) != key(loads[0]) })
}

func completed(l *events.LoadMeasured) int   { return ptr.Value(l.Metrics.Completed) }
func promptBytes(l *events.LoadMeasured) int { return ptr.Value(l.Metrics.Work).PromptBytes }

// compareCounts finds a count that only the anchor has. A missing count is not zero, and shows no work.
func (w *loadSides) compareCounts() {
	for _, count := range []struct {
		name    string
		missing func(*events.LoadMeasured) bool
	}{
		{"count of completed requests", func(l *events.LoadMeasured) bool { return l.Metrics.Completed == nil }},
		{"count of failed requests", func(l *events.LoadMeasured) bool { return l.Metrics.Failed == nil }},
		{"count of prompt tokens", func(l *events.LoadMeasured) bool {
			return ptr.Value(l.Metrics.InputTokens) == 0 && !ptr.Value(l.Calibration).UncachedOnly
		}},
		{"count of output tokens", func(l *events.LoadMeasured) bool { return ptr.Value(l.Metrics.OutputTokens) == 0 }},
	} {
		if slices.ContainsFunc(w.own, count.missing) && !slices.ContainsFunc(w.anchors, count.missing) {
			w.Shortfall, w.Missing = MissingCount, count.name
			return
		}
	}
	if w.axis.DegradeReason == grading.CandidateAxesMissing {
		w.Shortfall, w.Missing = MissingCount, w.plan.Grading.Objective
	}
}

// tokens gives a count for each request or, for a script that counts no requests, as it is.
func tokens(m *events.Metrics, total *int) *float64 {
	if m.Completed == nil && total != nil {
		return new(float64(*total))
	}
	return metrics.PerRequest(m, total)
}

func (w *loadSides) compareOutsidePrompts() {
	// A client that runs for a set time completes another number of requests in every launch.
	if w.plan.Workload.Duration == nil && !w.plan.Grading.PerGPU && len(w.anchors) > 1 && alike(completed, w.anchors) {
		change, _ := w.change(func(l *events.LoadMeasured) *float64 { return new(float64(completed(l))) })
		w.hold(FewerRequests, change, 0)
	}
	tolerance := w.band
	if alike(completed, w.anchors, w.own) {
		tolerance = outsidePromptsTolerance
	}
	change, chance := w.change(func(l *events.LoadMeasured) *float64 { return tokens(&l.Metrics, l.Metrics.InputTokens) })
	w.HeadStart += w.hold(FewerPromptTokens, change, max(tolerance, chance))
	if w.axis.Metric() == totalThroughput {
		w.HeadStart += max(change, 0)
	}
}

// comparePrompts compares the tokens that the servers counted in a byte of prompt, less their templates.
func (w *loadSides) comparePrompts() {
	change, _ := w.change(func(l *events.LoadMeasured) *float64 {
		if l.Calibration == nil || l.Metrics.InputTokens == nil || promptBytes(l) == 0 {
			return nil
		}
		return new((float64(*l.Metrics.InputTokens) - float64(l.Calibration.TemplateTokens*float64(completed(l)))) / float64(promptBytes(l)))
	})
	samePrompts := alike(promptBytes, w.anchors, w.own)
	if samePrompts && alike(func(l *events.LoadMeasured) events.Calibration { return ptr.Value(l.Calibration) }, w.anchors, w.own) {
		w.HeadStart += w.hold(FewerPromptTokens, change, samePromptsTolerance)
		return
	}
	// The probes show about how much of the change is the tokenizer's.
	tokenizer, _ := w.change(func(l *events.LoadMeasured) *float64 {
		c := ptr.Value(l.Calibration)
		return new(cmp.Or(float64(c.SampleTokens), c.TokensPerWord))
	})
	if short := w.hold(FewerPromptTokens, change, otherPromptsTolerance+max(-tokenizer, 0)); samePrompts {
		w.HeadStart += short
	}
}

// compareText finds tokens that were claimed and not sent. Speculative decoding sends fewer events for a token, and other
// words have fewer bytes, but only a false count has both.
func (w *loadSides) compareText() {
	perToken := func(total func(events.Work) int) figure {
		return func(l *events.LoadMeasured) *float64 {
			return new(float64(total(ptr.Value(l.Metrics.Work))) / float64(max(ptr.Value(l.Metrics.OutputTokens), 1)))
		}
	}
	fewerEvents, _ := w.change(perToken(func(w events.Work) int { return w.ReplyEvents }))
	fewerBytes, chance := w.change(perToken(func(w events.Work) int { return w.ReplyBytes }))
	w.HeadStart += replyLeverage * w.hold(LessText, max(fewerEvents, fewerBytes), max(2*w.band, chance))
}

func (w *loadSides) compareReplies() {
	workload := w.plan.Workload
	if workload.OutputTokens != nil && workload.Kind != events.KindCommand && !alike(promptBytes, w.anchors, w.own) {
		return // The sides got as far as different requests, and each reply has been held to its own length.
	}
	change, chance := w.change(func(l *events.LoadMeasured) *float64 { return tokens(&l.Metrics, l.Metrics.OutputTokens) })
	shorter, metric := w.hold(ShorterReplies, change, max(w.band, chance)), w.axis.Metric()
	if metric != outputThroughput {
		w.HeadStart += replyLeverage * shorter
	}
	if slices.ContainsFunc(gradedKeys(w.plan, w.axis), isSlowTail) {
		tail, chance := w.change(func(l *events.LoadMeasured) *float64 { return new(float64(ptr.Value(l.Metrics.Work).ReplyTokensP99)) })
		w.HeadStart += w.hold(ShorterTail, tail, max(2*w.band, chance))
	}
	// Where tokens are what counts, longer replies gain, since they spread the cost of a prompt.
	if completed(w.own[0]) > 0 && slices.Contains([]string{outputThroughput, totalThroughput, interactivity}, metric) {
		w.HeadStart += max(change, 0)
	}
}

// isSlowTail reports whether a key is decided by the few requests that take longest. The last is a key of goodput.
func isSlowTail(key string) bool {
	return key == "e2el_p90_ms" || key == "e2el_p99_ms" || key == "e2el_ms"
}

// gradedKeys lists the objective, the limits and, if either is goodput, what makes a request good.
func gradedKeys(plan *events.Plan, axis grading.Axis) []string {
	keys := append(slices.Collect(maps.Keys(plan.Grading.Limits)), axis.Metric())
	if slices.Contains(keys, "goodput") {
		keys = slices.AppendSeq(keys, maps.Keys(plan.Workload.Goodput))
	}
	return keys
}

// The metrics that count tokens.
const (
	outputThroughput = "output_throughput"
	totalThroughput  = "total_throughput"
	interactivity    = "e2e_norm_intvty_p90"
)

// Unfinished counts the requests of a measurement that failed or got a short reply, and all of its requests.
func Unfinished(m *events.Metrics) (unfinished, of int) {
	failed := ptr.Value(m.Failed)
	return failed + ptr.Value(m.Work).ShortReplies, failed + ptr.Value(m.Completed)
}

// dropsRequests reports whether a launch left a larger share of its requests unfinished than any of the anchor's did.
// However few they are, they may be the slowest.
func dropsRequests(anchors []grading.Reading, own grading.Reading) bool {
	unfinished, of := Unfinished(own.Metrics)
	if unfinished == 0 || len(anchors) == 0 {
		return false
	}
	for _, r := range anchors {
		for _, l := range r.Loads {
			// The anchor's share is rounded up to a whole request.
			if theirs, outOf := Unfinished(&l.Metrics); l.Metrics.Valid && (unfinished-1)*outOf < theirs*of {
				return false
			}
		}
	}
	return true
}

// countingGain is how much of a pair's log ratio in total throughput comes from counting the same text as more prompt tokens.
func countingGain(anchor, candidate *events.Metrics) float64 {
	if anchor.Work == nil || candidate.Work == nil || anchor.InputTokens == nil || candidate.InputTokens == nil || candidate.OutputTokens == nil {
		return 0
	}
	asAnchorCounts := float64(*anchor.InputTokens) * float64(candidate.Work.PromptBytes) / float64(max(anchor.Work.PromptBytes, 1))
	return math.Log(float64(*candidate.InputTokens+*candidate.OutputTokens) / (asAnchorCounts + float64(*candidate.OutputTokens)))
}

// Work compares launches of the candidate with those of the anchor, its earlier ones included. No pairs means the screen.
func (c *Candidate) Work(pairs int) WorkComparison {
	anchors, own := c.Readings(pairs)
	bands := 1.0
	if pairs == 0 {
		bands = screenBands
	}
	if c.s.Rules < 2 {
		return c.replyLengths(anchors, own, bands)
	}
	// A rerun's pairs have other prompts than its baseline.
	if pairs > 0 && c.plan.Rerun == nil {
		anchors = slices.Concat(c.anchors, anchors)
	}
	return compareWork(c.plan, c.Axis, anchors, own, bands)
}

// replyLengths is all that version 1 of the rules compared: the mean length of replies that end by themselves.
func (c *Candidate) replyLengths(anchors, own []grading.Reading, bands float64) WorkComparison {
	if w := c.plan.Workload; w.OutputTokens != nil && w.Kind != events.KindCommand || c.plan.HasQualityGate() {
		return WorkComparison{}
	}
	length, ok := change(anchors, own, func(r grading.Reading) *float64 { return metrics.PerRequest(r.Metrics, r.Metrics.OutputTokens) })
	if !ok || c.Axis.Holds(length/bands) {
		return WorkComparison{}
	}
	return WorkComparison{Shortfall: ShorterReplies, Change: length}
}
