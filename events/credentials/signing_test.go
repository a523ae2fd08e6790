package credentials_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"

	"gainsay/events"
	"gainsay/events/credentials"
	"gainsay/internal/dev/schematest"
	"gainsay/internal/dev/testenv"
)

func newKey(role string) *credentials.Key {
	private, public := credentials.GenerateKey(role)
	key := testenv.Must(credentials.ParseKey(private))
	if key.Public() != public {
		panic("the public key was derived wrongly")
	}
	return key
}

func trusting(keys ...*credentials.Key) *credentials.Trust {
	text := "# keys\r\n\r\n"
	for _, key := range keys {
		text += key.Public() + "\r\n"
	}
	return testenv.Must(credentials.ParseTrust(text))
}

// signed returns an event as a reader gets it. A nil key leaves it unsigned.
func signed(key *credentials.Key, chain events.Chain, data events.Payload) *events.Event {
	e := &events.Event{ID: "0190b3f2-0000-7000-8000-000000000001", Time: time.Unix(1e9, 0), Chain: chain, Data: data}
	testenv.Must(0, e.Seal())
	if key != nil {
		testenv.Must(0, key.SignEvent(e))
	}
	read := testenv.Must(events.Decode(e.Raw))
	if read.Hash != e.Hash {
		panic("signing left the hash stale")
	}
	return read
}

// remark looks like a signature inside, which must not confuse the real one.
func remark(key *credentials.Key) *events.Event {
	return signed(key, events.Decisions("s"), &events.NoteRecorded{Text: `,"signature":"AAAA"`})
}

func TestOnlyATrustedKeyOfTheChainsWriterCounts(t *testing.T) {
	gate, oldGate, launcher, submitter := newKey("gate"), newKey("gate"), newKey("launcher"), newKey("submitter")
	trust := trusting(gate, oldGate, launcher, submitter)
	stop := func(key *credentials.Key) *events.Event {
		return signed(key, events.Control("s"), &events.StopRequested{})
	}
	for name, c := range map[string]struct {
		event *events.Event
		want  string
	}{
		"the gate":               {remark(gate), ""},
		"the gate's earlier key": {remark(oldGate), ""},
		"a submitter's request":  {stop(submitter), ""},
		"nobody":                 {remark(nil), "is not signed"},
		"a launcher":             {remark(launcher), "is signed by the launcher"},
		"a submitter's decision": {remark(submitter), "is signed by the submitter"},
		"the gate's request":     {stop(gate), "is signed by the gate"},
		"another fleet's gate":   {remark(newKey("gate")), "not trusted"},
	} {
		err := trust.Check(c.event)
		if (err == nil) != (c.want == "") || err != nil && (!strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), c.event.ID)) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
	if err := schematest.Event(remark(gate).Raw); err != nil {
		t.Error(err)
	}
}

func TestNoChangeToTheStoredBytesKeepsTheSignature(t *testing.T) {
	gate := newKey("gate")
	trust, original := trusting(gate), remark(gate)
	signature, _ := original.Signature()
	changed := [][]byte{
		append(bytes.Clone(original.Raw), '\n'),
		bytes.Replace(original.Raw, []byte(signature), []byte(signature+`\n`), 1),
		bytes.Replace(original.Raw, []byte(signature), []byte(strings.TrimRight(signature, "=")), 1),
	}
	for i := range original.Raw {
		for _, bit := range []byte{1, 2, 32} {
			raw := bytes.Clone(original.Raw)
			raw[i] ^= bit
			changed = append(changed, raw)
		}
	}
	decodable := 0
	for _, raw := range changed {
		if e, err := events.Decode(raw); err == nil {
			if decodable++; trust.Check(e) == nil {
				t.Errorf("accepted %s", raw)
			}
		}
	}
	if decodable < len(original.Raw) {
		t.Errorf("only %d of the changed events reached the check", decodable)
	}
}

func TestAKeySignsNotesToo(t *testing.T) {
	key := newKey("report")
	text := testenv.Must(note.Sign(&note.Note{Text: "a checkpoint\n"}, key))
	if _, err := note.Open(text, note.VerifierList(testenv.Must(note.NewVerifier(key.Public())))); err != nil {
		t.Error(err)
	}
}

func TestABadKeyIsNeverQuoted(t *testing.T) {
	private, public := credentials.GenerateKey("gate")
	secret := private[len(private)-30:]
	if _, err := credentials.ParseTrust(public + "\n" + private); err == nil || !strings.Contains(err.Error(), "line 2") || strings.Contains(err.Error(), secret) {
		t.Errorf("a private key among public ones: got %v", err)
	}
	if _, err := credentials.ParseKey(private + "x"); err == nil || strings.Contains(err.Error(), secret) {
		t.Errorf("a malformed private key: got %v", err)
	}
	if _, err := credentials.ParseTrust("# nothing\n"); err == nil {
		t.Error("an empty list was accepted")
	}
}

func BenchmarkEvent(b *testing.B) {
	gate := newKey("gate")
	trust, e := trusting(gate), remark(gate)
	for _, step := range []struct {
		name string
		do   func() error
	}{
		{"decode", func() error { _, err := events.Decode(e.Raw); return err }},
		{"sign", func() error { return gate.SignEvent(e) }},
		{"check", func() error { return trust.Check(e) }},
	} {
		b.Run(step.name, func(b *testing.B) {
			for b.Loop() {
				testenv.Check(b, step.do())
			}
		})
	}
}
