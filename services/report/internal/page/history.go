package page

import (
	"fmt"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/session/summary"
	"gainsay/services/report/internal/dossier"
)

// maxMoments bounds the stops of the time slider.
const maxMoments = 300

// history is the state after each decision, for the time slider.
type history struct {
	Moments []sliderStop
	// Last is the index of the last of them.
	Last int
}

type sliderStop struct {
	dossier.Moment
	What, Link, Elapsed, Gain, Recipe string
}

func (b *builder) history() history {
	moments := b.Moments
	if len(moments) > maxMoments {
		moments = slices.DeleteFunc(slices.Clone(moments), func(m dossier.Moment) bool {
			_, routine := m.Event.Data.(*events.TrialRequested)
			return routine && m.Number != b.Moments[len(b.Moments)-1].Number
		})
	}
	var h history
	// If there are still too many, only every nth is kept, counting from the end so that the latest is one of them.
	last := len(moments) - 1
	every := last/maxMoments + 1
	for i, m := range moments {
		if (last-i)%every != 0 {
			continue
		}
		s := sliderStop{
			Moment: m, What: happened(m.Event), Link: b.cite(m.Event.ID), Gain: wording.Unmeasured,
			Elapsed: wording.Duration(m.Event.Time.Sub(b.State.Started.Time)), Recipe: stackWords(m.Stack),
		}
		if v := m.Validation; v != nil && v.GainPct != nil {
			s.Gain = wording.Gain(v.GainPct)
			if !v.Confirmed {
				s.Gain += ", unconfirmed"
			}
		}
		h.Moments = append(h.Moments, s)
	}
	h.Last = len(h.Moments) - 1
	return h
}

// happened says in a line what an event states.
func happened(e *events.Event) string {
	switch data := e.Data.(type) {
	case *events.SessionStarted:
		return "The session started"
	case *events.TrialRequested:
		what := "The gate asked for " + map[events.Purpose]string{
			events.ForBaseline: "a measurement of the baseline", events.ForScreen: "a screen", events.ForPair: "a pair",
			events.ForAccuracy: "the answers", events.ForValidation: "a validation pair", events.ForSweep: "a launch of the sweep",
			events.ForReplicas: "replicas side by side",
		}[data.Purpose]
		if data.Variant != nil {
			what += " of " + *data.Variant
		}
		return what
	case *events.BaselineEstablished:
		return "The baseline was established"
	case *events.VariantQueued:
		return strings.TrimSuffix(fmt.Sprintf("The gate queued %s: %s", data.Variant.Name, data.Variant.Note), ": ")
	case *events.SearchPaused:
		return "The search paused. " + data.Detail
	case *events.VerdictReached:
		what := fmt.Sprintf("%s %s: %s", data.Outcome, data.Variant, summary.ReasonWords(data.Reason))
		if data.KeptUnchecked() {
			what += "; " + summary.NotChecked
		}
		return what
	case *events.SessionEnded:
		return fmt.Sprintf("The session ended: %s (%s)", data.Status, summary.StopWords(data.StopReason))
	}
	return capital(strings.ReplaceAll(kind(e), ".", " "))
}

// kind is an event's type without its prefix and version.
func kind(e *events.Event) string {
	name := strings.TrimPrefix(events.TypeOf(e.Data).Name, "gainsay.")
	return name[:max(strings.LastIndex(name, "."), 0)]
}
