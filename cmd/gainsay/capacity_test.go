package main

import (
	"math"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/audit/replay"
	"gainsay/internal/base/ptr"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/session/forecast"
	"gainsay/internal/session/summary"
	"gainsay/internal/sim"
)

// searched runs a command that searches for a capacity. It runs it again if this machine was too busy to send the loads on time.
func (u *user) searched(args ...string) (*summary.Document, int) {
	for tries := 4; ; tries-- {
		p := u.start(append(args, "--json")...)
		<-p.done
		s := u.printed(p)
		problem := ptr.Value(s.Capacity.Problem)
		if tries == 1 || problem != events.CapacityClientBound && problem != events.CapacityOutOfTime {
			return s, p.ProcessState.ExitCode()
		}
		u.Logf("this machine is too busy: %s", problem)
	}
}

func TestCapacityOfARunningServerSizesAndPricesItsDeployment(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	// Eight slots that are each busy for a quarter of a second serve 32 requests a second.
	var config sim.Config
	config.TTFT, config.Gap, config.Slots = 100*time.Millisecond, 50*time.Millisecond, 8
	server := httptest.NewServer(sim.New(config))
	defer server.Close()
	s, status := u.searched("capacity", "--url", server.URL, "--limits", "{ttft_p50_ms: 1500}", "--input-tokens", "16", "--output-tokens", "4",
		"--gpus", "2", "--gpu-hour-usd", "3.6", "--target-rate", "100", "--budget", "30s", "--seed", "1")
	c := s.Capacity
	if status != 0 || c.Rate == nil || *c.Rate < 16 || *c.Rate > 48 || s.Launches != 1 || len(c.Curve) < 2 {
		t.Fatalf("status %d after %d launches, with the capacity %+v", status, s.Launches, c)
	}
	replicasFor := func(target float64) int { return int(math.Ceil(target / c.RateInterval[0])) }
	testenv.Equal(t, "GPUs a replica, replicas and GPUs", [3]int{*c.GPUsPerReplica, *c.Replicas, *c.GPUs}, [3]int{2, replicasFor(100), 2 * replicasFor(100)})
	testenv.Equal(t, "the limit", *c.LimitedBy, "ttft_p50_ms")
	// Two GPUs cost 0.2 cents a second, and a reply has four tokens.
	if want := 0.002 / (4 * *c.Rate) * 1e6; math.Abs(*c.USDPerMillionOutputTokens/want-1) > 1e-9 {
		t.Errorf("a million tokens cost $%g, want $%g", *c.USDPerMillionOutputTokens, want)
	}
	u.wantText("the summary", u.run(0, "show").stdout.String(), "One replica (2 GPUs) serves", "allows for the low end of its 95% interval", "This covers one launch.", "this server")
	u.verified(0)
	u.run(0, "report", "-o", "-")

	again := printedAs[replay.Result](u, "replay", 0, "replay", "--set", "target_rate=1000", "--set", "cost.gpu_hour_usd=7.2").Capacity
	testenv.Equal(t, "replicas for ten times the rate", *again.Replicas, replicasFor(1000))
	testenv.Equal(t, "tokens at twice the price", *again.USDPerMillionOutputTokens, 2**c.USDPerMillionOutputTokens)
	// No request gets its first token in under 100 ms.
	if tight := printedAs[replay.Result](u, "replay", 0, "replay", "--set", "limits.ttft_p50_ms=10").Capacity; tight.Rate != nil || tight.Replicas != nil {
		t.Errorf("under a limit that no load met, the capacity is %+v", tight)
	}
	u.run(2, "replay", "--set", "limits.ttft_p50_ms=null")
}

func TestAPlanFromInitSaysThatItsLineMeetsTheLimitsAtNoRate(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.run(0, "init", "--limits", `{"ttft_p50_ms": 5}`, "--target-rate", "100", "--gpu-hour-usd", "2.5", "--input-tokens", "16", "--output-tokens", "2", "--budget", "90s",
		"--", "gainsay", "simulate", "--port", "{port}", "--ttft", "60ms", "--slots", "4")
	preview := printedAs[forecast.Preview](u, "check", 0, "check")
	if q := preview.Sizing; q.DescribeLimits() != "ttft_p50_ms 5" || *q.GPUHourUSD != 2.5 || *q.TargetRate != 100 {
		t.Errorf("the plan asks for %+v", q)
	}
	if preview.Fidelity != nil {
		t.Error("a plan with nothing to compare would spend its budget on the fidelity check")
	}

	s, status := u.searched("run")
	if c := s.Capacity; status != 1 || ptr.Value(c.Problem) != events.CapacityNoRate || c.Rate != nil || c.Replicas != nil || c.USDPerMillionOutputTokens != nil {
		t.Errorf("status %d, with the capacity %+v", status, c)
	}
	u.wantText("the summary", u.run(0, "show").stdout.String(), "No rate meets the limit ttft_p50_ms 5")
	u.verified(0)
}

func TestCheckMissesNoGPUsForAServerThatRunsWithout(t *testing.T) {
	t.Parallel()
	u := laptop(t)
	u.write("my-server", "#!/bin/sh\n")
	u.write("plan.yaml", "server: {command: './my-server --port {port} --tp 2'}")
	preview, text := u.checked()
	testenv.Equal(t, "what is missing", strings.Join(preview.Missing, "; "), "")
	u.wantText("check", text, "count as 2 GPUs")
}

func TestCapacityNamesTheFlagThatIsWrongAndStoresNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	server := httptest.NewServer(sim.New(sim.Config{}))
	defer server.Close()
	for want, args := range map[string][]string{
		"--url and --limits are required": {},
		"Did you mean ttft_p99_ms?":       {"--limits", "{ttft_p99: 800}"},
		"as in ttft_p99_ms":               {"--limits", "{ttft_p95_ms: 800}"},
		"--limits '{ttft_p99_ms: 800,":    {"--limits", "ttft_p99_ms=800"},
		"--gpus: must be a whole number":  {"--limits", "{ttft_p99_ms: 800}", "--gpus", "0"},
		"--prompts: ":                     {"--limits", "{ttft_p99_ms: 800}", "--prompts", "missing.jsonl"},
		"--prompts takes the place":       {"--limits", "{ttft_p99_ms: 800}", "--prompts", "a", "--data", "b"},
		"--rate: the search":              {"--limits", "{ttft_p99_ms: 800}", "--rate", "5"},
	} {
		u.wantText("the error", u.run(2, append([]string{"capacity", "--url", server.URL}, args...)...).stderr.String(), want)
	}
	u.wantText("the error", u.run(2, "init", "--target-rate", "100", "--", "vllm", "serve", "m").stderr.String(), "--limits")
	u.wantNoStore()
}
