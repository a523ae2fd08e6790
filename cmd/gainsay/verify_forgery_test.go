package main

import (
	"archive/tar"
	"bytes"
	"context"
	"flag"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/events/checkpoint"
	"gainsay/internal/audit"
	"gainsay/internal/audit/verify"
	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/exchange/bundle"
)

var tamperRounds = flag.Int("tamper", 6, "try each way of tampering with a bundle in this many `places`")

// entry is a file in a bundle.
type entry struct {
	name string
	data []byte
}

func (u *user) entries(name string) (all []entry) {
	u.Helper()
	r := tar.NewReader(strings.NewReader(u.read(name)))
	for h, err := r.Next(); err == nil; h, err = r.Next() {
		if h.Typeflag == tar.TypeReg {
			all = append(all, entry{h.Name, testenv.Must(io.ReadAll(r))})
		}
	}
	return all
}

func packed(t *testing.T, all []entry) []byte {
	t.Helper()
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, e := range all {
		testenv.Check(t, w.WriteHeader(&tar.Header{Name: e.name, Size: int64(len(e.data))}))
		testenv.Must(w.Write(e.data))
	}
	testenv.Check(t, w.Close())
	return out.Bytes()
}

// problemsOf verifies the bytes of a bundle in this process.
func problemsOf(t *testing.T, data []byte, options verify.Options) []string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "bundle.tar")
	testenv.Check(t, os.WriteFile(path, data, 0o600))
	defer os.Remove(path)
	b, err := bundle.Open(path)
	if badinput.Is(err) {
		return []string{err.Error()}
	}
	testenv.Check(t, err)
	defer b.Close()
	report, err := b.Verify(t.Context(), options)
	testenv.Check(t, err)
	if report.OK != (len(report.Problems) == 0) {
		t.Fatalf("%+v", report)
	}
	return report.Problems
}

func (a *audited) resistsTampering() {
	const seed = 8
	rounds := *tamperRounds
	random := rand.New(rand.NewPCG(seed, 0))
	whole := a.entries("whole.tar")
	lines := slices.Collect(bytes.Lines(whole[1].data))
	flipped := func(data []byte) []byte {
		data = bytes.Clone(data)
		data[random.IntN(len(data))] ^= 1 << random.IntN(8)
		return data
	}
	// Each gets a copy of the lines or of the blobs, and a place that is not the last.
	tamperings := map[string]func(parts [][]byte, i int) [][]byte{
		"change":          func(p [][]byte, i int) [][]byte { p[i] = flipped(p[i]); return p },
		"change the last": func(p [][]byte, _ int) [][]byte { p[len(p)-1] = flipped(p[len(p)-1]); return p },
		"shorten":         func(p [][]byte, i int) [][]byte { p[i] = p[i][:random.IntN(len(p[i]))]; return p },
		"drop":            func(p [][]byte, i int) [][]byte { return slices.Delete(p, i, i+1) },
		"repeat":          func(p [][]byte, i int) [][]byte { return slices.Insert(p, i, p[i]) },
		"swap":            func(p [][]byte, i int) [][]byte { p[i], p[i+1] = p[i+1], p[i]; return p },
		"cut off":         func(p [][]byte, i int) [][]byte { return p[:i+1] },
	}
	if problems := problemsOf(a.T, packed(a.T, whole), verify.Options{}); len(problems) > 0 {
		a.Fatalf("packed again, untouched: %q", problems)
	}
	blobs := slices.DeleteFunc(slices.Clone(whole[2:]), func(e entry) bool { return len(e.data) == 0 })
	empty := slices.DeleteFunc(slices.Clone(whole[2:]), func(e entry) bool { return len(e.data) > 0 })
	for round := range rounds {
		for _, how := range []string{"change", "change the last", "shorten", "drop", "repeat", "swap", "cut off"} {
			// The end of the log comes first, since only the checkpoint holds it in place.
			i := len(lines) - 2 - round
			if round > 3 {
				i = random.IntN(len(lines) - 1)
			}
			changed := slices.Clone(whole)
			changed[1].data = bytes.Join(tamperings[how](slices.Clone(lines), i), nil)
			if len(problemsOf(a.T, packed(a.T, changed), verify.Options{})) == 0 {
				a.Errorf("seed %d: %s at event %d verifies", seed, how, i+1)
			}
			if round%4 > 0 {
				continue
			}
			contents := make([][]byte, len(blobs))
			for n, blob := range blobs {
				contents[n] = blob.data
			}
			i, changed = random.IntN(len(blobs)-1), slices.Concat(whole[:2], empty)
			for n, data := range tamperings[how](contents, i) {
				changed = append(changed, entry{blobs[n%len(blobs)].name, data})
			}
			if len(problemsOf(a.T, packed(a.T, changed), verify.Options{})) == 0 {
				a.Errorf("seed %d: %s at blob %d verifies", seed, how, i)
			}
		}
		if data := packed(a.T, whole); len(problemsOf(a.T, data[:random.IntN(len(data))], verify.Options{})) == 0 {
			a.Errorf("seed %d: round %d's truncated file verifies", seed, round)
		}
	}
	// Only the checkpoint's root can show these: no chain or cause covers the last event, or how chains interleave.
	all, last := a.record("whole.tar").events, len(lines)-1
	subtle := [][][]byte{append(slices.Clone(lines[:last]), bytes.Replace(lines[last], []byte(`"time":"2`), []byte(`"time":"1`), 1))}
	for i := 0; i < last && len(subtle) < rounds; i++ {
		if all[i].Chain != all[i+1].Chain && !slices.Contains(all[i+1].Causes, all[i].Ref()) {
			subtle = append(subtle, tamperings["swap"](slices.Clone(lines), i))
		}
	}
	for i, lines := range subtle {
		changed := slices.Clone(whole)
		if changed[1].data = bytes.Join(lines, nil); len(problemsOf(a.T, packed(a.T, changed), verify.Options{})) == 0 {
			a.Errorf("subtle change %d verifies", i)
		}
	}
	stowaway := append(slices.Clone(whole), entry{"blobs/" + strings.Repeat("0", 64), []byte("x")})
	a.wantText("an extra blob", strings.Join(problemsOf(a.T, packed(a.T, stowaway), verify.Options{}), ""), "no event cites")
}

// record is a session whose events are in memory.
type record struct {
	audit.Source
	events []*events.Event
}

func (r *record) Events(_ context.Context, fn func(*events.Event) error) error {
	for _, e := range r.events {
		if err := fn(e); err != nil {
			return err
		}
	}
	return nil
}

func (u *user) record(name string) *record {
	u.Helper()
	b := testenv.Must(bundle.Open(u.path(name)))
	u.Cleanup(func() { _ = b.Close() })
	r := &record{Source: b}
	testenv.Check(u.T, b.Events(u.Context(), func(e *events.Event) error { r.events = append(r.events, e); return nil }))
	return r
}

func newKey(t *testing.T) checkpoint.Signer {
	t.Helper()
	return testenv.Must(checkpoint.FolderKey(t.TempDir()))
}

// edit applies change to an event of that type, and reports whether it is one.
func edit[T any](e *events.Event, change func(*T)) bool {
	data, ok := e.Data.(*T)
	if ok {
		change(data)
	}
	return ok
}

func forging[T any](change func(*T)) func(*events.Event) bool {
	return func(e *events.Event) bool { return edit(e, change) }
}

var hashText = regexp.MustCompile(`[0-9a-f]{64}`)

// forge does all that a forger can: it changes the first event that change takes,
// puts every later hash right, and signs each checkpoint again with a key of its own.
func (r *record) forge(t *testing.T, change func(*events.Event) bool) []byte {
	t.Helper()
	forged, key, renamed, changed := &record{Source: r.Source}, newKey(t), map[string][]byte{}, false
	var tree checkpoint.Tree
	for _, old := range r.events {
		e := testenv.Must(events.Decode(hashText.ReplaceAllFunc(old.Raw, func(hash []byte) []byte {
			if now, ok := renamed[string(hash)]; ok {
				return now
			}
			return hash
		})))
		changed = changed || change(e)
		edit(e, func(c *events.CheckpointSigned) { c.Note = string(testenv.Must(tree.Sign(e.Chain.Session, key))) })
		testenv.Check(t, e.Seal())
		tree.Add(e.Raw)
		renamed[old.Hash], forged.events = []byte(e.Hash), append(forged.events, e)
	}
	if !changed {
		t.Fatal("the session has no event to forge")
	}
	var out bytes.Buffer
	testenv.Check(t, bundle.Write(t.Context(), &out, forged, key, nil))
	return out.Bytes()
}

// wantForgeriesFound takes each forgery by the words that the first problem should hold.
func (u *user) wantForgeriesFound(name string, forgeries map[string]func(*events.Event) bool) {
	u.Helper()
	r := u.record(name)
	for want, change := range forgeries {
		var id string
		problems := problemsOf(u.T, r.forge(u.T, func(e *events.Event) bool { id = e.ID; return change(e) }), verify.Options{})
		if len(problems) == 0 {
			u.Errorf("the forgery verifies, in which %s", want)
			continue
		}
		// Evidence that is changed shows in the event that is worked out from it.
		if want, later := strings.CutPrefix(want, "later: "); later {
			u.wantText("the first problem", problems[0], want)
		} else {
			u.wantText("the first problem", problems[0], want, id)
		}
	}
}

func (a *audited) resistsForgery() {
	requests := payloads[events.TrialRequested](a.record("whole.tar").events)
	firstPair := requests[slices.IndexFunc(requests, func(r *events.TrialRequested) bool { return r.Purpose == events.ForPair })].Attempt
	a.wantForgeriesFound("whole.tar", map[string]func(*events.Event) bool{
		`outcome is "KEEP", and should be "REVERT"`: func(e *events.Event) bool {
			v, ok := e.Data.(*events.VerdictReached)
			return ok && v.Variant == "wrong" && edit(e, func(*events.VerdictReached) { v.Outcome = events.Keep })
		},
		"gain_pct is":                  forging(func(v *events.VerdictReached) { *v.GainPct *= 1 + 1e-7 }),
		"gain_interval_pct[0] is":      forging(func(v *events.ValidationFinished) { v.GainIntervalPct[0]++ }),
		"metrics.output_throughput is": forging(func(l *events.LoadMeasured) { *l.Metrics.OutputThroughput *= 1.01 }),
		`status is "wrong"`:            forging(func(g *events.AnswersGraded) { g.Grades[0].Status = events.Wrong }),
		`argv[`:                        forging(func(s *events.TrialStarted) { s.Argv = append(s.Argv, "--speed", "0.5") }),
		"env.THREADS":                  forging(func(s *events.TrialStarted) { s.Env["THREADS"] = "1" }),
		"recorded twice":               forging(func(r *events.RequestsRecorded) { r.Requests = append(r.Requests, r.Requests[0]) }),
		"no open attempt was claimed":  forging(func(p *events.HardwarePinned) { p.Hardware = "a faster machine" }),
		"does not cite the evidence": func(e *events.Event) bool {
			return edit(e, func(*events.VerdictReached) { e.Causes = e.Causes[:1] })
		},
		"whose evidence was still needed": func(e *events.Event) bool {
			admitted, ok := e.Data.(*events.EvidenceAdmitted)
			if ok = ok && admitted.Attempt == firstPair; ok {
				e.Data = &events.AttemptRevoked{Attempt: firstPair, Reason: events.RevokedAsSuperseded, Head: &admitted.Head}
			}
			return ok
		},
		"later: some of its measurements are missing": func(e *events.Event) bool {
			load, ok := e.Data.(*events.LoadMeasured)
			if ok = ok && load.Trial == 1; ok {
				e.Data = &events.LeaseRenewed{}
			}
			return ok
		},
		"later: from its request records": forging(func(r *events.RequestsRecorded) { r.Requests[0].End *= 2 }),
		"later: were requested":           forging(func(r *events.RequestsRecorded) { r.Requests = r.Requests[1:] }),
		"later: from the answer":          forging(func(answer *events.ItemAnswered) { answer.Tries[len(answer.Tries)-1].Text = new("no idea") }),
		"later: answers are graded":       forging(func(g *events.AnswersGraded) { g.Grades = g.Grades[1:] }),
		"later: event ":                   forging(func(s *events.SessionStarted) { s.Plan.Grading.MinGainPct = 900 }),
	})

	// Rounding is allowed for, so this one follows from its evidence, and only the key gives it away.
	rounded := a.record("whole.tar").forge(a.T, forging(func(v *events.VerdictReached) { *v.GainPct *= 1 + 1e-12 }))
	if problems := problemsOf(a.T, rounded, verify.Options{}); len(problems) > 0 {
		a.Errorf("a difference in rounding: %q", problems)
	}
	pinned := verify.Options{Keys: testenv.Must(verify.ParseKeys(a.key))}
	a.wantText("a pinned key", strings.Join(problemsOf(a.T, rounded, pinned), ""), "not among the keys given")
}
