package events_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/google/go-cmp/cmp"

	"gainsay/events"
)

// stored pins the wire form: hashes cover these bytes, so they may never change.
const stored = `{"specversion":"1.0","id":"id-2","source":"urn:gainsay:s1:operator:control",` +
	`"type":"gainsay.session.withdrawn.v1","time":"2026-03-01T11:00:00.000000005Z","datacontenttype":"application/json",` +
	`"session":"s1","writer":"operator","chain":"control","chainindex":2,"prevhash":"h1","causes":"id-0:h0 id-1:h1",` +
	`"signature":"","data":{"by":"ops","reason":"<b> & é"}}`

func TestSealWritesTheWireFormAndDecodeReadsItBack(t *testing.T) {
	e := &events.Event{
		ID: "id-2", Time: time.Date(2026, 3, 1, 12, 0, 0, 5, time.FixedZone("", 3600)),
		Chain: events.Control("s1"), Index: 2, Prev: "h1",
		Causes: []events.Ref{{ID: "id-0", Hash: "h0"}, {ID: "id-1", Hash: "h1"}},
		Data:   &events.SessionWithdrawn{By: "ops", Reason: "<b> & é"},
	}
	if err := e.Seal(); err != nil {
		t.Fatal(err)
	}
	if string(e.Raw) != stored {
		t.Errorf("got  %s\nwant %s", e.Raw, stored)
	}
	if want := (events.Ref{ID: "id-2", Hash: fmt.Sprintf("%x", sha256.Sum256([]byte(stored)))}); e.Ref() != want {
		t.Errorf("got %v, want %v", e.Ref(), want)
	}
	back, err := events.Decode([]byte(stored))
	if diff := cmp.Diff(e, back); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestEveryTypeHasItsOwnNameAndSurvivesARoundTrip(t *testing.T) {
	seen := map[string]bool{}
	versioned := regexp.MustCompile(`^gainsay\.[a-z]+\.[a-z]+\.v\d+$`)
	for _, kind := range events.Types() {
		if seen[kind.Name] || !versioned.MatchString(kind.Name) {
			t.Errorf("%s is repeated or badly formed", kind.Name)
		}
		seen[kind.Name] = true
		payload := reflect.New(reflect.TypeOf(kind.Payload).Elem()).Interface()
		e := &events.Event{ID: "id", Chain: events.Chain{Session: "s", Writer: kind.Writer, Name: "c"}, Data: payload}
		if err := e.Seal(); err != nil || e.Type != kind.Name {
			t.Fatalf("%s was sealed as %s: %v", kind.Name, e.Type, err)
		}
		back, err := events.Decode(e.Raw)
		if diff := cmp.Diff(e, back); err != nil || diff != "" {
			t.Error(kind.Name, err, diff)
		}
	}
}

func TestSealRefusesForeignPayloadsAndWrongWriters(t *testing.T) {
	for _, payload := range []events.Payload{nil, events.StopRequested{}, &events.Plan{}} {
		if err := (&events.Event{Chain: events.Control("s"), Data: payload}).Seal(); !errors.HasAssertionFailure(err) {
			t.Errorf("%T: got %v", payload, err)
		}
	}
	err := (&events.Event{Chain: events.Attempt("s", "a"), Data: &events.VerdictReached{}}).Seal()
	if err == nil || !strings.Contains(err.Error(), "only the gate") {
		t.Errorf("a launcher's verdict: got %v", err)
	}
}

func TestDecodeKeepsWhatALaterVersionWrote(t *testing.T) {
	newKey := []byte(strings.Replace(stored, `"by":`, `"later": [1], "by":`, 1))
	e, err := events.Decode(newKey)
	if err != nil || e.Data.(*events.SessionWithdrawn).By != "ops" || e.Hash != fmt.Sprintf("%x", sha256.Sum256(newKey)) {
		t.Errorf("a new key: got %+v, %v", e, err)
	}
	newType := []byte(strings.Replace(stored, "withdrawn.v1", "withdrawn.v2", 1))
	e, err = events.Decode(newType)
	if err != nil || e.Data != nil || e.Index != 2 || !bytes.Equal(e.Raw, newType) {
		t.Errorf("a new type: got %+v, %v", e, err)
	}
}

func TestDecodeRefusesWhatIsNotAnEvent(t *testing.T) {
	for name, raw := range map[string]string{
		"nothing":         "",
		"other JSON":      `{"a":1}`,
		"cut short":       stored[:len(stored)-1],
		"another version": strings.Replace(stored, `"1.0"`, `"0.3"`, 1),
		"a wrong payload": strings.Replace(stored, `"ops"`, `7`, 1),
		"a wrong writer":  strings.Replace(stored, `"writer":"operator"`, `"writer":"scorer"`, 1),
	} {
		if _, err := events.Decode([]byte(raw)); err == nil {
			t.Errorf("%s was decoded", name)
		}
	}
}
