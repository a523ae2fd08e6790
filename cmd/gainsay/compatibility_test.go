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
	"gainsay/internal/verdict/stats"
)

// releasedDir has a folder for each release, with a store and a bundle that it wrote.
const releasedDir = "testdata/released"

// frozenNames are the sessions in each of those stores.
var frozenNames = []string{"finished", "imported", "interrupted", "waiting"}

func releases() []string { return testenv.Must(filepath.Glob(releasedDir + "/v*")) }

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
	return printedAs[findings](u, "session", 0, args...)
}

func (u *user) wantFindings(want findings, args ...string) {
	u.Helper()
	if diff := cmp.Diff(want, u.findings(args...), cmpopts.EquateApprox(1e-9, 0)); diff != "" {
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
		t.Run(filepath.Base(dir), func(t *testing.T) { opensVerifiesAndResumes(newUser(t), testenv.Must(filepath.Abs(dir))) })
	}
}

func opensVerifiesAndResumes(u *user, dir string) {
	var known map[string]findings
	testenv.Check(u.T, json.Unmarshal(testenv.Must(os.ReadFile(filepath.Join(dir, "findings.json"))), &known))
	u.wait(u.spawn("tar", "-xzof", filepath.Join(dir, "store.tar.gz")), 0)
	for _, name := range frozenNames {
		u.wantFindings(known[name], "show", name)
		u.verified(0, name)
	}
	u.wantFindings(known["finished"], "resume", "finished")

	// A session is tied to the hardware of its first launch, so only one that had none goes on everywhere.
	if s := u.session(0, "resume", "waiting"); s.Launches == 0 || s.Baseline.Accuracy.Score == nil {
		u.Errorf("the resume measured nothing: %+v", s)
	}
	here := u.hardware("waiting")
	if there := u.hardware("interrupted"); here != there {
		u.wantText("a resume on other hardware", u.run(2, "resume", "interrupted").stderr.String(), there)
	} else if f := u.findings("resume", "interrupted"); f.Launches <= known["interrupted"].Launches || f.Validation.Gain == nil ||
		!cmp.Equal(f.Verdicts, known["interrupted"].Verdicts) {
		u.Errorf("the resume did not validate the release's verdict: %+v", f)
	}
	u.verified(0, "waiting")
	u.verified(0, "interrupted")

	bundle := filepath.Join(dir, "bundle.tar.gz")
	if report := u.verified(0, bundle); report.Verdicts != len(known["finished"].Verdicts) || report.Grades == 0 {
		u.Errorf("%+v", report)
	}
	u.wantFindings(known["finished"], "import", bundle, "--store", "another")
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
	started := &events.SessionStarted{Plan: resolved.Plan, Rules: stats.Version + 1}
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
