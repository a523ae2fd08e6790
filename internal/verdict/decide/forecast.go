package decide

import (
	"time"

	"gainsay/events"
	"gainsay/internal/verdict/rules"
	"gainsay/internal/verdict/stats"
	"gainsay/projections/evidence"
	"gainsay/projections/sharedstate"
)

// Typical numbers of launches, from the gate's calibration. Most variants cost one screening launch and perhaps a pair
// or two, and a KEEP costs about three pairs.
const (
	typicalVariant    = 4
	fewestRegression  = 4
	typicalRegression = 10
	typicalValidation = 8
	typicalProof      = 7
	typicalRounds     = 56
	// typicalCycles is more cycles than a search usually takes. Only a budget sets a real bound.
	typicalCycles = 4
)

// ForOneKeep is about the fewest launches in which a search measures the baseline, proves one change and validates it.
const ForOneKeep = rules.BaselineLaunches + 1 + typicalVariant + typicalValidation

// Launches is a range of launch counts. Retries after a host's failure come on top.
type Launches struct {
	Fewest  int `json:"fewest"`
	Typical int `json:"typical"`
	Most    int `json:"most"`
}

// PlanLaunches counts the launches of a session that has no budget.
func PlanLaunches(plan *events.Plan) Launches {
	if plan.Workload == nil {
		return Launches{1, 1, 1}
	}
	if n := len(plan.Variants); plan.ComparesRunning() {
		return Launches{1 + 2*n*stats.FewestRoundPairs, 2 + n*min(typicalRounds, 2*plan.Grading.MaxPairs), 2 + 2*n*plan.Grading.MaxPairs}
	}
	base, variants, pairs := rules.BaselineLaunchesWanted(plan), len(plan.Variants), 2*plan.Grading.MaxPairs
	n := Launches{base, base, base}
	if w := plan.Workload; w.Requests == nil && w.Duration == nil && w.Kind != events.KindCommand && !plan.SeeksCapacity() {
		n.Typical, n.Most = base+1, base+1 // one launch finds out how many requests a measurement needs
	}
	answers := 0
	if plan.Accuracy != nil {
		answers = 1
	}
	if plan.Fidelity != nil {
		answers = len(stats.Looks(plan.Fidelity.Requests)) // each look may need a launch of its own
	}
	switch {
	case plan.Grading.Mode == events.ModeRegression:
		n.add(fewestRegression*variants, min(typicalRegression, pairs)*variants, (pairs+answers)*variants)
	case variants > 0:
		n.add(variants, typicalVariant*variants+min(typicalValidation, pairs), (1+pairs+answers)*variants+pairs)
	}
	if plan.Search != nil {
		round, proof := Round(plan.Search), typicalProof+min(typicalValidation, pairs)
		n.add(1, 2*round+proof, typicalCycles*(round+proof))
		variants++
	}
	if plan.Sweep != nil {
		n.add(1, 1+min(variants, 1), 2*(1+min(variants, 1)))
	}
	return n
}

func (n *Launches) add(fewest, typical, most int) {
	n.Fewest, n.Typical, n.Most = n.Fewest+fewest, n.Typical+typical, n.Most+most
}

// TimeToEnd estimates how much longer a session will take. It reports false until there is something to go by.
func TimeToEnd(s *sharedstate.State) (time.Duration, bool) {
	launch, answer, reply := costs(s)
	if launch == 0 && answer == 0 && reply == 0 || launchesLeft(s) > 0 && onlySlowFirstBoot(s) {
		return 0, false
	}
	left := time.Duration(launchesLeft(s))*launch + time.Duration(answersLeft(s))*answer + time.Duration(repliesLeft(s))*reply
	left /= time.Duration(max(len(s.Unsettled), 1)) // assume that the session keeps the slots that it has now
	if budget := s.Plan().Budget; budget != nil {
		left = min(left, max(0, *budget-s.Charged))
	}
	return left, true
}

// firstBoots returns the session's first two trials that became ready, or as many as there are.
func firstBoots(s *sharedstate.State) (trials []*evidence.Trial) {
	for _, a := range s.Attempts {
		for i := range a.Trials {
			if t := &a.Trials[i]; t.Ready.Known() {
				if trials = append(trials, t); len(trials) == 2 {
					return trials
				}
			}
		}
	}
	return trials
}

// onlySlowFirstBoot reports whether the only boot so far was long enough to have been a download or a compilation.
func onlySlowFirstBoot(s *sharedstate.State) bool {
	const slow = 10 * time.Second
	first := firstBoots(s)
	return len(first) == 1 && first[0].Boot() > slow
}

// costs returns the mean time of a launch without its answers, of one answer and of one reply to the fidelity check, over the recent attempts. The session's first
// boot counts as no longer than its second. The first boots of variants count in full, since those still to come may compile too.
func costs(s *sharedstate.State) (launch, answer, reply time.Duration) {
	const recent = 20
	var launches, answers, replies time.Duration
	first := firstBoots(s)
	for _, a := range s.Attempts[max(0, len(s.Attempts)-recent):] {
		for i := range a.Trials {
			t, cold := &a.Trials[i], time.Duration(0)
			if len(first) == 2 && t == first[0] {
				cold = max(0, t.Boot()-first[1].Boot())
			}
			switch {
			case len(t.Loads) == 0 || len(t.Measured) < len(t.Loads):
			case t.Ended.Known():
				launch, launches = launch+t.Ended.Data.Duration-t.Answering-cold, launches+1
			case t.Started.Known() && launches == 0:
				launch, launches = t.AnswersFrom.Sub(t.Started.Time)-cold, 1
			}
			answer, answers = answer+t.Answering-t.ReplyTime, answers+time.Duration(t.Answered)
			reply, replies = reply+t.ReplyTime, replies+time.Duration(t.Replied)
		}
	}
	return launch / max(launches, 1), answer / max(answers, 1), reply / max(replies, 1)
}

func launchesLeft(s *sharedstate.State) int {
	plan := s.Plan()
	if plan.Workload == nil {
		return 0
	}
	n := 0
	if !s.Baseline.Known() {
		n += max(1, rules.BaselineLaunchesWanted(plan)-finished(s.OfPurpose(events.ForBaseline)))
	}
	each := typicalVariant
	if plan.Grading.Mode == events.ModeRegression {
		each = typicalRegression
	}
	if plan.ComparesRunning() {
		each = typicalRounds
	}
	pending := s.Pending()
	if len(pending) > 0 {
		done, least := finished(s.OfVariant(pending[0].Name)), 2
		if plan.ComparesRunning() { // Rounds that are still undecided are noisy, and the longer they have taken, the longer they go on.
			least = max(least, min(done/2, 2*plan.Grading.MaxPairs-done))
		}
		n += max(least, each-done) + each*(len(pending)-1)
	}
	searching := plan.Search != nil && !s.WindDown.Known() && (!s.SearchPause.Known() || s.SearchPause.Data.StopReason == nil)
	if searching {
		n += typicalProof + max(2*Round(plan.Search)-len(s.Verdicts), Round(plan.Search)/2)
	}
	switch {
	case searching:
		n += typicalValidation
	case plan.Grading.Mode == events.ModeRegression, s.Validation.Known():
	case s.ValidationPlan.Known():
		n += max(0, 2*s.ValidationPlan.Data.Pairs-finished(s.OfPurpose(events.ForValidation)))
	case len(pending) > 0 || len(s.Stack) > 0:
		n += typicalValidation
	}
	if box := s.Box(); box != nil && plan.SeeksCapacity() && !plan.TestsRegression() {
		attempts := rules.ReplicaAttempts(box, s.Best) + min(len(s.Stack), 1)*rules.ReplicaAttempts(box, plan.Server.Baseline)
		n += max(min(attempts, 1), attempts-finished(s.OfPurpose(events.ForReplicas))) // replicas side by side take as long as one launch
	}
	if plan.Sweep != nil && !s.Swept {
		n += max(1, 2-finished(s.OfPurpose(events.ForSweep))) * len(plan.Sweep.Concurrency)
	}
	return n
}

func answersLeft(s *sharedstate.State) int {
	spec := s.Plan().Accuracy
	if spec == nil {
		return 0
	}
	return stillToAsk(s, spec.Questions(), spec.Questions(), func(t *evidence.Trial) int { return t.Answered })
}

// repliesLeft expects a variant to be decided at the fidelity check's first look, as most are.
func repliesLeft(s *sharedstate.State) int {
	spec := rules.For(s).Fidelity()
	if spec == nil {
		return 0
	}
	return stillToAsk(s, spec.Requests, stats.Looks(spec.Requests)[0], func(t *evidence.Trial) int { return t.Replied })
}

// stillToAsk counts what a check has yet to ask, given the size of a baseline's sitting and of a variant's, and how much a trial has done.
func stillToAsk(s *sharedstate.State, ofBaseline, ofVariant int, done func(*evidence.Trial) int) (n int) {
	left := func(all int, attempts []*sharedstate.Attempt) int {
		for _, a := range attempts {
			for i := range a.Trials {
				all -= done(&a.Trials[i])
			}
		}
		return max(all, 0)
	}
	plan, open := s.Plan(), s.Open()
	if plan.Workload != nil {
		ofBaseline *= 2
	}
	if !s.Baseline.Known() {
		n = left(ofBaseline, s.OfPurpose(events.ForBaseline))
	}
	for i, v := range s.Pending() {
		if plan.ChecksAlways() || i == 0 && s.Baseline.Known() && open != nil && open.NeedsScoring() {
			n += left(ofVariant, s.OfVariant(v.Name))
		} else {
			n += left(ofVariant/typicalVariant, s.OfVariant(v.Name)) // few variants get as far as answering
		}
	}
	return n
}

func finished(attempts []*sharedstate.Attempt) (n int) {
	for _, a := range attempts {
		for _, t := range a.Trials {
			if t.Ended.Known() {
				n++
			}
		}
	}
	return n
}

// LaunchTime is the mean time of a session's launches. It is 0 until one has measured, and while the only one may have been slowed by a download.
func LaunchTime(s *sharedstate.State) time.Duration {
	if onlySlowFirstBoot(s) {
		return 0
	}
	launch, _, _ := costs(s)
	return launch
}
