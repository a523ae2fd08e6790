package eventlog_test

import (
	"bytes"
	"cmp"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go"

	"gainsay/events"
	"gainsay/events/credentials"
	"gainsay/events/eventlog"
	"gainsay/events/mark"
	"gainsay/internal/dev/testenv"
)

// The rig's server lets anyone store anything, so here the signatures stand alone.
func TestAForgeryIsNamedNeverCountsAndStopsOnlyItsSession(t *testing.T) {
	ctx, r, dir := t.Context(), newRig(t), t.TempDir()
	testenv.Must(credentials.Generate(dir, []string{"unused"}, nil))
	load := func(role credentials.Role) *credentials.Credentials {
		return testenv.Must(credentials.Load(filepath.Join(dir, role.File())))
	}
	gate, launcher := load(credentials.Gate), load(credentials.Launcher)
	var warnings bytes.Buffer
	nc := testenv.Must(nats.Connect(r.server.ClientURL()))
	defer nc.Close()
	log := testenv.Must(eventlog.Open(ctx, nc, eventlog.Config{
		Identity: gate, Logger: slog.New(slog.NewTextHandler(&warnings, nil)),
		MarkFile: func(string) (string, error) {
			path := filepath.Join(dir, "mark")
			return path, mark.Create(path)
		},
	}))
	defer log.Close()

	verdictAfter := func(head *events.Event, signer *credentials.Credentials) *nats.Msg {
		e := &events.Event{ID: "the-forgery", Chain: head.Chain, Index: 1, Prev: head.Hash, Data: &events.VerdictReached{Variant: "mine"}}
		if testenv.Check(t, e.Seal()); signer != nil {
			testenv.Check(t, signer.Sign(e))
		}
		return &nats.Msg{Data: e.Raw}
	}
	forgeries := map[string]struct {
		make func(head *events.Event) *nats.Msg
		want string
	}{
		"unsigned":    {func(head *events.Event) *nats.Msg { return verdictAfter(head, nil) }, `"the-forgery" ("gainsay.verdict.reached.v1") is not signed`},
		"by-launcher": {func(head *events.Event) *nats.Msg { return verdictAfter(head, launcher) }, "is signed by the launcher"},
		"edited": {func(head *events.Event) *nats.Msg {
			return &nats.Msg{Data: bytes.Replace(verdictAfter(head, gate).Data, []byte("mine"), []byte("ours"), 1)}
		}, "does not match its signature"},
		"smuggled": {func(head *events.Event) *nats.Msg {
			archive := testenv.Must(r.PutBlob(ctx, bytes.NewReader(verdictAfter(head, nil).Data)))
			e := &events.Event{ID: "the-import", Chain: events.Imports(head.Chain.Session), Data: &events.BundleImported{Events: []events.Blob{archive}}}
			testenv.Check(t, e.Seal())
			testenv.Check(t, load(credentials.Submitter).Sign(e))
			return &nats.Msg{Subject: e.Chain.Subject(), Data: e.Raw}
		}, "mixes an imported session"},
		"replayed": {func(head *events.Event) *nats.Msg { return &nats.Msg{Data: head.Raw} }, "does not follow"},
		"garbage":  {func(*events.Event) *nats.Msg { return &nats.Msg{Data: []byte("{}")} }, "is not an event"},
		"status":   {func(*events.Event) *nats.Msg { return &nats.Msg{Header: nats.Header{"Status": {"500"}}} }, "is not an event"},
	}
	remark := events.Draft{Data: &events.NoteRecorded{}}
	var genuine []string
	var sound *events.Event
	for session, forgery := range forgeries {
		head := testenv.Must(log.Append(ctx, events.Decisions(session), nil, remark))[0]
		msg := forgery.make(head)
		msg.Subject = cmp.Or(msg.Subject, head.Chain.Subject())
		testenv.Must(r.js.PublishMsg(ctx, msg))
		sound = testenv.Must(log.Append(ctx, events.Decisions("sound"), sound, remark))[0]
		genuine = append(genuine, head.ID, sound.ID)
	}
	read := func(session string) (ids []string, err error) {
		err = log.Reader(eventlog.Filter{Session: session}).Read(ctx, func(e *events.Event) error {
			ids = append(ids, e.ID)
			return nil
		})
		return ids, err
	}

	if _, err := log.Head(ctx, events.Decisions("by-launcher")); !errors.Is(err, eventlog.ErrForged) {
		t.Errorf("the end of a forged chain: got %v", err)
	}
	for session, forgery := range forgeries {
		ids, err := read(session)
		if len(ids) != 1 || !errors.Is(err, eventlog.ErrForged) || !errors.Is(err, eventlog.ErrDamaged) || !strings.Contains(err.Error(), forgery.want) {
			t.Errorf("%s: got %d events and %v, want %q", session, len(ids), err, forgery.want)
		}
	}
	if ids, err := read(""); err != nil || !slices.Equal(ids, genuine) {
		t.Errorf("all sessions: got %d of %d events and %v", len(ids), len(genuine), err)
	}
	if n := strings.Count(warnings.String(), "leaving a session out"); n != len(forgeries) {
		t.Errorf("the warnings are:\n%s", &warnings)
	}
	testenv.Must(log.Append(ctx, events.Decisions("sound"), sound, remark))
}
