package main

import (
	"testing"

	"gainsay/events"
	"gainsay/internal/base/ptr"
)

func TestAScreenThatCannotWinIsCutOff(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	// The baseline's load takes 0.9 s. The variant's would take 11 s, and may take about 6.
	u.simPlan(`--effect 'crawl:speed=0.08'`, "accuracy: off\nvariants: [{name: crawl, extra_args: --crawl}]")
	u.editPlan("requests: 4, warmup", "requests: 20, warmup")
	s := u.session(0, "run", "plan.yaml")
	u.wantVerdicts(s, "crawl REVERT")
	u.verified(0)
	all := u.events()
	requests, loads := payloads[events.TrialRequested](all), payloads[events.LoadMeasured](all)
	if limit := ptr.Value(requests[len(requests)-1].Trials[0].Loads[0].CutOffAfter); limit == 0 || limit.Seconds() > 11 {
		t.Skip("this machine's launches vary so much that the gate wanted the whole screen")
	}
	u.wantVerdicts(s, "crawl REVERT regressed")
	u.wantText("the verdict", s.Verdicts[0].Detail, "cut off after", "worse than the anchor")
	if last := loads[len(loads)-1].Metrics; s.Verdicts[0].GainPct != nil || last.OutputThroughput != nil {
		t.Errorf("a screen that was cut off has a gain or a throughput: %+v", last)
	}
	u.wantText("the replay", u.run(0, "replay", "--set", "objective=ttft_p50_ms").stdout.String(), "its own was cut off")
}
