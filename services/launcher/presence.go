package launcher

import (
	"cmp"
	"context"
	"slices"
	"time"

	"gainsay/internal/base/buildinfo"
	"gainsay/internal/fleet"
)

const (
	// newsGap merges the changes of many slots into one bulletin.
	newsGap = 500 * time.Millisecond
	// drainPoll is how soon an operator's drain takes effect.
	drainPoll = time.Second
)

// announce shows the launcher to the fleet. If it falls silent, it vanishes when its leases run out.
func (l *launcher) announce(ctx context.Context) {
	life := max(l.Lease, 3*time.Second)
	for failing := false; ctx.Err() == nil; {
		posting, cancel := context.WithTimeout(ctx, 5*time.Second)
		err := fleet.Announce(posting, l.log, l.describe(time.Now()), life)
		cancel()
		if err != nil && !failing && ctx.Err() == nil {
			l.Logger.Warn("cannot reach the fleet", "cause", err.Error())
		} else if err == nil && failing {
			l.Logger.Info("reached the fleet again")
		}
		failing = err != nil
		if sleep(ctx, newsGap) && !failing {
			select {
			case <-l.board.news:
			case <-time.After(life/3 - newsGap):
			case <-ctx.Done():
			}
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = fleet.Leave(ctx, l.log, l.id) // The bulletin expires anyway.
}

// describe also sets the gauges.
func (l *launcher) describe(now time.Time) fleet.Launcher {
	b := l.board
	b.mu.Lock()
	defer b.mu.Unlock()
	d := fleet.Launcher{
		ID: l.id, Host: l.host.Name, Allow: l.policy.programs, Draining: b.drained || b.leaving,
		Aside: b.strikes.resting(now), Refusals: []fleet.Refusal{},
	}
	d.Version, _ = buildinfo.Read()
	states := map[string]float64{fleet.Busy: 0, fleet.Free: 0, fleet.OutOfService: 0, fleet.SetAside: 0}
	for _, s := range l.slots {
		shown := s.Slot
		shown.Trial, shown.Aside = s.trial, s.strikes.resting(now)
		d.Slots = append(d.Slots, shown)
		states[d.StateOf(shown)]++
	}
	for _, s := range b.live {
		if r := s.refusal; r != nil {
			d.Refusals = append(d.Refusals, fleet.Refusal{Session: s.id, Plan: r.plan, Reason: r.reason})
		}
	}
	slices.SortFunc(d.Refusals, func(a, b fleet.Refusal) int { return cmp.Compare(a.Session, b.Session) })
	for state, n := range states {
		slotsByState.WithLabelValues(state).Set(n)
	}
	refusedSessions.WithLabelValues().Set(float64(len(d.Refusals)))
	return d
}

// heedDrains follows an operator's orders. The last that could be read stands.
func (l *launcher) heedDrains(ctx context.Context) {
	b, known, was := l.board, false, false
	for ok := true; ok; ok = sleep(ctx, drainPoll) {
		drained, err := fleet.Drained(ctx, l.log, l.host.Name)
		if err != nil || known && drained == was {
			continue
		}
		if drained != was {
			l.Logger.Info("an operator has changed this host's state", "drained", drained)
		}
		known, was = true, drained
		b.update(func() { b.heard, b.drained = true, drained })
	}
}
