package launcher

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"gainsay/internal/base/buildinfo"
	"gainsay/internal/fleet"
)

const (
	// announceGap is the least time between bulletins, so that changes on many slots go out as one.
	announceGap = 500 * time.Millisecond
	// drainPoll is how soon an operator's drain takes effect.
	drainPoll = time.Second
)

var (
	slotsByState = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "gainsay_slots", Help: "Slots that are busy, free, drained or set_aside.",
	}, []string{"state"})
	attemptsByOutcome = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "gainsay_attempts_total", Help: "Attempts that ended here, by ok or the cause of their failure.",
	}, []string{"outcome"})
	// This is a vector without labels so that it appears only once a launcher has set it.
	refusedSessions = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "gainsay_refused_sessions", Help: "Sessions that fit this launcher and that it will not run.",
	}, nil)
)

// announce keeps the launcher's bulletin current. If the launcher dies, the bulletin expires with its leases.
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
		if sleep(ctx, announceGap) && !failing {
			select {
			case <-l.queue.announce:
			case <-time.After(life/3 - announceGap):
			case <-ctx.Done():
			}
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = fleet.Leave(ctx, l.log, l.id) // The bulletin expires anyway.
}

// describe returns the launcher's bulletin, and updates the gauges to match.
func (l *launcher) describe(now time.Time) fleet.Launcher {
	q := l.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	d := fleet.Launcher{
		ID: l.id, Host: l.host.Name, Allow: l.policy.programs, Draining: q.drained || q.terminating,
		Aside: q.failures.current(now), Refusals: []fleet.Refusal{},
	}
	d.Version, _ = buildinfo.Read()
	states := map[string]float64{fleet.Busy: 0, fleet.Free: 0, fleet.OutOfService: 0, fleet.SetAside: 0}
	for _, s := range l.slots {
		shown := s.Slot
		shown.Trial, shown.Aside = s.running, s.failures.current(now)
		d.Slots = append(d.Slots, shown)
		states[d.StateOf(shown)]++
	}
	for _, s := range q.live {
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

// followDrains polls whether an operator has drained the host. While that cannot be read, the last answer holds.
func (l *launcher) followDrains(ctx context.Context) {
	q := l.queue // Only this goroutine writes drained and drainKnown, so it can read them without the lock.
	for ok := true; ok; ok = sleep(ctx, drainPoll) {
		drained, err := fleet.Drained(ctx, l.log, l.host.Name)
		if err != nil || q.drainKnown && drained == q.drained {
			continue
		}
		if drained != q.drained {
			l.Logger.Info("an operator has changed this host's state", "drained", drained)
		}
		q.update(func() { q.drainKnown, q.drained = true, drained })
	}
}
