package events

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestSkimCountsRequestRecordsAndReadsAllElseWhole(t *testing.T) {
	lookalike := `,"requests":[{"index":1}]`
	body := map[string]json.RawMessage{"a": json.RawMessage(`{"b":1` + lookalike + `}`)}
	for name, c := range map[string]struct{ stored, want Payload }{
		"records, one with an error that looks like more of them": {
			&RequestsRecorded{Trial: 1, Load: 2, Requests: []Request{{Gaps: []time.Duration{1, 2}}, {Index: 1, Error: &lookalike}, {Index: 2}}},
			&RequestsRecorded{Trial: 1, Load: 2, Skimmed: 3},
		},
		"no records": {&RequestsRecorded{Trial: 1}, &RequestsRecorded{Trial: 1}},
		"a plan whose extra_body looks like records": {
			&SessionStarted{Plan: Plan{Workload: &Workload{ExtraBody: body}}, Owner: "after it"},
			&SessionStarted{Plan: Plan{Workload: &Workload{ExtraBody: body}}, Owner: "after it"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := Event{ID: "id", Time: time.Unix(1e9, 5), Chain: Chain{"s", TypeOf(c.stored).Writer, "a"}, Index: 20, Prev: "p", Causes: []Ref{{"c", "h"}}, Data: c.stored}
			if err := want.Seal(); err != nil {
				t.Fatal(err)
			}
			got, err := Skim(want.Raw)
			if err != nil {
				t.Fatal(err)
			}
			want.Data = c.want
			if diff := cmp.Diff(&want, got); diff != "" {
				t.Errorf("the skimmed event (-want +got):\n%s", diff)
			}
		})
	}
}
