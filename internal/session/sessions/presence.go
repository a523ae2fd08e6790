package sessions

import (
	"context"
	"slices"
	"time"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/fleet"
	"gainsay/internal/session/summary"
	"gainsay/projections/sharedstate"
)

// Observe finds out whether anything is running a session that has not ended, so that its summary can say that it is
// interrupted or waiting. Neither leaves an event, so call it before each summary of the present. What cannot be found out counts as running.
func Observe(ctx context.Context, log *eventlog.Log, view *summary.View) {
	view.Presence = summary.Presence{}
	if view.State.Started.Known() && view.State.Status() == events.StatusRunning {
		view.Presence = presence(ctx, log, &view.State)
	}
}

func presence(ctx context.Context, log *eventlog.Log, s *sharedstate.State) summary.Presence {
	if bundle, err := log.BundleHead(ctx, s.Session); err == nil && bundle != nil {
		return summary.Presence{Interrupted: true, Record: true}
	}
	working := slices.ContainsFunc(s.Unsettled, func(a *sharedstate.Attempt) bool { return a.Claim.Known() && !a.Ended.Known() && !a.Closed() })
	switch present, holdUp := log.Attended(ctx, s.Session); {
	case present && working:
		return summary.Presence{}
	case present:
		return summary.Presence{HoldUp: holdUp}
	case log.IsSnapshot():
		return summary.Presence{Interrupted: true}
	}
	status, err := fleet.Read(ctx, log)
	if err != nil {
		return summary.Presence{}
	}
	// A fleet's gate counts the slots just after its first decision. So a session whose slots were never counted was begun by `run`.
	if s.LastDecision != nil && !s.InFleet() && (len(status.Launchers) == 0 || s.Hardware.Known()) {
		return summary.Presence{Interrupted: true}
	}
	return summary.Presence{HoldUp: status.HoldUp(s, time.Now())}
}
