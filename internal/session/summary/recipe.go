package summary

import (
	"cmp"
	"regexp"
	"slices"

	"gainsay/events"
	"gainsay/internal/launch/recipe"
	"gainsay/projections/evidence"
)

func (v *View) best() Best {
	best, err := v.Recipe(recipe.Address{}, "")
	if err != nil {
		// Only a session of a later version, with an engine that this one lacks, has a launch that cannot be written out.
		best.Notes = append(best.Notes, err.Error())
	}
	if ran := v.bestStart(); ran != nil && v.State.Plan().Server.Syntax == nil {
		// What a session of rules version 1 gave as its argv stays part of its record. Its recipe has the user's address all the same.
		best.Argv = ran.Argv
	}
	return best
}

// bestStart returns the latest start of the best launch, or nil if the session has not measured a launch line.
func (v *View) bestStart() *events.TrialStarted {
	s := &v.State
	ran := lastStart(s.OfPurpose(events.ForBaseline), events.Anchor, &s.Best)
	if n := len(s.Stack); n > 0 {
		ran = lastStart(s.OfVariant(s.Stack[n-1]), events.Candidate, &s.Best)
	}
	if ran == nil || len(ran.Argv) == 0 || !s.Baseline.Known() {
		return nil
	}
	return ran
}

// Recipe returns the user's line with every KEEP applied. The parts that to names replace those of the line's
// address, and an image replaces the container's.
func (v *View) Recipe(to recipe.Address, image string) (Best, error) {
	s, plan := &v.State, v.State.Plan()
	best := Best{Env: map[string]string{}, Unset: append([]string{}, s.Best.Unset...), Stack: append([]string{}, s.Stack...), Shares: v.shares(), Notes: []string{}}
	best.AccuracyChecked = plan.ChecksAnswers() && !slices.ContainsFunc(s.Verdicts, func(f evidence.Fact[events.VerdictReached]) bool {
		return f.Data.KeptUnchecked()
	})
	ran := v.bestStart()
	if ran == nil {
		return best, nil
	}
	own, err := recipe.Deploy(plan.Server, plan.Server.Baseline, recipe.Address{})
	if err != nil {
		return best, err
	}
	tuned, err := recipe.Deploy(plan.Server, s.Best, to)
	if err != nil {
		return best, err
	}
	at := recipe.Portable(ran.Container)
	if c := tuned.Launch.Container; c != nil {
		at.Image, c.Image = cmp.Or(image, at.Image), cmp.Or(image, c.Image)
	}
	words, env, err := tuned.Command(plan.Server, at)
	if err != nil {
		return best, err
	}
	best.Argv, best.Env, best.Diff = words, env, recipe.Diff(plan.Server, own.Launch, tuned.Launch)
	best.Notes = append(best.Notes, tuned.Notes...)
	for _, note := range plan.Notes {
		// Under version 1 of the rules, deny_args took flags out of the baseline too, and their values were not recorded.
		if stripped := strippedFromBaseline.FindStringSubmatch(note); stripped != nil {
			best.Diff = append(best.Diff, recipe.Change{Name: stripped[1], Before: &stripped[1]})
		}
	}
	line := recipe.Shell(best.Argv, best.Env, best.Unset)
	if plan.Dir != "" && recipe.MayReadFolder(plan, s.Best) {
		best.Dir, line = &plan.Dir, recipe.Shell([]string{"cd", plan.Dir}, nil, nil)+" && "+line
	}
	best.Recipe = &line
	return best, nil
}

// SizedRecipe is a recipe with the deployment that serves the target rate.
type SizedRecipe struct {
	Best
	// GPUsPerReplica and Replicas are those of the session's capacity. They are null unless it has one for this launch.
	GPUsPerReplica *int `json:"gpus_per_replica"`
	Replicas       *int `json:"replicas"`
}

// Sized adds the session's deployment to its recipe. In regression mode, the capacity is only that of the baseline.
func (s *Document) Sized(best Best) SizedRecipe {
	if s.Capacity == nil || s.Mode == events.ModeRegression && len(best.Stack) > 0 {
		return SizedRecipe{Best: best}
	}
	return SizedRecipe{best, s.Capacity.GPUsPerReplica, s.Capacity.Replicas}
}

var strippedFromBaseline = regexp.MustCompile(`^baseline: (\S+) was stripped`)

// DiffTitle is the heading above the recipe's changes.
const DiffTitle = "Changes to your line"

// DiffLines writes the changes as a diff does, each line starting with - or +.
func (b Best) DiffLines() (lines []string) {
	for _, c := range b.Diff {
		if c.Before != nil {
			lines = append(lines, "- "+*c.Before)
		}
		if c.After != nil {
			lines = append(lines, "+ "+*c.After)
		}
	}
	return lines
}
