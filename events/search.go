package events

// Search is the space in which the gate looks for variants of its own.
type Search struct {
	Levers []Lever `json:"levers"`
}

// Lever is one thing that a search may change, such as a flag. Its settings
// exclude each other, and none of them is what the baseline has.
type Lever struct {
	Name     string    `json:"name"`
	Settings []Setting `json:"settings"`
	// Below is null when the settings have no order. Otherwise they are in ascending order, and this many are below the baseline's value.
	Below *int `json:"below"`
	// AltersAnswers makes the search look at accuracy sooner. The gate checks every KEEP, whatever this says.
	AltersAnswers bool `json:"alters_answers"`
	// Listed says that the plan names it, and that it is not from the catalogue.
	Listed bool `json:"listed,omitempty"`
}

// Setting is one value of a lever, as a change to the baseline.
type Setting struct {
	// Label names it among the lever's settings, such as 256 or off.
	Label string            `json:"label"`
	Args  []string          `json:"args"`
	Env   map[string]string `json:"env"`
	// Remove names flags to take away, for a switch that has no negation.
	Remove []string `json:"remove"`
}

// VariantsProposed offers variants to a live session. They count once the gate has queued them.
type VariantsProposed struct {
	By       string    `json:"by"`
	Variants []Variant `json:"variants"`
}

// MaxProposed is the most variants in one proposal, which the gate queues in one atomic batch.
const MaxProposed = 200

// Origin is where a variant came from.
type Origin string

// The origins.
const (
	FromPlan     Origin = "plan"
	FromProposal Origin = "proposal"
	FromImport   Origin = "import"
	// FromEarlier is the recipe of the session that this one continues.
	FromEarlier Origin = "earlier"
	// FromProbe is a configuration that the search wants to learn about. It gets a screen and no more.
	FromProbe Origin = "probe"
	// FromSearch is the best configuration that the search has found. It is tested like any other variant.
	FromSearch Origin = "search"
)

// VariantQueued adds a variant after those of the plan. verify checks it against the search's levers, and does not recompute the choice.
type VariantQueued struct {
	Variant Variant `json:"variant"`
	Origin  Origin  `json:"origin"`
	// Settings maps levers to labels, for the whole launch and not only the change. It is null for a proposal.
	Settings map[string]string `json:"settings"`
	// AnswersFirst makes the screen's launch answer the questions too, because the search suspects a loss of accuracy.
	AnswersFirst bool `json:"answers_first"`
}

// SearchPaused says that the search proposes nothing more in this cycle.
type SearchPaused struct {
	// StopReason is global_converged or time_exhausted. It is null when another cycle follows the validation and the sweep.
	StopReason *string `json:"stop_reason"`
	Detail     string  `json:"detail"`
}
