package events

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"
)

func bulk(t testing.TB) (sealed [][]byte) {
	t.Helper()
	awkward := `a "quoted" \ line` + "\n" + `,"data":{"index":1} é 日本語 <b>`
	for _, data := range []Payload{
		&ItemAnswered{Trial: 1, Question: 10, ItemID: "q-10", Tries: []Reply{
			{Text: new("a plain and fairly long reply"), FinishReason: new("stop"), OutputTokens: new(0), Duration: time.Second},
			{Reasoning: &awkward, Error: new("日本語 and more of it"), Clipped: true},
		}},
		&AnswersGraded{Grades: []Grade{
			{Question: 3, Answer: Ref{"id", "hash"}, Status: Correct, Detail: awkward},
			{Status: Wrong, Marks: map[string]bool{"base": true, "plus": false}},
		}},
		&RequestsRecorded{Trial: 1, Load: 2, Requests: []Request{{Gaps: []time.Duration{1, 2}}, {Index: 1, Error: &awkward}, {Index: 2}}},
	} {
		e := Event{ID: "id", Time: time.Unix(1e9, 5), Chain: Chain{"s", TypeOf(data).Writer, "a"}, Index: 20, Prev: "p", Causes: []Ref{{"c", "h"}}, Data: data}
		if err := e.Seal(); err != nil {
			t.Fatal(err)
		}
		sealed = append(sealed, e.Raw)
	}
	return sealed
}

// A field that is added to a bulk payload, and not to its quick reader, would only slow replays down.
func TestWhatSealWritesIsReadTheQuickWay(t *testing.T) {
	for _, raw := range bulk(t) {
		if w, ok := quickEnvelope(raw); !ok || !quickPayload(w.Data, newPayload(w.Type), true) {
			t.Errorf("left to encoding/json: %s", raw)
		}
	}
}

func TestSkimCountsRecordsWithoutParsingThem(t *testing.T) {
	raw := bulk(t)[2]
	skimmed, err := Skim(raw)
	if err != nil {
		t.Fatal(err)
	}
	if got := skimmed.Data.(*RequestsRecorded); got.Len() != 3 || got.Requests != nil || got.Trial != 1 || got.Load != 2 || skimmed.Hash != hash(raw) {
		t.Errorf("got %+v", got)
	}
}

func agreesWithEncodingJSON(t *testing.T, raw []byte) {
	t.Helper()
	got, err := Decode(raw)
	var w envelope
	wantErr := json.Unmarshal(raw, &w)
	want := newPayload(w.Type)
	if wantErr == nil && want != nil {
		wantErr = json.Unmarshal(w.Data, want)
	}
	if wantErr != nil {
		if err == nil {
			t.Fatalf("accepted what is %v: %s", wantErr, raw)
		}
		return
	}
	slow, slowErr := w.open(raw, false)
	if (err == nil) != (slowErr == nil) || err == nil && (!reflect.DeepEqual(got, slow) || !reflect.DeepEqual(got.Data, want)) {
		t.Fatalf("read %+v (%v) from %s", got, err, raw)
	}
}

func TestDecodeAgreesWithEncodingJSONOnEditedEvents(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := bytes.Split([]byte("|\"|\\|0|-|,|{|}|]| |\x01|\xff|null|1e2|\\u0041|,\"id\":\"x\"|,\"trial\":7|99999999999999999999"), []byte("|"))
	for _, raw := range bulk(t) {
		agreesWithEncodingJSON(t, raw)
		for at := range raw {
			for range 4 {
				agreesWithEncodingJSON(t, slices.Concat(raw[:at], pieces[random.IntN(len(pieces))], raw[at+random.IntN(2):]))
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, raw := range bulk(f) {
		f.Add(raw)
	}
	f.Fuzz(agreesWithEncodingJSON)
}
