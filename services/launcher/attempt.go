package launcher

import (
	"context"

	"gainsay/events"
	"gainsay/internal/task"
)

// attempt is a request that this machine has all that it needs for.
type attempt struct {
	*launcher
	request *request
	plan    events.Plan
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
	claimed := &events.AttemptClaimed{Host: a.host(), Slot: a.slot.id, Lease: a.Lease}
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
	a.journal = &journal{log: a.launcher.log, chain: a.request.chain(), attempt: ctx, abort: abort}
	claim, err := a.record(claimed, a.request.ref)
	if err != nil {
		return err
	}

	stopRenewing := a.keepAlive(a.Lease, claim)
	var ended events.AttemptEnded
	causes := []events.Ref{claim}
	for i, spec := range a.request.Trials {
		if ended.Failure = failureOf(ctx, ctx.Err()); ended.Failure != nil {
			break
		}
		t := &trial{attempt: a, Trial: spec, index: i, latest: claim}
		ended.Failure = t.run(ctx)
		if causes = append(causes, t.latest); ended.Failure != nil {
			break
		}
	}
	stopRenewing()
	_, err = a.record(&ended, causes...)
	return err
}
