package rules

import (
	"math"
	"slices"
	"time"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/verdict/stats"
	"gainsay/projections/evidence"
	"gainsay/projections/grading"
	"gainsay/projections/sharedstate"
)

const (
	// Errors have mounted when manySpoiled pairs of rounds, and one in spoiledShare of them all, did not count.
	manySpoiled, spoiledShare = 8, 3
	// zBlame is how many standard errors more of its requests a candidate must lose than the anchor, to fail for it.
	zBlame = 3.1
	// pairsBeforeAnswers is how many pairs of rounds come before the candidate's answers, unless fewer settle its speed.
	pairsBeforeAnswers = 12
	// validationRounds is the number of pairs of rounds in a validation.
	validationRounds = 16
	// fewestReplies is the least that the fidelity check is cut to, and tokensPerReply about what one of its requests costs, in output tokens.
	fewestReplies, tokensPerReply = 48, 50
	mostStructuredReplies         = 80
)

// losses counts what one side has failed to serve.
type losses struct {
	rounds, requests float64
	// last is the latest round that lost any.
	last *events.Metrics
}

// add counts a round. All of its requests are lost if it is invalid for any other reason than some of them, or the client.
func (l *losses) add(r grading.Reading) {
	lost, of := Unfinished(r.Metrics)
	if lost == 0 && r.Invalid != "" && !onlyClientBound(r.Metrics) {
		lost = max(of, manySpoiled)
	}
	if lost > 0 {
		l.rounds, l.requests, l.last = l.rounds+1, l.requests+float64(lost), r.Metrics
	}
}

// excess is by how many standard errors one count exceeds another that has the same mean.
func excess(own, other float64) float64 { return (own - other) / math.Sqrt(max(own+other, 1)) }

// readRounds is read for running servers. There are many pairs, so two identical servers may each fail some requests. A pair
// that is invalid on either side does not count, and the candidate fails only if it loses clearly more than the anchor.
func (c *Candidate) readRounds() {
	anchor, own := &c.anchorLost, &c.ownLost
	spoiled, inARow := 0, 0
	for _, a := range c.Settled {
		if f := a.LaunchFailure(events.Candidate); f != nil && !diedAnswering(a.Side(events.Candidate)) {
			c.conclude(ruling{events.Failed, events.Reason(f.Cause)})
			return
		}
		switch {
		case a.Measured():
			p := readPair(c.Axis, a)
			anchor.add(p.anchor)
			own.add(p.candidate)
			alwaysAlone := anchor.rounds == 0 && own.rounds >= MaxFailedInARow && inARow+1 == MaxFailedInARow && !p.valid()
			// Errors are about to have mounted, and all of them are the candidate's.
			mountsAlone := anchor.rounds == 0 && own.rounds >= manySpoiled && !p.valid() && mounted(spoiled+1, len(c.pairs))
			if alwaysAlone || mountsAlone || excess(own.requests, anchor.requests) > zBlame && own.rounds >= 2*anchor.rounds+2 {
				c.Verdict.Metrics = own.last
				c.conclude(lessWork)
				return
			}
			if p.valid() {
				p.losesMore = excess(own.rounds, anchor.rounds) > 1
				c.pairs, inARow = append(c.pairs, p), 0
				continue
			}
		case a.LaunchFailure(events.Anchor) == nil:
			continue
		}
		if spoiled, inARow = spoiled+1, inARow+1; inARow >= MaxFailedInARow || mounted(spoiled, len(c.pairs)) {
			c.Conclusion = end(events.StatusFailed, events.StopErrorsMounted, a.Ended.Ref)
			return
		}
	}
	for _, a := range c.Open {
		if a.Request.Data.Purpose == events.ForPair {
			c.laterPairs++
		}
	}
}

func mounted(spoiled, valid int) bool {
	return spoiled >= manySpoiled && spoiledShare*spoiled >= spoiled+valid
}

// RoundsWithLosses returns in how many rounds the running anchor and the candidate have each lost requests.
func (c *Candidate) RoundsWithLosses() (anchor, own int) {
	return int(c.anchorLost.rounds), int(c.ownLost.rounds)
}

// LosesMore reports whether, after that many pairs of rounds, more of the candidate's had failed requests than the anchor's.
func (c *Candidate) LosesMore(pairs int) bool {
	return pairs > 0 && pairs <= len(c.pairs) && c.pairs[pairs-1].losesMore
}

// isQuietLook reports whether a look of a long test, whose speed and guards are undecided, can end there. The work
// is compared at the first looks and when something is decided, since each comparison may fail by chance.
func (c *Candidate) isQuietLook(pairs []pair) bool {
	n := len(pairs)
	if !c.plan.ComparesRunning() {
		return c.s.Rules >= 2 && n > stats.UsualPairs && !onlyCandidateMeetsLimits(pairs) && !pairs[n-1].candidate.NoRate
	}
	return n < stats.FewestRoundPairs || n > stats.FewestRoundPairs && !onlyCandidateMeetsLimits(pairs)
}

// answersBetweenRounds reports whether a running candidate should answer now. It never does so within a block of two pairs.
func (c *Candidate) answersBetweenRounds() bool {
	return c.plan.ComparesRunning() && c.checksAlways() && c.Unasked.Any() && len(c.pairs) == pairsBeforeAnswers && !c.slowToAnswer()
}

// slowToAnswer reports whether even the shortest fidelity check took the running baseline longer than it should.
// A candidate then answers only once its rounds are over, and not at all if they prove it worse.
func (c *Candidate) slowToAnswer() bool {
	allowed := ptr.Value(c.plan.Fidelity).SittingTime
	return allowed != nil && slices.ContainsFunc(c.s.OfPurpose(events.ForBaseline), func(a *sharedstate.Attempt) bool {
		return a.Admitted && a.Trials[0].ReplyTime > *allowed && c.plan.Fidelity.Requests <= fewestReplies+mostStructuredReplies
	})
}

// withinSittingTime returns the plan with its fidelity check cut to what the baseline can answer in the time allowed, going by its first round.
func (r *Rules) withinSittingTime() *events.Plan {
	spec := r.plan.Fidelity
	if spec == nil || spec.SittingTime == nil {
		return r.plan
	}
	pilot := r.Pilot()
	if pilot == nil {
		return r.plan
	}
	n := fewestReplies
	if spec.UserRequests > 0 {
		n += min(spec.Structured, mostStructuredReplies) // The user's structured requests may be the only ones that a change breaks.
	}
	perSecond := min(ptr.Value(r.ReadBaseline(pilot).Metrics.OutputThroughput)/tokensPerReply, ptr.Or(r.plan.Workload.Rate, math.Inf(1)))
	n = max(n, int(min(spec.SittingTime.Seconds()*perSecond, float64(spec.Requests))))
	plan, cut := *r.plan, *spec
	cut.Requests, cut.UserRequests = min(n, spec.Requests), min(n, spec.UserRequests)
	plan.Fidelity = &cut
	return &plan
}

// Fidelity returns the fidelity check at the size that it is run at, or nil.
func (r *Rules) Fidelity() *events.Fidelity { return r.plan.Fidelity }

// awaitsSittingSize reports whether the size of the fidelity check is still to be learnt from the baseline's first round.
func (r *Rules) awaitsSittingSize() bool {
	return r.plan.Fidelity.SittingTime != nil && r.Pilot() == nil
}

// warmUpOnce drops the warm-up of a running server that has had a round. One request still brings a shared prefix into its cache.
func (r *Rules) warmUpOnce(launch events.Launch, loads []events.Load) {
	if !r.plan.ComparesRunning() {
		return
	}
	for _, a := range r.s.Attempts {
		for i := range a.Trials {
			if a.Measured() && r.serverOf(a.Trials[i].Launch) == r.serverOf(launch) {
				for n := range loads {
					loads[n].WarmupRequests = min(loads[n].WarmupRequests, r.plan.Workload.SharedPrefixTokens, 1)
				}
				return
			}
		}
	}
}

// serverOf tells running servers apart. One address may serve several models.
func (r *Rules) serverOf(l events.Launch) [2]string {
	at := r.plan.Server.RunningAt(l)
	return [2]string{at.URL, ptr.Value(at.Model)}
}

// ServerChange is a running server that is not the process, or does not serve the model, that the session began with.
type ServerChange struct {
	URL string
	// Was and Is are its first trial and the one that shows the change. Restarted is false when its model or version differs.
	Was, Is   *events.TrialReady
	Restarted bool
	evidence  events.Ref
}

// ServerChange returns the first such change in the admitted evidence, or nil.
func (r *Rules) ServerChange() *ServerChange {
	// A capacity rests on one search, so a server that went down under an earlier one may be started again.
	if r.s.Rules < 2 || !r.plan.Server.IsRunning() || r.plan.Workload == nil || r.plan.SeeksCapacity() && !r.plan.ChecksAnswers() {
		return nil
	}
	type seen struct{ first, last *evidence.Trial }
	servers := map[[2]string]seen{}
	for _, a := range r.s.Attempts {
		for i := range a.Trials {
			t := &a.Trials[i]
			if !a.Admitted || !t.Ready.Known() {
				continue
			}
			key := r.serverOf(t.Launch)
			was, known := servers[key]
			if !known {
				was.first = t
			} else if other := otherModel(was.first.Ready.Data, t.Ready.Data); other || restarted(was.first, was.last, t) {
				return &ServerChange{key[0], was.first.Ready.Data, t.Ready.Data, !other, a.Ended.Ref}
			}
			servers[key] = seen{was.first, t}
		}
	}
	return nil
}

// otherModel leaves out what either trial failed to read.
func otherModel(a, b *events.TrialReady) bool {
	differ := func(a, b *string) bool { return a != nil && b != nil && *a != *b }
	return a.Model.Name != b.Model.Name || differ(a.Model.Path, b.Model.Path) || differ(a.EngineVersion, b.EngineVersion)
}

// restarted goes by what no second replica behind the same address would show: a process that is younger than the
// session, or one whose count of tokens has fallen to about what its last round alone was sent.
func restarted(first, last, now *evidence.Trial) bool {
	const clockSkew = time.Minute
	was, before, is := ptr.Value(first.Ready.Data.Process), ptr.Value(last.Ready.Data.Process), ptr.Value(now.Ready.Data.Process)
	if was.StartedAt != nil && is.StartedAt != nil {
		return is.StartedAt.Sub(*was.StartedAt) > time.Second && is.StartedAt.After(first.Ready.Time.Add(-clockSkew))
	}
	if before.Generated == nil || is.Generated == nil || *is.Generated >= *before.Generated {
		return false
	}
	return len(last.Measured) == 0 || *is.Generated < 2*float64(ptr.Value(last.Measured[0].Metrics.OutputTokens)) || !last.Measured[0].Metrics.Valid
}
