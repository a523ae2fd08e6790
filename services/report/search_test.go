package report_test

import (
	"fmt"
	"regexp"
	"slices"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/session/sessions"
)

func searching(words ...string) events.Plan {
	plan := tuning()
	plan.Search = &events.Search{}
	for i, word := range words {
		flag := fmt.Sprintf("--lever-%d", i)
		plan.Search.Levers = append(plan.Search.Levers, events.Lever{Name: flag, Settings: []events.Setting{{Label: word, Args: []string{flag, word}}}})
	}
	return plan
}

func TestReportOfASearch(t *testing.T) {
	t.Parallel()
	s := newStage(t, searching("faster", "slower", "crash", hostileName))
	page := s.until(func() bool { return len(s.state.Verdicts) == 2 && len(s.state.Unsettled) > 0 }).report()
	says(t, page, "Searching 2 probes so far, 0 kept", "Every probe, in order", "!What was tried")
	checkLinks(t, page)

	page = s.finish().report()
	checkLinks(t, page)
	probes := 0
	var tried []string
	for _, v := range s.state.Variants {
		if v.Origin() == events.FromProbe {
			probes++
		} else {
			tried = append(tried, v.Name)
		}
	}
	says(t, page, fmt.Sprintf("Kept 1 of %d variant", len(tried)), fmt.Sprintf("%d probes of 4 levers", probes),
		"KEEP proven faster --lever-0 faster", "out of memory", "failed", hostileName)
	if rows := matches(`class="who"><b>([^<]*)</b><small><span class="pill">`, page); !slices.Equal(rows, tried) {
		t.Errorf("the plot of gains has %q, want %q", rows, tried)
	}
	if dots := matches(`<title>(probe-\d+), (?:[^c]|c[^a])`, page); len(dots) != probes {
		t.Errorf("the search's chart has %q of %d probes", dots, probes)
	}
	if stops := matches(`data-verdicts="(\d+)"`, page); stops[len(stops)-1] != fmt.Sprint(len(tried)) {
		t.Errorf("the slider ends at %s verdicts of %d", stops[len(stops)-1], len(tried))
	}
	if len(matches(`(<script>window)`, page)) > 0 {
		t.Error("a setting became markup")
	}
}

func TestReportOfASearchThatFindsNothing(t *testing.T) {
	t.Parallel()
	page := newStage(t, searching("slower")).finish().report()
	says(t, page, "No change", "The search found no gain to prove", "!Kept 0 of 0")
	checkLinks(t, page)
}

func TestAnEarlierRecipesValidationIsSetApart(t *testing.T) {
	t.Parallel()
	s := newStage(t, tuning("faster"))
	s.until(func() bool { return s.state.Validation.Known() })
	again := events.Variant{Name: "again", ArgsMode: "append", ExtraArgs: []string{"--again", "faster"}}
	_, err := sessions.Propose(t.Context(), s.log, s.session, &events.VariantsProposed{Variants: []events.Variant{again}})
	testenv.Check(s, err)
	page := s.finish().report()
	says(t, page, "Kept 2 of 2 variants", "Validations and sweeps of earlier recipes baseline + faster +2", "Origin proposal")
	checkLinks(t, page)
}

func TestEachChangesShareOfTheGainStandsBesideTheRecipe(t *testing.T) {
	t.Parallel()
	plan := tuning("faster")
	twice(&plan)
	s := newStage(t, plan).finish()
	// The two are worth the same.
	half := regexp.MustCompile(`(?s)Estimated share of the gain.*again\W+(4[5-9]|5[0-5])% \(\d+ to \d+%\)`)
	for _, text := range []string{prose(s.report()), s.markdown()} {
		if !half.MatchString(text) {
			t.Errorf("want a share of about half in: %.2000s", text)
		}
	}
	says(t, newStage(t, tuning("faster")).finish().report(), "!share of the gain")
}

func TestWhatASessionBorrowedStandsUnderItsResult(t *testing.T) {
	t.Parallel()
	plan := tuning("faster")
	plan.Earlier = &events.Earlier{Session: "0123", Name: "last week", Recipe: new("faster"), LeftOut: []string{"a variant for another engine"}}
	s := newStage(t, plan).finish()
	const borrowed = "continues last week (0123): its recipe is tried first"
	page := s.report()
	says(t, matches(`(?s)(<section class="card answer".*?</section>)`, page)[0], borrowed)
	says(t, matches(`(?s)(<section id="notes".*?</section>)`, page)[0], "Not carried over: a variant for another engine", "!"+borrowed)
	contains(t, s.markdown(), "> **A head start.**", "its recipe is tried first")
}
