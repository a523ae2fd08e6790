package breakdown

import (
	"cmp"
	"maps"
	"slices"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/exchange"
)

// tested is a variant that a search tried, or a step of a stack.
type tested struct {
	change
	Name     string   `json:"name"`
	Variant  string   `json:"variant_name"`
	Action   string   `json:"action"`
	Outcome  string   `json:"outcome"`
	Reason   string   `json:"reason"`
	GainPct  *float64 `json:"gain_pct"`
	LocalPct *float64 `json:"local_gain_pct"`
	Time     string   `json:"ts"`
}

func (t tested) name() string { return cmp.Or(t.Variant, t.Name, t.Action) }

type search struct {
	Accepted []tested `json:"accepted"`
	Rejected []tested `json:"rejected"`
}

// flat is a breakdown before version 6, which does not record its objective.
type flat struct {
	Session struct {
		sessionInfo
		StopReason string `json:"stop_reason"`
	} `json:"session"`
	Workload struct {
		setting
		Framework string `json:"framework"`
	} `json:"workload"`
	Baseline      baseline `json:"baseline"`
	Final         final    `json:"final"`
	Optimizations struct {
		Entries []tested `json:"entries"`
	} `json:"optimizations"`
	ParamSearch   searches      `json:"param_search"`
	ExploreSearch searches      `json:"explore_search"`
	Sweep         reportedSweep `json:"conc_sweep_summary"`
}

type searches struct {
	Explore  search `json:"explore"`
	Params   search `json:"params"`
	Backends search `json:"backends"`
}

func (im importer) readFlat(s *exchange.Source) (string, error) {
	var f flat
	if err := s.Decode(&f); err != nil {
		return "", err
	}
	f.Workload.FrameworkName = cmp.Or(f.Workload.FrameworkName, f.Workload.Framework)
	im.Source.RecordedAt = recorded(cmp.Or(f.Session.Start, f.Session.CreatedAt))
	im.Host = recorded(f.Session.Host)
	im.readSetting(f.Session.ID, f.Workload.setting, "")
	im.readEnd("", f.Session.StopReason)
	im.readBaseline(f.Baseline)
	im.readPath(f.Final.ActionPath)
	im.readBest(f.Final.Invocation.FrameworkArgs, nil, f.Final.change)
	f.Final.OldGainPct = unlessZero(f.Final.OldGainPct)
	im.readValidation(&outcome{Final: f.Final})
	// The two keys hold the same list, so only the first that has entries is read.
	for _, all := range []searches{f.ExploreSearch, f.ParamSearch} {
		if len(im.Verdicts) == 0 {
			im.readSearch(all.Explore)
			im.readSearch(all.Params)
			im.readSearch(all.Backends)
		}
	}
	for _, t := range f.Optimizations.Entries {
		im.kept(t.name(), t.change, t.LocalPct)
	}
	im.Sweep = f.Sweep.read()
	return f.Session.ID, nil
}

func (im importer) readSearch(s search) {
	for _, t := range s.Accepted {
		im.kept(t.name(), t.change, t.GainPct)
	}
	for _, t := range s.Rejected {
		im.addVerdict(t.name(), cmp.Or(t.Outcome, string(events.Revert)), t.Reason, t.change, t.GainPct)
	}
}

// unlessZero is for the files in which 0 stands for a gain that was never validated.
func unlessZero(v *float64) *float64 {
	if ptr.Value(v) == 0 {
		return nil
	}
	return v
}

// state is state.json, in which 0 and "" mean unset.
type state struct {
	setting
	SessionID     string `json:"session_id"`
	Framework     string `json:"framework"`
	ServerArgs    string `json:"operator_server_args"`
	Env           envs   `json:"operator_extra_env"`
	BenchmarkMode string `json:"benchmark_mode"`
	Grading       struct {
		Objective string   `json:"objective"`
		NoisePct  *float64 `json:"noise_pct"`
	} `json:"grading"`
	BaselineTput     *float64 `json:"baseline_tput"`
	BaselineAccuracy *float64 `json:"baseline_accuracy"`
	BaselinePerf     perf     `json:"baseline_perf"`
	Best             struct {
		change
		perf
		Tput       *float64 `json:"tput"`
		TTFTMeanMS *float64 `json:"ttft_mean_ms"`
		E2ELMeanMS *float64 `json:"e2el_mean_ms"`
	} `json:"current_best"`
	Stack        []tested `json:"optimization_stack"`
	GainPct      *float64 `json:"cumulative_gain_validated"`
	ValidatedLen int      `json:"cumulative_gain_validated_stack_len"`
	Search       struct {
		search
		Tested map[string]tested `json:"tested"`
	} `json:"explore_search"`
	Sweep      reportedSweep `json:"last_conc_sweep"`
	Start      string        `json:"start_ts"`
	StopReason string        `json:"stop_reason"`
}

func (im importer) readState(s *exchange.Source) error {
	var st state
	if err := s.Decode(&st); err != nil {
		return err
	}
	st.FrameworkName = st.Framework
	im.Source.Kind, im.Source.RecordedAt = "hyperloom-state", recorded(st.Start)
	im.readSetting(st.SessionID, st.setting, st.ServerArgs)
	im.Grading = events.ImportedGrading{BenchmarkMode: recorded(st.BenchmarkMode), Objective: recorded(st.Grading.Objective), NoisePct: st.Grading.NoisePct}
	if im.Grading.Objective != nil {
		im.Grading.GuardEnabled = new(st.Grading.Objective == interactivity)
	}
	im.readEnd("", st.StopReason)
	im.readBaseline(baseline{measurement{Throughput: st.BaselineTput, Perf: st.BaselinePerf}, st.BaselineAccuracy})
	im.readBest("", st.Env, st.Best.change)
	best := measurement{Throughput: st.Best.Tput, TTFTMeanMS: st.Best.TTFTMeanMS, E2ELMeanMS: st.Best.E2ELMeanMS, Perf: st.Best.perf}
	im.readValidation(&outcome{Final: final{measurement: best, GainPct: unlessZero(st.GainPct)}})
	if im.Validation.GainPct != nil && st.ValidatedLen > 0 && st.ValidatedLen < len(st.Stack) {
		im.Validation.Notes = append(im.Validation.Notes, "The stack changed after its last validation.")
	}
	reasons := map[string]string{}
	for _, t := range st.Search.Rejected {
		reasons[t.name()] = t.Reason
	}
	for _, t := range slices.SortedFunc(maps.Values(st.Search.Tested), func(a, b tested) int { return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Name, b.Name)) }) {
		im.addVerdict(t.name(), t.Outcome, cmp.Or(t.Reason, reasons[t.name()]), t.change, t.GainPct)
	}
	if len(im.Verdicts) == 0 {
		im.readSearch(st.Search.search)
	}
	for _, t := range st.Stack {
		im.Stack = append(im.Stack, im.kept(t.name(), t.change, nil).Variant)
	}
	im.Sweep = st.Sweep.read()
	return nil
}
