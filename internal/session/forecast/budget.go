package forecast

import (
	"time"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/launch/engine"
	"gainsay/internal/verdict/decide"
	"gainsay/internal/verdict/rules"
	"gainsay/projections/sharedstate"
)

// Where the time of a launch comes from.
const (
	BasisGiven    = "given"
	BasisSession  = "session"
	BasisEstimate = "estimate"
)

// LaunchTime is how long one launch takes, boot and measurement together, without its answers and without any download.
type LaunchTime struct {
	Seconds float64 `json:"seconds"`
	// Basis is given for --launch-time, session for the mean in an earlier session, or estimate when nothing has been measured.
	Basis string `json:"basis"`
	// Session is the id of that session.
	Session *string `json:"session"`
}

// Duration returns the time.
func (t LaunchTime) Duration() time.Duration { return time.Duration(t.Seconds * float64(time.Second)) }

// Measured returns the time of a session's launches. It is nil until one has measured, and while the only one may have been slowed by a download.
func Measured(id string, s *sharedstate.State) *LaunchTime {
	launch := decide.LaunchTime(s)
	if launch <= 0 {
		return nil
	}
	return &LaunchTime{Seconds: launch.Seconds(), Basis: BasisSession, Session: &id}
}

// These are round guesses, and were not fitted to measurements.
const (
	// A Python engine imports PyTorch, compiles, and captures graphs.
	pythonStart    = 2 * time.Minute
	compiledStart  = 5 * time.Second
	bytesPerSecond = 1e9
	tokenTime      = 30 * time.Millisecond
	usualReply     = 256
	// A search for the capacity sends about eight loads that each outlast ten replies.
	repliesInASearch = 80
)

// estimate guesses the time of a launch from its engine, the size of its weights and its workload. It is nil when the size is unknown.
func estimate(plan *events.Plan) *LaunchTime {
	bytes, w := ptr.Value(plan.Model).WeightBytes, plan.Workload
	if bytes == nil || w == nil {
		return nil
	}
	boot := compiledStart
	if e, _ := engine.Get(plan.Server.Baseline.Engine); e.Help.Package != "" && !e.Desktop {
		boot = pythonStart
	}
	boot += time.Duration(float64(*bytes) / bytesPerSecond * float64(time.Second))
	reply := time.Duration(ptr.Or(w.OutputTokens, events.Range{Max: usualReply}).Max) * tokenTime
	// The gate sizes a measurement to half a boot, and to at least two rounds of requests. A round of warm-up comes first.
	load := ptr.Or(w.Duration, max(boot/2, 2*reply))
	switch {
	case plan.SeeksCapacity():
		load = min(repliesInASearch*reply, ptr.Or(rules.SearchShare(plan), decide.LongestCapacitySearch), decide.LongestCapacitySearch)
	case w.Requests != nil && w.Rate != nil:
		load = reply + time.Duration(float64(*w.Requests) / *w.Rate * float64(time.Second))
	case w.Requests != nil:
		load = reply * time.Duration((*w.Requests+w.Concurrency-1)/w.Concurrency)
	}
	return &LaunchTime{Seconds: (boot + reply + load).Round(time.Second).Seconds(), Basis: BasisEstimate}
}

// Budget holds a plan's budget against its forecast. All but Hours are null when the time of a launch is unknown.
type Budget struct {
	Hours float64 `json:"hours"`
	// Launches is how many it pays for, and Suffices says that those are at least the typical number, with what the gate holds back.
	Launches *int  `json:"launches"`
	Suffices *bool `json:"suffices"`
	// SuggestedHours is a budget that pays for the plan even if some variants are close calls, which leaves room for the answers. It is null when this one suffices.
	SuggestedHours *float64 `json:"suggested_hours"`
}

func budgetOf(plan *events.Plan, typical int, each *LaunchTime) *Budget {
	b := &Budget{Hours: plan.Budget.Hours()}
	if each == nil {
		return b
	}
	tooSmall, enough := decide.PlanBudget(plan, each.Duration())
	b.Launches = new(int(plan.Budget.Seconds() / each.Seconds))
	if b.Suffices = new(*b.Launches >= typical && !tooSmall); !*b.Suffices {
		b.SuggestedHours = new(enough.Hours())
	}
	return b
}
