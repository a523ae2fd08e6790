package outside

import (
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/load/metrics"
)

func TestAResultIsHeldToWhatWasAsked(t *testing.T) {
	all := events.Asked{Requests: true, InputTokens: true, OutputTokens: true}
	for name, c := range map[string]struct {
		members  string
		asked    events.Asked
		want     string
		unsteady bool
	}{
		"all of it":                   {members: `"completed":100,"total_input_tokens":90000,"total_output_tokens":5000`, asked: all},
		"fewer requests":              {members: `"completed":60,"failed":0`, asked: all, want: metrics.FailedRequests},
		"fewer than it says it sent":  {members: `"completed":60,"failed":0,"num_prompts":70`, want: metrics.FailedRequests},
		"cut prompts":                 {members: `"completed":100,"total_input_tokens":30000`, asked: all, want: metrics.CutPrompts},
		"short replies":               {members: `"completed":100,"total_output_tokens":2000`, asked: all, want: metrics.ShortReplies},
		"a workload of its own":       {members: `"completed":60,"total_input_tokens":600,"total_output_tokens":60`},
		"a rate that the server met":  {members: `"completed":100,"request_rate":10,"duration":10.6,"mean_e2el_ms":500`},
		"a rate that it did not meet": {members: `"completed":100,"request_rate":120,"duration":5,"mean_e2el_ms":200`, unsteady: true},
		"a cap that the rate fills":   {members: `"completed":100,"request_rate":10,"duration":10.6,"mean_e2el_ms":500,"max_concurrency":5`, unsteady: true},
		"less than one reply":         {members: `"completed":100,"request_rate":100,"duration":4,"mean_e2el_ms":3000`, unsteady: true},
		"no rate":                     {members: `"completed":100,"request_rate":"inf","duration":5`},
	} {
		w := events.Workload{InputTokens: events.Range{Min: 1000, Max: 1000}, OutputTokens: &events.Range{Min: 50, Max: 50}, Asked: &c.asked}
		r := Parse([]byte(`{"output_throughput":9,`+c.members+`}`), false)
		r.HoldTo(&w, events.Load{Requests: new(100)})
		testenv.Equal(t, name, strings.Join(r.Metrics.InvalidReasons, ","), c.want)
		testenv.Equal(t, name+": valid", r.Metrics.Valid, c.want == "")
		testenv.Equal(t, name+": unsteady", r.Metrics.OpenLoop != nil, c.unsteady)
	}
}
