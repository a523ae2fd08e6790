package launcher

import (
	"cmp"
	"context"
	"sync"
	"time"

	"gainsay/events"
	"gainsay/internal/accuracy/task"
)

// attempt is a request that this machine has all that it needs for.
type attempt struct {
	*launcher
	request *request
	plan    events.Plan
	// place holds the slots that it runs on, and slot is the first of them.
	place []*slot
	slot  *slot
	// occupied is the slot whose device was found in use, if one was.
	occupied *slot
	// ended is set once the attempt has run.
	ended *events.AttemptEnded
	// dir is where commands run.
	dir string
	// secrets holds every value that must stay out of the log.
	secrets []string
	// workload is the stored form of the workload's data, if it has any.
	workload []byte
	// task is nil when no trial has questions.
	task task.Task
	// remote is the server that is already running, if the plan names one.
	remote *endpoint
	*journal
}

// run claims the attempt and runs its trials, up to the first that fails. Its
// error is only ever the log's.
func (a *attempt) run(ctx context.Context) error {
	claimed := &events.AttemptClaimed{Host: a.host, Slot: a.slot.id, Hardware: a.slot.Hardware, Lease: a.Lease}
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	if limit := a.request.TimeLimit; limit != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, *limit, errOutOfTime)
		defer cancel()
	}
	a.journal = &journal{log: a.launcher.log, chain: a.request.chain(), lifetime: ctx, abort: abort, patience: max(2*a.Lease, time.Minute)}
	claim, err := a.record(claimed, a.request.ref)
	if err != nil {
		return err
	}

	a.board.noteClaim(a.request.chain())
	a.routine("claimed an attempt", "purpose", a.request.Purpose)
	stopRenewing := sync.OnceFunc(a.keepAlive(a.Lease, claim))
	defer stopRenewing()
	var ended events.AttemptEnded
	causes := []events.Ref{claim}
	for i, spec := range a.request.Trials {
		if ended.Failure = failureOf(ctx, ctx.Err()); ended.Failure != nil {
			break
		}
		t := &trial{attempt: a, Trial: spec, index: i, latest: claim}
		ended.Failure = t.run(ctx)
		causes = append(causes, t.latest)
		if ended.Failure != nil {
			break
		}
	}
	stopRenewing()
	a.ended = &ended
	_, err = a.record(&ended, causes...)
	if failed := ended.Failure; failed != nil {
		a.routine("ended an attempt", "cause", failed.Cause, "detail", failed.Detail)
	} else {
		a.routine("ended an attempt")
	}
	return err
}

// defaultReadyLimit is for a plan in the log that has none, which a resolved one always does.
const defaultReadyLimit = 15 * time.Minute

func (a *attempt) readyLimit() time.Duration {
	return cmp.Or(a.plan.Server.ReadyTimeout, defaultReadyLimit)
}

// routine logs what a fleet's operator wants to know, and what a run's progress shows anyway.
func (a *attempt) routine(message string, args ...any) {
	if a.Member != nil {
		a.Logger.With("session", a.request.session.id, "attempt", a.request.Attempt, "slot", a.slot.index).Info(message, args...)
	}
}
