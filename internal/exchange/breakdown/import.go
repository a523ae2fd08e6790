package breakdown

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/ptr"
	"gainsay/internal/exchange"
	"gainsay/internal/load/outside"
)

// maxVerdicts keeps an import within one event. A KEEP is never left out.
const maxVerdicts = 600

// Claims reports whether s is a breakdown or a state.json, or a folder that holds one.
func Claims(s *exchange.Source) bool {
	breakdown, state := find(s)
	return breakdown != nil || state != nil
}

func find(s *exchange.Source) (breakdown, state *exchange.Source) {
	files := []*exchange.Source{s}
	if s.IsDir {
		files = slices.DeleteFunc(s.Files(".json"), func(f *exchange.Source) bool {
			return !slices.Contains([]string{"session_breakdown.json", "state.json"}, strings.TrimSuffix(f.Name(), ".gz"))
		})
	}
	for _, f := range files {
		switch {
		case strings.HasPrefix(version(f), versionPrefix), s.IsDir && strings.HasPrefix(f.Name(), "session_breakdown"):
			breakdown = f
		case f.HasKeys("session_id", "baseline_tput"), f.HasKeys("session_id", "optimization_stack"):
			state = f
		}
	}
	return breakdown, state
}

func version(s *exchange.Source) string {
	var head struct {
		Version string `json:"schema_version"`
	}
	if s.HasKeys("schema_version") {
		_ = s.Decode(&head) // in state.json it is a number, which leaves this empty
	}
	return head.Version
}

// Read imports a source that [Claims] accepts. If a folder has both files, state.json is used only to learn the kind
// of benchmark.
func Read(_ context.Context, s *exchange.Source, _ exchange.Options) (*exchange.Import, error) {
	breakdown, state := find(s)
	im := importer{&exchange.Import{}}
	im.Source.Files = exchange.Cite(breakdown, state)
	var err error
	switch {
	case breakdown != nil:
		err = im.readBreakdown(breakdown, state)
	case state != nil:
		err = im.readState(state)
	default:
		err = cmp.Or(s.Malformed(), badinput.Errorf("name a session_breakdown.json or a state.json", "%s is none of Hyperloom's files", s.Path))
	}
	if err != nil {
		return nil, err
	}
	im.finish()
	return im.Import, nil
}

type importer struct{ *exchange.Import }

func (im importer) readBreakdown(s, beside *exchange.Source) error {
	if err := s.Malformed(); err != nil {
		return err
	}
	major, _, _ := strings.Cut(strings.TrimPrefix(version(s), versionPrefix), ".")
	var id string
	var err error
	switch n, _ := strconv.Atoi(major); {
	case n == 6:
		id, err = im.readDocument(s)
	case n >= 1 && n < 6:
		id, err = im.readFlat(s)
	default:
		return badinput.Errorf("versions 1 to 6 can be read; a later gainsay may know this one", "%s has the schema_version %q", s.Path, version(s))
	}
	var st state
	if err == nil && im.Grading.BenchmarkMode == nil && beside != nil && beside.Decode(&st) == nil && st.SessionID == id {
		im.Grading.BenchmarkMode = recorded(st.BenchmarkMode)
	}
	return err
}

func (im importer) readSetting(id string, s setting, args string) {
	im.Name = id
	im.Argv = split(args)
	im.Runtime = recorded(s.FrameworkName + " " + s.FrameworkVersion)
	if name := cmp.Or(s.ModelName, s.ModelPath); name != "" {
		im.Model = &events.Model{Name: name, Path: recorded(s.ModelPath)}
	}
	im.Workload = &events.ImportedWorkload{
		InputTokens: positive(s.ISL), OutputTokens: positive(s.OSL), Concurrency: positive(s.Conc),
		Precision: recorded(s.Precision), GPU: recorded(s.GPUType), TensorParallel: positive(s.TP),
	}
}

// readBest takes the whole command where the source has it, and otherwise the baseline's arguments with the change.
func (im importer) readBest(whole string, env envs, c change) {
	im.Best = &events.Launch{Argv: split(whole), Env: conceal(env)}
	if whole == "" {
		im.Best.Argv = slices.Concat(im.Argv, split(c.ExtraServerArgs))
	}
	maps.Copy(im.Best.Env, conceal(c.ExtraEnvs))
}

func (im importer) readBaseline(b baseline) {
	if im.Metrics = b.metrics(); im.Metrics == nil {
		im.Metrics = new(outside.Invalid(outside.NoOutput, "the source has no baseline throughput above zero"))
	}
	if score := positive(b.Accuracy); score != nil {
		im.Notef("The source gives the baseline an accuracy of %g, without its items.", *score)
	}
}

// metrics is nil without a throughput. Older files write 0 for what was not measured.
func (m measurement) metrics() *events.Metrics {
	throughput := positive(cmp.Or(m.OutputThroughput, m.Throughput))
	switch {
	case throughput == nil:
		return nil
	case m.SubmissionValid != nil && !*m.SubmissionValid:
		return new(outside.Invalid(outside.SubmissionInvalid, "the source says that its submission is not valid"))
	}
	return &events.Metrics{
		Valid: true, InvalidReasons: []string{}, Problems: []string{}, OutputThroughput: throughput,
		TTFTMeanMS: positive(m.TTFTMeanMS), E2ELMeanMS: positive(m.E2ELMeanMS), E2ENormIntvtyP90: positive(m.Perf.Interactivity),
		TotalThroughput: positive(m.Perf.TotalThroughput), InputThroughput: positive(m.Perf.InputThroughput), TPOTP90MS: positive(m.Perf.TPOTP90MS),
	}
}

// readPath reads the stack from entries of the form action:variant.
func (im importer) readPath(path []string) {
	for _, step := range path {
		if action, variant, _ := strings.Cut(step, ":"); action != "baseline" {
			im.Stack = append(im.Stack, cmp.Or(variant, action))
		}
	}
}

// readEnd takes the source's status, or else works it out from its stop reason as upstream does.
func (im importer) readEnd(status, reason string) {
	completed := []string{"target_reached", "global_converged", "time_exhausted", "max_ticks", "sweep_done", "conc_sweep_done", "robustness_escalated"}
	im.StopReason = prose(reason)
	switch {
	case status == "completed" || status == "succeeded" || status == "" && slices.Contains(completed, reason):
		im.Status = events.StatusCompleted
	case status == "aborted" || status == "" && slices.Contains([]string{"", "signal", "user_stop_requested"}, reason):
		im.Status = events.StatusAborted
	default:
		im.Status = events.StatusFailed
	}
}

// addVerdict records one of the source's verdicts. The source's reason goes into the detail, since Gainsay's reason
// codes describe only its own rules.
func (im importer) addVerdict(name, outcome, reason string, c change, gainPct *float64) *events.VerdictReached {
	v := events.VerdictReached{Variant: name, Outcome: events.Outcome(strings.ToUpper(outcome)), Reason: events.Reported, Notes: []string{}}
	switch v.Outcome {
	case events.Keep, events.Revert, events.Recorded, events.Failed, events.Skipped:
	case "SKIPPED_DEDUP":
		v.Outcome, v.Reason = events.Skipped, events.Duplicate
	case "KEEP_UNSTABLE":
		v.Outcome, reason = events.Revert, cmp.Or(reason, outcome)
	default:
		v.Outcome, reason = events.Failed, cmp.Or(reason, outcome)
	}
	v.GainPct, v.Detail = gainPct, prose(reason)
	if c.ExtraServerArgs != "" {
		v.Notes = append(v.Notes, "extra arguments: "+prose(c.ExtraServerArgs))
	}
	im.Verdicts = append(im.Verdicts, v)
	return &im.Verdicts[len(im.Verdicts)-1]
}

// kept returns the KEEP of that name, which it adds if the source listed it only in its stack.
func (im importer) kept(name string, c change, gainPct *float64) *events.VerdictReached {
	if at := slices.IndexFunc(im.Verdicts, func(v events.VerdictReached) bool { return v.Variant == name && v.Outcome == events.Keep }); at >= 0 {
		return &im.Verdicts[at]
	}
	return im.addVerdict(name, string(events.Keep), "", c, gainPct)
}

func (im importer) finish() {
	if ptr.Value(im.Grading.BenchmarkMode) == agentx {
		im.Workload.InputTokens, im.Workload.OutputTokens = nil, nil // upstream writes placeholders here for a replayed trace
	}
	if im.Grading.Objective == nil {
		im.Notef("The source does not say what it was graded on, so its gains cannot be compared with any other.")
	}
	if im.Status == events.StatusCompleted && !im.Metrics.Valid {
		im.Status = events.StatusFailed
	}
	all, seen := len(im.Verdicts), 0
	im.Verdicts = slices.DeleteFunc(im.Verdicts, func(v events.VerdictReached) bool {
		seen++
		return seen > maxVerdicts && v.Outcome != events.Keep
	})
	if left := all - len(im.Verdicts); left > 0 {
		im.Notef("%d of the source's %d variants are left out; none of them was kept.", left, all)
	}
}

func positive[T int | float64](v *T) *T {
	if v == nil || *v <= 0 {
		return nil
	}
	return v
}
