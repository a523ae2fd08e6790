package main

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gainsay/events"
	"gainsay/internal/dev/storetest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/plan"
)

// releasedDir has a folder for each release, with a store and bundles that it wrote, and what it showed of each session.
const releasedDir = "testdata/released"

func releases() []string { return testenv.Must(filepath.Glob(releasedDir + "/*")) }

// findings is the part of a session that no later version may read otherwise. How it is printed is free to change.
type findings struct {
	Session    string  `json:"session"`
	Status     string  `json:"status"`
	StopReason *string `json:"stop_reason"`
	Launches   int     `json:"launches"`
	Baseline   struct {
		Metrics struct {
			OutputThroughput *float64 `json:"output_throughput"`
		} `json:"metrics"`
		Accuracy struct {
			Score *float64 `json:"score"`
		} `json:"accuracy"`
	} `json:"baseline"`
	Verdicts []gainFound `json:"verdicts"`
	Best     struct {
		Argv  []string `json:"argv"`
		Stack []string `json:"stack"`
	} `json:"best"`
	Validation gainFound `json:"validation"`
	Sweep      struct {
		BestConc *int `json:"best_conc"`
	} `json:"sweep"`
}

type gainFound struct {
	ID       *string   `json:"id"`
	Outcome  string    `json:"outcome,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	Gain     *float64  `json:"gain_pct"`
	Interval []float64 `json:"gain_interval_pct"`
}

func (u *user) findings(args ...string) findings {
	u.Helper()
	found := printedAs[findings](u, "session", 0, args...)
	if found.Status == "interrupted" || found.Status == "waiting" {
		found.Status = "running" // as the releases called every session that had not ended
	}
	return found
}

var sameFigures = cmpopts.EquateApprox(1e-9, 0)

func (u *user) wantFindings(want findings, args ...string) {
	u.Helper()
	if diff := cmp.Diff(want, u.findings(args...), sameFigures); diff != "" {
		u.Errorf("%q reads otherwise than in the release:\n%s", args, diff)
	}
}

func TestCompatibility(t *testing.T) {
	t.Parallel()
	if *freeze != "" {
		freezeRelease(t, *freeze)
	}
	if len(releases()) == 0 {
		t.Fatal("no release has a record")
	}
	for _, dir := range releases() {
		r := release{dir: testenv.Must(filepath.Abs(dir))}
		testenv.Check(t, json.Unmarshal(testenv.Must(os.ReadFile(filepath.Join(dir, "findings.json"))), &r.known))
		for name, check := range map[string]func(*user){"store": r.opens, "bundles": r.imports, "resume": r.resumes} {
			t.Run(filepath.Base(dir)+"/"+name, func(t *testing.T) {
				t.Parallel()
				check(newUser(t))
			})
		}
	}
}

// release is what one release wrote, with the findings of each session by name.
type release struct {
	dir   string
	known map[string]findings
}

func (r release) unpackStore(u *user) {
	u.wait(u.spawn("tar", "-xzof", filepath.Join(r.dir, "store.tar.gz")), 0)
}

// verifies checks that a session or a bundle verifies, with every measured verdict computed again.
func (r release) verifies(u *user, name, source string) {
	u.Helper()
	if got, want := u.verified(0, source).Verdicts, len(r.known[name].Verdicts); got != want && name != "imported" {
		u.Errorf("verify %s computed %d verdicts again, want %d", source, got, want)
	}
}

func (r release) opens(u *user) {
	r.unpackStore(u)
	for name, want := range r.known {
		u.wantFindings(want, "show", name)
		r.verifies(u, name, name)
		if diff := cmp.Diff(want, printedAs[findings](u, "replay", 0, "replay", name), sameFigures); diff != "" {
			u.Errorf("the replay of %s differs from the release's:\n%s", name, diff)
		}
		u.run(0, "report", name, "-o", name+".html")
		u.run(0, "export", name, "--format", "bundle", "-o", name+".tar")
		r.verifies(u, name, name+".tar")
	}
	for _, name := range []string{"interrupted", "waiting"} { // The runs of both were stopped.
		testenv.Equal(u.T, "the status", u.session(0, "show", name).Status, "interrupted")
	}
	u.wantFindings(r.known["finished"], "resume", "finished")
	u.run(0, "export", "finished", "--format", "breakdown", "-o", "breakdown.json")
	u.wantText("a verdict's sentence", u.run(0, "trace", "greedy").stdout.String(), "out of memory")
	u.wantVerdicts(u.session(0, "replay", "finished", "--set", "min_gain_pct=900"), "fast REVERT gain_below_threshold", "greedy FAILED")
}

func (r release) imports(u *user) {
	for name, want := range r.known {
		bundle := filepath.Join(r.dir, name+".tar.gz")
		if _, err := os.Stat(bundle); err == nil || name == "finished" {
			r.verifies(u, name, bundle)
			u.wantFindings(want, "import", bundle)
		}
	}
}

func (r release) resumes(u *user) {
	r.unpackStore(u)
	resumed := u.session(0, "resume", "waiting")
	if resumed.Launches == 0 || resumed.Baseline.Accuracy.Score == nil {
		u.Errorf("the resume made %d launches and scored %v, want a measured baseline", resumed.Launches, resumed.Baseline.Accuracy.Score)
	}
	for _, v := range resumed.Verdicts {
		if *v.Rules != events.RulesVersion {
			u.Errorf("%s was judged by version %d of the rules, want today's", v.Variant, *v.Rules)
		}
	}
	// A session is tied to the hardware of its first launch, so one that had begun to measure goes on only on a like machine.
	before := r.known["interrupted"]
	if there := u.hardware("interrupted"); there != u.hardware("waiting") {
		u.wantText("a resume on other hardware", u.run(2, "resume", "interrupted").stderr.String(), there)
	} else if after := u.findings("resume", "interrupted"); after.Validation.Gain == nil {
		u.Error("the resume did not validate the release's KEEP")
	} else if diff := cmp.Diff(before.Verdicts, after.Verdicts); diff != "" {
		u.Errorf("the resume changed the release's verdicts:\n%s", diff)
	}
	u.verified(0, "waiting")
	u.verified(0, "interrupted")
}

func (u *user) hardware(session string) string {
	u.Helper()
	for line := range bytes.Lines(u.run(0, "events", session).stdout.Bytes()) {
		if pinned, ok := testenv.Must(events.Decode(line)).Data.(*events.HardwarePinned); ok {
			return pinned.Hardware
		}
	}
	u.Fatalf("the session %s is tied to no hardware", session)
	return ""
}

func TestWhatALaterVersionWroteIsRefusedWithAdvice(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	s := storetest.OpenDir(t, u.path(".gainsay"))
	resolved := testenv.Must(plan.Parse(t.Context(), []byte(frozenPlan), "plan.yaml", u.dir, plan.Options{}))
	started := &events.SessionStarted{Plan: resolved.Plan, Rules: events.RulesVersion + 1}
	testenv.Must(s.Log().Append(t.Context(), events.Control("later"), nil, events.Draft{Data: started}))
	testenv.Check(t, s.Close())
	u.wantText("later rules", u.run(2, "resume").stderr.String(), "decision rules", "Upgrade gainsay")
	u.wantText("later rules", u.run(1, "verify").stdout.String(), "decision rules", "upgrade")

	u.write(".gainsay/gainsay.format", "2\n")
	u.wantText("a later store", u.run(2, "sessions").stderr.String(), "has format 2", "Upgrade gainsay")

	var later bytes.Buffer
	w := tar.NewWriter(&later)
	testenv.Check(t, w.WriteHeader(&tar.Header{Name: "format", Size: 2}))
	testenv.Must(w.Write([]byte("2\n")))
	testenv.Check(t, w.Close())
	u.write("later.tar", later.String())
	u.wantText("a later bundle", u.run(1, "verify", "later.tar").stdout.String(), "has format 2", "upgrade gainsay")
	u.wantText("a later bundle", u.run(2, "import", "later.tar", "--store", "another").stderr.String(), "has format 2", "upgrade gainsay")
}
