package events

import "gainsay/internal/base/ptr"

// Earlier is what a session borrows from the one that it continues, put in the terms of its own plan. It is never proof: it only
// decides what is tried, and in which order. Nothing else of the earlier session is needed to run, replay or verify this one.
type Earlier struct {
	Session string `json:"session"`
	Name    string `json:"name"`
	// Imported says that it came in a bundle, and Simulated that it measured the simulator.
	Imported  bool `json:"imported"`
	Simulated bool `json:"simulated"`
	// Conditions are those of its baseline.
	Conditions Conditions `json:"conditions"`
	// Recipe names the plan's first variant, which holds the earlier recipe's changes. It is null when none were carried over.
	Recipe *string `json:"recipe"`
	// LeftOut says which changes and variants were not carried over, and why.
	LeftOut []string `json:"left_out"`
	// NoisePct is the standard deviation that it found between launches.
	NoisePct *float64 `json:"noise_pct"`
	// Launches are its valid measurements, oldest first, after those that it had borrowed itself. Only a plan with a search has any.
	Launches []EarlierLaunch `json:"launches"`
	// Verdicts are in the same order.
	Verdicts []EarlierVerdict `json:"verdicts"`
}

// IsRecipe reports whether a variant holds the earlier recipe. e may be nil.
func (e *Earlier) IsRecipe(variant string) bool {
	return e != nil && e.Recipe != nil && *e.Recipe == variant
}

// MaxEarlierBytes bounds the JSON of an [Earlier]. The oldest launches and verdicts give way.
const MaxEarlierBytes = 192 << 10

// Conditions are what a measurement depends on besides the plan. Each is null where it is not known.
type Conditions struct {
	EngineVersion *string `json:"engine_version"`
	Hardware      *string `json:"hardware"`
	Model         *Model  `json:"model"`
}

// Differences names what is not known to be the same in both: the engine version, the hardware and the model.
func (c Conditions) Differences(other Conditions) []string {
	differences := []string{}
	if c.EngineVersion == nil || other.EngineVersion == nil || *c.EngineVersion != *other.EngineVersion {
		differences = append(differences, "engine version")
	}
	if c.Hardware == nil || other.Hardware == nil || *c.Hardware != *other.Hardware {
		differences = append(differences, "hardware")
	}
	if a, b := c.Model, other.Model; a == nil || b == nil || a.Name != b.Name || ptr.Value(a.SHA256) != ptr.Value(b.SHA256) ||
		a.SHA256 == nil && ptr.Value(a.Path) != ptr.Value(b.Path) {
		differences = append(differences, "model")
	}
	return differences
}

// EarlierLaunch is one measurement of an earlier session.
type EarlierLaunch struct {
	// Settings maps this plan's levers to labels.
	Settings map[string]string `json:"settings"`
	// Group is equal for launches of one session that differ only in the levers. Group 0 holds the earlier session's baseline.
	Group int `json:"group"`
	// LogRatio compares the objective with the mean of its own session's baseline. It is positive when the launch is better.
	LogRatio float64 `json:"log_ratio"`
	// Stale says that the line or the workload has been edited since, or that it was measured under other conditions than [Earlier.Conditions].
	Stale bool `json:"stale"`
}

// EarlierVerdict is what became of one configuration in an earlier session.
type EarlierVerdict struct {
	// Variant names this plan's variant that makes the same change, if one does.
	Variant *string `json:"variant"`
	// Settings maps this plan's levers to labels, for the whole launch. It is null if the verdict may be about anything but the levers.
	Settings map[string]string `json:"settings"`
	Outcome  Outcome           `json:"outcome"`
	Reason   Reason            `json:"reason"`
	GainPct  *float64          `json:"gain_pct"`
	Pairs    int               `json:"pairs"`
	// Failure is set for a launch that failed before it was ready.
	Failure *Failure `json:"failure"`
	// AnswersHeld says how its answers compared with the baseline's. It is null where they settled nothing.
	AnswersHeld *bool `json:"answers_held"`
	// OnRecipe says that it was tried on top of variants that had been kept.
	OnRecipe bool `json:"on_recipe"`
	// InRecipe says that the variant was kept, and that all of the recipe was carried over.
	InRecipe bool `json:"in_recipe"`
	// Settled says that the variant failed or clearly lost. Unless that is stale, it is not tried again under the same conditions.
	Settled bool `json:"settled"`
	// Stale says that something that it depends on has changed, apart from the conditions, so that it is a hint and no more.
	Stale bool `json:"stale"`
}

// The reasons for skipping a variant that an earlier session has tried.
const (
	// SettledEarlier is for one that failed or clearly lost, when nothing that it depends on has changed.
	SettledEarlier Reason = "settled_earlier"
	// InRecipe is for one that went into the earlier recipe, once that recipe has been kept.
	InRecipe Reason = "in_recipe"
)
