package audit

import (
	"context"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/base/badinput"
	"gainsay/internal/verdict/explain"
	"gainsay/projections/lineage"
	"gainsay/projections/sharedstate"
)

// headline is the name of a session's validation.
const headline = "validation"

// Trace finds a verdict or a validation among the sessions, which are oldest first, and gathers
// its evidence. The name is its id, a unique prefix, a variant, or "validation"; for the last two the latest wins.
func Trace(ctx context.Context, sessions []Source, name string) (*lineage.Trace, error) {
	found, err := findDecision(ctx, sessions, name)
	if err != nil {
		return nil, err
	}
	var state sharedstate.State
	err = found.in.Events(ctx, func(e *events.Event) error {
		if e.ID == found.event.ID {
			found.event = explain.Event(&state, e)
		}
		return state.Apply(e)
	})
	if err != nil {
		return nil, err
	}
	tracer := lineage.New(&state, found.event)
	return &tracer.Trace, found.in.Events(ctx, tracer.Apply)
}

type decision struct {
	in    Source
	event *events.Event
}

func findDecision(ctx context.Context, sessions []Source, name string) (decision, error) {
	var named decision
	var prefixed []decision
	for _, source := range slices.Backward(sessions) {
		err := decisions(ctx, source, func(e *events.Event) error {
			var called string
			switch data := e.Data.(type) {
			case *events.VerdictReached:
				called = data.Variant
			case *events.ValidationFinished:
				called = headline
			default:
				return nil
			}
			if name == called || name == e.ID {
				named = decision{source, e}
			} else if strings.HasPrefix(e.ID, name) {
				prefixed = append(prefixed, decision{source, e})
			}
			return nil
		})
		if len(sessions) > 1 && errors.Is(err, eventlog.ErrDamaged) && named.event == nil {
			continue // one damaged or forged session hides no other
		}
		if err != nil || named.event != nil {
			return named, err
		}
	}
	switch len(prefixed) {
	case 0:
		return named, badinput.Errorf("Give a variant's name, 'validation', or an id from 'gainsay show --json'. Another tool's results have no evidence to trace.",
			"no verdict or validation has the id, prefix or name %q", name)
	case 1:
		return prefixed[0], nil
	}
	return named, badinput.Errorf("Give more of the id.", "%d verdicts and validations start with %q", len(prefixed), name)
}

// decisions hands fn at least a session's decisions, and where it can, no more.
func decisions(ctx context.Context, source Source, fn func(*events.Event) error) error {
	if s, ok := source.(Stored); ok {
		if imported, err := s.Log.BundleHead(ctx, s.Session); err == nil && imported == nil {
			return s.Log.Reader(eventlog.Filter{Session: s.Session, Writer: events.Gate}).Read(ctx, fn)
		}
	}
	return source.Events(ctx, fn)
}
