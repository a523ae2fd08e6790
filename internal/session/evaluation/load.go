package evaluation

import (
	"context"

	"gainsay/events/eventlog"
	"gainsay/internal/base/badinput"
	"gainsay/internal/session/sessions"
)

// All returns the sessions that only evaluate, oldest first. A log with none is bad input.
func All(ctx context.Context, log *eventlog.Log) ([]*Run, error) {
	headers, err := sessions.List(ctx, log)
	if err != nil {
		return nil, err
	}
	var runs []*Run
	for _, h := range headers {
		view, err := sessions.Read(ctx, log, h.ID)
		if err != nil {
			return nil, err
		}
		doc := view.Session()
		if doc.Evaluation == nil || view.State.Plan().Workload != nil {
			continue
		}
		// A run that never got an answer should not displace one that did.
		if card := doc.Baseline.Accuracy; card.Missing == card.Items {
			continue
		}
		run, err := Load(ctx, log, view, "")
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	if len(runs) == 0 {
		return nil, badinput.Errorf("make one with 'gainsay eval' or 'gainsay import', or name a tuning session", "the store holds no evaluation")
	}
	return runs, nil
}
