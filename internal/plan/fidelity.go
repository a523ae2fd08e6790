package plan

import (
	"context"
	"fmt"
	"math"

	"gainsay/events"
	"gainsay/internal/accuracy/fidelity"
	"gainsay/internal/accuracy/task"
	"gainsay/internal/base/ptr"
	"gainsay/internal/base/wording"
	"gainsay/internal/launch/engine"
	"gainsay/internal/verdict/stats"
)

// Fidelity is the check that compares a variant's replies with the baseline's.
type Fidelity struct {
	section
	Data          string   `json:"data,omitempty" jsonschema_description:"A file of requests, as for a workload of kind prompts (default: the workload's, or else a built-in set)."`
	Limit         *int     `json:"limit,omitempty" jsonschema:"minimum=20,maximum=100000" jsonschema_description:"The most requests that a variant is asked (default: as many as settle it)."`
	MaxDivergence *float64 `json:"max_divergence,omitempty" jsonschema:"exclusiveMinimum=0,maximum=1" jsonschema_description:"The divergence that has to be ruled out, in nats a token beyond the baseline's from itself (default 0.01)."`
	When          string   `json:"when,omitempty" jsonschema:"enum=before_keep,enum=always" jsonschema_description:"before_keep (default), or always to check variants that are no faster too."`
}

const defaultMaxDivergence = 0.01

// checks resolves the checks that a KEEP's answers have to pass. An accuracy section brings a task, and a fidelity section
// the fidelity check. A plan with neither gets fidelity. Only accuracy: off leaves no check, and it waives both.
func (r *resolver) checks(ctx context.Context, a OrOff[Accuracy], f OrOff[Fidelity], w events.Workload) error {
	generates := r.engine.Name != engine.Script && r.engine.Name != engine.Colibri
	switch {
	case r.EvalOnly || f.Off || !f.Given && (a.Given || !generates):
		return r.accuracy(ctx, a, w)
	case !generates:
		return atKey("fidelity", "Remove the section.", "the %s engine gives no replies to compare", r.engine.Name)
	case a.Off || r.NoEval:
		if f.Given && !r.NoEval {
			r.notef("accuracy: off waives the fidelity check too; to check fidelity alone, leave accuracy out")
		}
		return nil
	}
	if !a.Given {
		a.Section = standIn(w)
	}
	// A variant answers both checks in the same launches, so they have one setting between them.
	if given := a.Section.When; given != "" && f.Section.When != "" && given != f.Section.When {
		return atKey("fidelity.when", "Set it in one section, and it holds for both checks.", "it is %s, and accuracy.when is %s", f.Section.When, given)
	} else if f.Section.When == events.Always {
		a.Section.When = events.Always
	}
	if err := r.accuracy(ctx, a, w); err != nil {
		return err
	}
	out := &events.Fidelity{MaxDivergence: ptr.Or(f.Section.MaxDivergence, defaultMaxDivergence), When: r.Plan.Accuracy.When, SittingTime: r.sittingTime(f.Section)}
	if r.Plan.Fidelity = out; !a.Given {
		out.StandIn, r.Plan.Accuracy = r.Plan.Accuracy, nil
	}
	return r.fidelityRequests(f.Section, w)
}

// standIn returns the settings of the recall task that stands in. Nobody has chosen them for this
// server, so its prompts are no longer than the workload's, which the server is known to have room for.
func standIn(w events.Workload) Accuracy {
	if w.Kind != events.KindSynthetic {
		return Accuracy{}
	}
	return Accuracy{Keys: new(task.RecallKeysWithin(w.InputTokens.Max + ptr.Value(w.OutputTokens).Max))}
}

func (r *resolver) fidelityRequests(f Fidelity, w events.Workload) error {
	blob, notes, err := fidelity.Prepare(r.Plan.Fidelity, fidelity.Sources{
		Workload: w, WorkloadData: r.blob(w.Data), Path: r.path(f.Data), Limit: ptr.Value(f.Limit), Seed: r.Plan.Seed,
	})
	if err != nil && f.Data != "" {
		return blameKey("fidelity.data", err)
	} else if err != nil {
		return blameKey("fidelity", err)
	}
	r.addBlob(blob)
	for _, note := range notes {
		r.notef("%s", note)
	}
	if !r.Plan.TriesVariants() {
		return nil
	}
	return checkRequestCount(*r.Plan.Fidelity, f.Limit != nil)
}

// checkRequestCount refuses so few requests that even identical replies would not pass. Structured replies
// end by themselves, so with any of those only the baseline can tell.
func checkRequestCount(f events.Fidelity, limited bool) error {
	least := stats.NarrowestMargin(f.Requests, f.MaxTokens)
	if f.Structured > 0 || f.MaxDivergence >= least {
		return nil
	}
	key := "fidelity.max_divergence"
	if limited {
		key = "fidelity.limit"
	}
	return atKey(key, fmt.Sprintf("Use more requests, or raise max_divergence to well over %g.", math.Ceil(least*1e5)/1e5),
		"%s can never show that a divergence is within max_divergence %g, so no variant could be kept", wording.Count(f.Requests, "request"), f.MaxDivergence)
}
