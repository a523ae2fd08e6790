package main

import (
	"encoding/json"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"gainsay/events"
	"gainsay/internal/dev/schematest"
	"gainsay/internal/dev/testenv"
	"gainsay/schemas"
)

func TestCommittedSchemasAreCurrent(t *testing.T) {
	want, err := generate(testenv.Root(t))
	if err != nil {
		t.Fatal(err)
	}
	committed, err := fs.Glob(schemas.Files, "*")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range committed {
		if want[name] == nil {
			t.Errorf("%s describes nothing; run go generate ./schemas", name)
		}
	}
	for name, text := range want {
		got, _ := schemas.Files.ReadFile(name)
		if string(got) != string(text) {
			t.Errorf("%s is stale; run go generate ./schemas\n%.1000s", name, cmp.Diff(string(got), string(text)))
		}
	}
}

func sealed(t *testing.T, payload events.Payload) []byte {
	t.Helper()
	cause := events.Ref{ID: uuid.NewString(), Hash: strings.Repeat("a", 64)}
	e := events.Event{
		ID: uuid.NewString(), Time: time.Now(), Data: payload, Causes: []events.Ref{cause, cause},
		Chain: events.Chain{Session: "s", Writer: events.TypeOf(payload).Writer, Name: "c"},
	}
	if err := e.Seal(); err != nil {
		t.Fatal(err)
	}
	return e.Raw
}

// fill gives v a value down to the given depth, and leaves pointers, slices and maps below that nil.
func fill(v reflect.Value, depth int) {
	switch {
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		v.SetBytes([]byte(`{"any":[1]}`))
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				fill(value, depth)
			}
		}
	case depth == 0:
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), depth-1)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), depth-1)
	case v.Kind() == reflect.Map:
		value := reflect.New(v.Type().Elem()).Elem()
		fill(value, depth-1)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.Zero(v.Type().Key()), value)
	case v.CanFloat():
		v.SetFloat(0.5)
	}
}

func TestEveryEventValidatesFromEmptyToFull(t *testing.T) {
	for _, kind := range events.Types() {
		for depth := range 6 {
			payload := reflect.New(reflect.TypeOf(kind.Payload).Elem())
			fill(payload.Elem(), depth)
			if err := schematest.Event(sealed(t, payload.Interface())); err != nil {
				t.Errorf("%s at depth %d: %v", kind.Name, depth, err)
			}
		}
	}
}

func TestSchemasRefuseWrongEventsAndAllowNewKeys(t *testing.T) {
	good := string(sealed(t, &events.TrialEnded{Trial: 1, Failure: &events.Failure{Cause: events.Crashed}}))
	for _, c := range []struct {
		name, from, to string
		valid          bool
	}{
		{"a new key in the payload", `"trial":1`, `"trial":1,"later":true`, true},
		{"a new key in the envelope", `"signature":""`, `"signature":"","later":1`, true},
		{"an absent figure", `"cpu_idle_pct":null,`, ``, false},
		{"null for a plain number", `"trial":1`, `"trial":null`, false},
		{"a fraction for a count", `"trial":1`, `"trial":1.5`, false},
		{"text for a figure", `"cpu_idle_pct":null`, `"cpu_idle_pct":"5"`, false},
		{"an absent key in a nested object", `"cause":"crashed",`, ``, false},
		{"another writer", `"writer":"launcher"`, `"writer":"gate"`, false},
		{"a bad hash", `"prevhash":""`, `"prevhash":"abc"`, false},
		{"a bad time", `"time":"`, `"time":"x`, false},
		{"an unknown type", `trial.ended.v1`, `trial.ended.v99`, false},
	} {
		if !strings.Contains(good, c.from) {
			t.Fatalf("%s: no %s in %s", c.name, c.from, good)
		}
		if err := schematest.Event([]byte(strings.Replace(good, c.from, c.to, 1))); (err == nil) != c.valid {
			t.Errorf("%s: got %v, want valid = %t", c.name, err, c.valid)
		}
	}
}

func TestEnvelopeSchemaHasTheKeysOfASealedEvent(t *testing.T) {
	var event map[string]json.RawMessage
	if err := json.Unmarshal(sealed(t, &events.LeaseRenewed{}), &event); err != nil {
		t.Fatal(err)
	}
	schema := describe(Envelope{}, false, newComments(testenv.Root(t))).Definitions["Envelope"]
	if diff := cmp.Diff(slices.Sorted(maps.Keys(event)), slices.Sorted(slices.Values(schema.Required))); diff != "" {
		t.Error(diff)
	}
}

func TestAnInputRequiresOnlyKeysThatCannotBeOmittedAndRefusesUnknownOnes(t *testing.T) {
	type file struct {
		Name  string `json:"name"`
		Limit *int   `json:"limit,omitempty"`
	}
	schema := describe(file{}, true, newComments(testenv.Root(t)))
	got, err := json.Marshal(schema.Definitions[strings.TrimPrefix(schema.Ref, definitions)])
	want := `{"properties":{"name":{"type":"string"},"limit":{"type":"integer"}},"additionalProperties":false,"type":"object","required":["name"]}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}
