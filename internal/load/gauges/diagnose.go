package gauges

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/base/wording"
	"gainsay/internal/launch/engine"
	"gainsay/internal/load/metrics"
)

// The thresholds of the diagnosis. docs/load.md lists the kinds of bottleneck.
const (
	minSamples = 3
	// A server has a queue when requests spend queueShare of their time in it, and it is there for queueTime of the load.
	queueShare, queueTime = 0.1, 0.2
	// preemptedShare of the requests, and at least two, show that the KV cache is too small.
	preemptedShare = 0.05
	// A KV cache is full from fullKVPct. From tightKVPct an engine that reserves room for replies may be holding requests back.
	fullKVPct, tightKVPct = 90, 70
	// A phase binds when it has mostShare of a request's time in the batch. Behind full slots, prefill needs nearlyAll.
	mostShare, nearlyAll = 0.55, 0.8
	// With less than seenShare of the client's open requests in the engine, the gauges are not those of the whole server.
	seenShare = 0.5
	// clientShare is the client's own wait, as a share of a request's time, from which its cap on concurrency binds.
	clientShare = 0.25
	// A GPU that is throttled or idle for this much of the time gets a word in the advice.
	throttledPct, idlePct = 20, 40
)

// finding is a bottleneck, with what to do about it where that is not one of the engine's remedies.
type finding struct {
	kind             events.BottleneckKind
	evidence, advice string
}

func found(kind events.BottleneckKind, format string, args ...any) finding {
	return finding{kind: kind, evidence: fmt.Sprintf(format, args...)}
}

func (f finding) try(advice string) finding {
	f.advice = advice
	return f
}

// Diagnose names the bottleneck of the load that was watched, whose figures are m. missed is the key of a limit that the load
// broke, such as ttft_p99_ms, or empty. It returns nil for a load without figures.
func (r *Reading) Diagnose(m *events.Metrics, missed string) *events.Bottleneck {
	if ptr.Value(m.Completed) == 0 {
		return nil
	}
	c := r.newCase(m, missed)
	f := c.find()
	if f.advice == "" {
		changes := r.engine.Remedies(f.kind, r.settings)
		if f.kind == events.BottleneckSlots && len(changes) > 0 {
			changes[0] += fmt.Sprintf(" to at least %.0f", c.slotsWanted())
		}
		f.advice = strings.Join(changes, "; or ")
	}
	if busy := c.sum.GPUBusyPct; busy != nil && *busy < 100-idlePct && (f.kind == events.BottleneckPrefill || f.kind == events.BottleneckDecode) {
		f.evidence += fmt.Sprintf(". The GPU was busy only %.0f%% of the time", *busy)
		f.advice += ". Check that the engine's processes have enough CPU"
	}
	if throttled := ptr.Value(c.sum.GPUThrottledPct); throttled >= throttledPct {
		f.evidence += fmt.Sprintf(". The GPU was throttled %.0f%% of the time", throttled)
		f.advice += ". Check the GPU's power limit and cooling"
	}
	return &events.Bottleneck{Kind: f.kind, Evidence: sentence(f.evidence), Advice: sentence(f.advice)}
}

func sentence(text string) string {
	if text == "" {
		return ""
	}
	return strings.ToUpper(text[:1]) + text[1:] + "."
}

// loadCase holds the figures that the rules look at.
type loadCase struct {
	*Reading
	m      *events.Metrics
	missed string
	sum    events.Gauges
	// running and waiting are means over the load, and peak is the most that ran.
	running, waiting, peak float64
	// Of the samples, queuedSamples had a request waiting, and atPeak of those had about as many running as ever did.
	samples, queuedSamples, atPeak, ranks int
	// seconds is the time that the samples cover, and queued how much of it had a request waiting.
	seconds, queued float64
	// filling is the queued time before the batch first reached that size.
	filling float64
	// queuedRunning and queuedKV cover the queued time. noRoom says that the KV cache then had no room for a request of the mean size.
	queuedRunning, queuedKV series
	noRoom                  bool
	mostInEngine            float64
}

func (r *Reading) newCase(m *events.Metrics, missed string) *loadCase {
	c := &loadCase{Reading: r, m: m, missed: missed, sum: ptr.Value(r.summary())}
	c.running, c.waiting, c.peak = ptr.Value(c.sum.RunningMean), ptr.Value(c.sum.WaitingMean), ptr.Value(c.sum.RunningPeak)
	filled := false
	for s, seconds := range r.during() {
		g := s.gauges
		if g == nil {
			continue
		}
		c.samples, c.ranks, c.seconds, c.mostInEngine = c.samples+1, g.Ranks, c.seconds+seconds, max(c.mostInEngine, g.Running+g.Waiting)
		full := g.Running >= 0.9*c.peak
		if filled = filled || full; g.Waiting == 0 {
			continue
		}
		c.queued, c.queuedSamples = c.queued+seconds, c.queuedSamples+1
		if full {
			c.atPeak++
		} else if !filled {
			c.filling += seconds
		}
		c.queuedRunning.add(&g.Running, seconds)
		c.queuedKV.add(g.FullestKVPct, seconds)
		if used := ptr.Value(g.FullestKVPct); used >= fullKVPct || g.Running > 0 && used*(1+float64(g.Ranks)/g.Running) > 100 {
			c.noRoom = true
		}
	}
	return c
}

func (c *loadCase) find() finding {
	m := c.m
	e2el, rate := ptr.Value(c.requestMS()), ptr.Value(m.RequestThroughput)
	switch {
	case slices.Contains(m.InvalidReasons, metrics.ClientBound):
		return found(events.BottleneckClient, "the client could not keep up, and added %s ms to a request", wording.Fixed(m.ClientLagMeanMS)).
			try("give the client a core of its own, or lower the load")
	case !m.Valid:
		return found(events.BottleneckUnknown, "the measurement is invalid").try("put that right first")
	case c.samples < minSamples:
		if f, ok := c.crowdedOut(); ok {
			return f
		}
		return c.unread()
	}
	if n := ptr.Value(c.sum.Preemptions); n >= max(2, preemptedShare*float64(*m.Completed)) {
		evidence := fmt.Sprintf("the engine pre-empted a request %.0f times in %s", n, wording.Count(*m.Completed, "request"))
		if peak := c.sum.KVCachePeakPct; peak != nil {
			evidence += fmt.Sprintf(", and the KV cache was up to %.0f%% full", *peak)
		}
		return found(events.BottleneckKVCache, "%s; %s", evidence, c.counts())
	}
	if c.hasQueue() {
		return c.whyQueued()
	}
	open := rate * e2el / 1000 // By Little's law.
	switch wait := ptr.Value(m.QueueMeanMS); {
	case m.OpenLoop != nil && e2el > 0 && wait > clientShare*e2el:
		return found(events.BottleneckClient, "a request waited %.0f ms in the client, behind its cap on concurrency, while %s", wait, c.counts()).
			try("raise the load's concurrency, or leave it out")
	case m.OpenLoop != nil && m.OpenLoop.Unsteady == nil && c.missed == "":
		return found(events.BottleneckNone, "the server kept up with %.3g requests a second: %s", rate, c.counts()).
			try("raise the rate to find what binds")
	case open >= 1 && c.running+c.waiting < seenShare*open && !c.engineSawTTFT():
		return found(events.BottleneckUnknown, "the client had %.1f requests open on average, but the engine counted %.1f", open, c.running+c.waiting).
			try("look at what lies between them, such as a proxy, a balancer over several replicas or the engine's API server")
	}
	return c.whichPhase()
}

// hasQueue reports whether requests waited enough to explain the load's figures. A queue that comes and goes is enough to
// break a limit on TTFT, and none explains the pace of a reply.
func (c *loadCase) hasQueue() bool {
	switch {
	case c.missedPace():
		return false
	case c.missed == saturation, strings.HasPrefix(c.missed, "ttft"):
		return c.queuedSamples >= 2
	}
	return c.waiting >= queueShare*(c.waiting+c.running) && c.queued >= queueTime*c.seconds
}

// engineSawTTFT reports whether the engine itself timed most of the requests and most of their TTFT. Its gauges are
// written after each step, so they miss the requests that a long step of prefill took in.
func (c *loadCase) engineSawTTFT() bool {
	read := slices.DeleteFunc(slices.Clone(c.Reading.samples), func(s sample) bool { return s.gauges == nil })
	first, last := read[0].gauges, read[len(read)-1].gauges
	n, ms := last.FirstTokens-first.FirstTokens, 1000*(last.TTFTSeconds-first.TTFTSeconds)
	return n > seenShare*float64(*c.m.Completed) && ms/n > seenShare*ptr.Value(c.m.TTFTMeanMS)
}

func (c *loadCase) missedPace() bool {
	return strings.HasPrefix(c.missed, "tpot") || strings.HasPrefix(c.missed, "itl")
}

// crowdedOut goes by the client's own records, for an engine whose metrics could not get past the requests that were waiting.
func (c *loadCase) crowdedOut() (f finding, ok bool) {
	if !c.engine.FewThreads || len(c.Reading.samples) == 0 || c.end < 2*minSamples*earlyPause {
		return finding{}, false
	}
	rate := ptr.Value(c.m.RequestThroughput)
	unanswered := rate * ptr.Value(c.m.TTFTMeanMS) / 1000
	streaming := rate*ptr.Value(c.requestMS())/1000 - unanswered
	// No more replies can have streamed at once than there are slots. If the slots mostly prefill, few stream on average.
	if c.peak = float64(c.streams.mostAtOnce()); c.peak == 0 || unanswered < c.peak || streaming < c.peak/3 {
		return finding{}, false
	}
	return found(events.BottleneckSlots, "on average %.1f requests had no reply yet while no more than %.0f streamed, and even /metrics had to wait", unanswered, c.peak), true
}

// unread explains why there are too few samples.
func (c *loadCase) unread() finding {
	unknown := func(evidence, advice string) finding { return finding{events.BottleneckUnknown, evidence, advice} }
	switch e := c.engine; {
	case slices.ContainsFunc(c.Reading.samples, func(s sample) bool { return s.gauges != nil }):
		return unknown("the engine's gauges were read only "+wording.Count(c.samples, "time")+" during the load", "measure for longer")
	case c.absence == tooSlow:
		return unknown("the server's /metrics did not answer in time", "measure for longer, or against the engine's own port")
	case c.absence == tooLarge:
		return unknown(fmt.Sprintf("the server's /metrics is over %d MiB", MaxPage>>20), "measure against the engine's own port")
	case e.MetricsSwitch != "":
		return unknown("the server gives no gauges at /metrics", "start it "+e.MetricsSwitch)
	case e.KnowsAddress() && e.MetricsPath == "":
		return unknown(e.Name+" has no gauges", "compare TTFT at this concurrency with TTFT at 1, since a queue shows as the difference")
	}
	return unknown("the server gives no gauges of a known engine at /metrics",
		"start llama-server with --metrics or SGLang with --enable-metrics, and measure against the engine's own port")
}

func (c *loadCase) counts() string {
	return fmt.Sprintf("on average %.1f requests were running and %.1f waiting", c.running, c.waiting)
}

// whyQueued finds what kept requests out of the batch: the KV cache, the slots, or the prompts ahead of them.
func (c *loadCase) whyQueued() finding {
	queue := fmt.Sprintf("on average %.1f requests (at most %.0f) were waiting", c.waiting, ptr.Value(c.sum.WaitingPeak))
	kv := c.queuedKV.peak()
	if c.noRoom {
		return found(events.BottleneckKVCache, "%s while %.1f ran, and the KV cache was up to %.0f%% full", queue, *c.queuedRunning.mean(), *kv)
	}
	room := ""
	if kv != nil {
		room = fmt.Sprintf(", and the KV cache was at most %.0f%% full", max(1, math.Ceil(*kv)))
	}
	split, known := c.split()
	limit := float64(c.engine.Slots(c.settings))
	// Full slots dip for a step whenever requests end.
	flat := c.atPeak >= 2 && 3*c.atPeak >= c.queuedSamples && c.peak > 0
	promptsHoldItUp := !c.filledAtOnce() || known && split.prefillShare() > 1-mostShare
	atLimit := flat && limit > 0 && c.peak >= limit
	switch {
	case known && split.prefillShare() >= nearlyAll:
		return found(events.BottleneckPrefill, "%s%s; %s", queue, room, split)
	case !atLimit && ptr.Value(kv) >= tightKVPct:
		return found(events.BottleneckUnknown, "%s%s, which may or may not have held them back", queue, room).try("measure with more load")
	// llama-server defers a request for no other reason.
	case atLimit || c.engine.Name == engine.LlamaCPP || flat && (limit == 0 || c.ranks > 1) && c.filledAtOnce():
		return found(events.BottleneckSlots, "%s while no more than %.0f ran%s", queue, c.peak, room)
	case promptsHoldItUp && c.promptTokens() >= ptr.Value(metrics.PerRequest(c.m, c.m.OutputTokens)) && c.promptTokens() > 0:
		return found(events.BottleneckPrefill, "%s to have their prompts read, at %.0f uncached tokens a second; up to %.0f ran%s",
			queue, c.promptTokens()*ptr.Value(c.m.RequestThroughput), c.peak, room)
	}
	return found(events.BottleneckUnknown, "%s, but the number running had no steady ceiling%s", queue, room).try("look in the engine's log for what holds requests back")
}

// filledAtOnce tells a batch that stopped growing at a limit from one that grew at the pace of prefill until its first
// requests ended. Both then stay at a steady size, but the second takes a whole request's time to get there.
func (c *loadCase) filledAtOnce() bool {
	rate := ptr.Value(c.m.RequestThroughput)
	if rate == 0 {
		return false
	}
	took := c.filling
	if exact := c.streams.timeToStart(int(c.peak)); exact > 0 && c.m.OpenLoop == nil {
		took = exact.Seconds()
	}
	return took < 0.6*c.peak/rate
}

// slotsWanted is the limit at which nothing would have waited, but no more than the KV cache can hold.
func (c *loadCase) slotsWanted() float64 {
	wanted := c.mostInEngine
	if c.engine.FewThreads {
		wanted = max(wanted, float64(ptr.Value(c.m.PeakConcurrency)))
	}
	if c.m.OpenLoop != nil { // Arrivals come in bursts that a few readings miss.
		wanted = max(wanted, 2*c.peak)
	}
	if kv := ptr.Value(c.queuedKV.peak()); kv > 0 {
		wanted = min(wanted, max(c.peak+1, math.Floor(c.peak*100/kv)))
	}
	// An engine whose limit is for each rank shows more running than that limit.
	if limit := float64(c.engine.Slots(c.settings)); limit > 0 && c.peak > limit {
		wanted /= float64(c.ranks)
	}
	return math.Ceil(wanted)
}

// promptTokens is the mean number of a prompt's tokens that the engine had to compute.
func (c *loadCase) promptTokens() float64 {
	return ptr.Value(metrics.PerRequest(c.m, c.m.InputTokens)) * (1 - ptr.Value(c.sum.PrefixHitPct)/100)
}

// requestMS is the mean time from a request's send to its end.
func (c *loadCase) requestMS() *float64 {
	if c.m.E2ELMeanMS != nil {
		return c.m.E2ELMeanMS
	}
	return metrics.MeanE2ELMS(c.m)
}

// split divides the mean request's time in the batch, in milliseconds.
type split struct {
	// prefill is for its own prompt, and stalled for those of others while it was decoding.
	prefill, stalled, decode float64
}

func (s split) prefillShare() float64 {
	return (s.prefill + s.stalled) / (s.prefill + s.stalled + s.decode)
}

func (s split) String() string {
	return fmt.Sprintf("a request spent %.0f ms on its prompt, %.0f ms stalled by other prompts and %.0f ms decoding", s.prefill, s.stalled, s.decode)
}

func (c *loadCase) split() (s split, known bool) {
	e2el, ttft := ptr.Value(c.requestMS()), ptr.Value(c.m.TTFTMeanMS)
	if ttft <= 0 || e2el < ttft {
		return split{}, false
	}
	if s.prefill, s.decode = ttft, e2el-ttft; c.waiting > 0 {
		s.prefill = max(0, ttft-e2el*c.waiting/(c.waiting+c.running))
	}
	if rate := ptr.Value(c.m.RequestThroughput); c.engine.FewThreads && c.waiting > 0 && rate > 0 {
		s.prefill = min(s.prefill, max(0, 1000*c.running/rate-s.decode)) // More were waiting than it counted.
	}
	// A gap that is longer than a plain step of decoding had a prefill in it.
	if mean, step := ptr.Value(c.m.ITLMeanMS), ptr.Value(c.m.ITLP50MS); mean > 0 && step > 0 {
		// When most steps hold a prefill the median does too, so the steps after the last prompt are the measure.
		if clean := c.streams.cleanGap(0.6 * c.running); clean > 0 {
			step = min(step, 1000*clean.Seconds())
		}
		// The prefill of one request can stall each of the others for no longer than it takes.
		s.stalled = max(0, min(s.decode*(1-step/mean), max(s.prefill, step)*(c.peak-1)))
		s.decode -= s.stalled
	}
	return s, s.prefill+s.stalled+s.decode > 0
}

// whichPhase is for a server without a queue.
func (c *loadCase) whichPhase() finding {
	s, known := c.split()
	if !known {
		return found(events.BottleneckUnknown, "%s, and the client gave no TTFT to tell prefill from decode", c.counts()).try("measure with a client that streams")
	}
	share := s.prefillShare()
	switch {
	case strings.HasPrefix(c.missed, "ttft"):
		// A queue can come and go between two readings, and would leave a tail far above the median.
		if median, tail := ptr.Value(c.m.TTFTP50MS), ptr.Value(metrics.Value(c.m, c.missed)); tail > 3*median {
			return found(events.BottleneckUnknown, "TTFT had a median of %.0f ms and reached %.0f ms, but no queue was seen", median, tail).try("measure at a higher rate")
		}
		share = 1
	case c.missedPace():
		share = s.stalled / max(s.stalled+s.decode, math.SmallestNonzeroFloat64)
	}
	evidence := fmt.Sprintf("%s; %s", s, c.counts())
	switch {
	case share >= mostShare:
		return found(events.BottleneckPrefill, "%s", evidence)
	case share <= 1-mostShare:
		return found(events.BottleneckDecode, "%s", evidence)
	}
	return found(events.BottleneckUnknown, "neither phase had most of the time: %s", evidence).try("try a change that speeds up both, such as quantised weights or more GPUs")
}
