package workload_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/badinput"
	"gainsay/internal/load/workload"
)

func TestATraceIsReplayedInItsOwnUnit(t *testing.T) {
	const burstGPT = "%s,ChatGPT,%d,7,47,Conversation log"
	for _, c := range []struct{ header, row, first, second string }{
		{"TIMESTAMP,ContextTokens,GeneratedTokens", "%s,%d,7", "2023-11-16 18:15:59.6805900", "2023-11-16 18:16:01.6805900"},
		{"TIMESTAMP;ContextTokens;GeneratedTokens", "%s;%d;7", "2024-05-10 00:00:00.009930+00:00", "2024-05-10 02:00:02.009930+02:00"},
		{"TIMESTAMP,ContextTokens,GeneratedTokens", "%s,%d,7", "2024/5/9 23:59:59.5", "2024/05/10 0:00:01.5"},
		{"TIMESTAMP,ContextTokens,GeneratedTokens", "%s,%d,7", "31 May 2024 23:59:59.5", "01-Jun-2024 00:00:01.5"},
		{"TIMESTAMP;ContextTokens;GeneratedTokens", "%s;%d;7", "May 31, 2024 23:59:59", "Jun 1, 2024 00:00:01"},
		{"", `{"timestamp": "%s", "prompt_tokens": %d, "completion_tokens": 7}`, "2026-01-01T23:59:59Z", "2026-01-02T00:00:01Z"},
		{"Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type", burstGPT, "5", "7"},
		{"Timestamp,Model,input_length,output_length,Total tokens,Log Type", burstGPT, "5", "7"},
		{"Timestamp,Model,input_length,output_length", "%s,GPT-4,%d,7", "5.5", "7.5"},
		{"Timestamp,Request tokens,Response tokens", "%s,%d,7", "0", "2"},
		{"arrived_at,num_prefill_tokens,num_decode_tokens", "%s,%d,7", "0.25", "2.25"},
		{"", `{"parent_chat_id": -1, "timestamp": %s, "input_length": %d, "output_length": 7}`, "61.114", "63.114"},
		{"timestamp,input_length,output_length", "%s,%d,7", "1767225600", "1767225602"},
		{"timestamp,input_length,output_length", "%s,%d,7", "1767225600000", "1767225602000"},
		{"timestamp,input_tokens,output_tokens", "%s,%d,7", "1767225600000000", "1767225602000000"},
		{"timestamp,input_length,output_length", "%s,%d,7", "0", "2000"},
		{"Timestamp ms,Model,Request tokens,Response tokens", "%s,ChatGPT,%d,7", "0", "2000"},
		{"timestamp_s,input_length,output_length", "%s,%d,7", "0", "2"},
	} {
		data := fmt.Sprintf("%s\n"+c.row+"\n"+c.row+"\n", c.header, c.first, 40, c.second, 50)
		job := open(t, fromFile("mooncake"), write(t, data), nil).Job(1, 1)
		if r := first(job); job.At != 2*time.Second || r.InputTokens != 50 || r.OutputTokens != 7 {
			t.Errorf("%s: the second request comes at %v, with %d tokens in and %d out", data, job.At, r.InputTokens, r.OutputTokens)
		}
	}
}

func TestWhatIsAssumedOrLeftOutOfATraceIsNoted(t *testing.T) {
	for data, want := range map[string]string{
		"timestamp,input_length,output_length\n0,5,5\n2,5,5":                          "taken to be in milliseconds, as Mooncake's is, so 2 requests arrive in 2ms",
		"Timestamp,Request tokens,Response tokens\n0,0,0\n1,5,0\n2,5,5\n3,5,5\n4,5,5": "2 of 5 requests are left out",
	} {
		if notes := open(t, fromFile("mooncake"), write(t, data), nil).Notes; len(notes) != 1 || !strings.Contains(notes[0], want) {
			t.Errorf("%s: the notes are %q", data, notes)
		}
	}
}

func TestATimeThatCouldMeanTwoThingsIsRefused(t *testing.T) {
	for data, want := range map[string]string{
		"timestamp,prompt_tokens,completion_tokens\n0,5,5\n2,5,5":                 "data:2: nothing shows whether timestamp is in seconds or in milliseconds",
		"TIMESTAMP,ContextTokens,GeneratedTokens\n05/10/2024 18:17:03,5,5":        "data:2: timestamp must be a plain number",
		"TIMESTAMP,ContextTokens,GeneratedTokens\n2024-05-10 18:17,5,5":           "data:2: timestamp must be a plain number",
		"TIMESTAMP,ContextTokens,GeneratedTokens\n2024-05-10 18:17:03,5,5\n7,5,5": "data:3: timestamp must be a date",
		"Timestamp,Request tokens,Response tokens\n0,0,0":                         "every request has a length of 0",
	} {
		w := fromFile("mooncake")
		if _, err := workload.Prepare(&w, write(t, data)); !badinput.Is(err) || !strings.Contains(err.Error(), want) || len(errors.GetAllHints(err)) != 1 {
			t.Errorf("%s: got %v", data, err)
		}
	}
}
