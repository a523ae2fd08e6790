package summary

import (
	"fmt"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/base/wording"
	"gainsay/internal/verdict/search"
	"gainsay/projections/sharedstate"
)

// Earlier says what a session borrowed from the one that it continues. None of it counts as proof.
type Earlier struct {
	Session string `json:"session"`
	Name    string `json:"name"`
	// Imported says that it came in a bundle, and Simulated that it measured the simulator.
	Imported  bool `json:"imported"`
	Simulated bool `json:"simulated"`
	events.Conditions
	// Changed names the conditions that are not known to be the same now. It is null until the baseline has been measured.
	Changed []string `json:"changed"`
	// Recipe names the variant that holds the earlier recipe, and is null when none was carried over.
	Recipe *string `json:"recipe"`
	// Launches counts the measurements that inform the search, and Verdicts the verdicts that were borrowed.
	Launches int `json:"launches"`
	Verdicts int `json:"verdicts"`
	// MorePairs maps each variant that was left unproven to the most pairs that it gets now.
	MorePairs map[string]int `json:"more_pairs"`
	// LeftOut says what was not carried over, and why.
	LeftOut []string `json:"left_out"`

	sentences []string
}

// EarlierOf describes what a plan has borrowed, or returns nil. now is nil until the baseline has been measured.
func EarlierOf(plan *events.Plan, now *events.Conditions) *Earlier {
	from := plan.Earlier
	if from == nil {
		return nil
	}
	e := &Earlier{
		Session: from.Session, Name: from.Name, Imported: from.Imported, Simulated: from.Simulated, Conditions: from.Conditions,
		Recipe: from.Recipe, Launches: len(from.Launches), Verdicts: len(from.Verdicts), MorePairs: map[string]int{}, LeftOut: from.LeftOut,
	}
	var borrowed, unproven []string
	if e.Recipe != nil {
		borrowed = append(borrowed, "its recipe is tried first, as "+*e.Recipe)
	} else if plan.Search != nil && search.EarlierRecipe(from) != nil {
		borrowed = append(borrowed, "its recipe is tried first")
	}
	if e.Launches > 0 {
		borrowed = append(borrowed, "the search starts from "+wording.Count(e.Launches, "earlier launch"))
	}
	for _, v := range plan.Variants {
		if v.MaxPairs != nil {
			e.MorePairs[v.Name], unproven = *v.MaxPairs, append(unproven, fmt.Sprintf("%s gets up to %d pairs", v.Name, *v.MaxPairs))
		}
	}
	const mostNamed = 3
	if len(unproven) > mostNamed {
		unproven = []string{fmt.Sprintf("%d unproven variants get more pairs", len(unproven))}
	}
	opening := fmt.Sprintf("This session continues %s (%s)", e.Name, strings.Join(append([]string{e.Session}, FigureSource{e.Simulated, e.Imported}.Labels()...), ", "))
	if borrowed = append(borrowed, unproven...); len(borrowed) > 0 {
		opening += ": " + strings.Join(borrowed, "; ")
	}
	e.sentences = []string{opening + ". Only this session's own launches count as proof."}
	if now != nil {
		if e.Changed = now.Differences(from.Conditions); len(e.Changed) > 0 && e.Launches+e.Verdicts > 0 {
			e.sentences = append(e.sentences, describeChange(from.Conditions, *now, e.Changed)+", so what failed or lost before may be tried again.")
		}
	}
	for _, left := range e.LeftOut {
		e.sentences = append(e.sentences, "Not carried over: "+left+".")
	}
	return e
}

func describeChange(was, now events.Conditions, changed []string) string {
	switch before, after := was.EngineVersion, now.EngineVersion; {
	case before == nil || after == nil:
		return "The engine's version is not known for both sessions"
	case *before != *after:
		return fmt.Sprintf("The engine was at %s, and is now at %s", *before, *after)
	}
	return "The earlier session did not have the same " + strings.Join(changed, " or ")
}

// Sentences say what was borrowed, for people. e may be nil.
func (e *Earlier) Sentences() []string { return ptr.Value(e).sentences }

// addEarlier says what the session borrowed, ahead of its other notes.
func (s *Document) addEarlier(state *sharedstate.State) {
	var now *events.Conditions
	if state.Baseline.Known() {
		now = new(state.Conditions())
	}
	s.Earlier = EarlierOf(state.Plan(), now)
	notes := []events.NoteRecorded{}
	for _, text := range s.Earlier.Sentences() {
		notes = append(notes, events.NoteRecorded{Code: "plan", Text: text})
	}
	s.Notes = append(notes, s.Notes...)
}
