package workload_test

import (
	"testing"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/load/workload"
)

var dataKinds = []string{"prompts", "mooncake", "agentx"}

// scaledDown keeps a request of millions of tokens quick to build.
func scaledDown(kind uint8) events.Workload {
	w := fromFile(dataKinds[int(kind)%len(dataKinds)])
	w.Scale = 1e-4
	return w
}

func wantSendable(t *testing.T, source *workload.Source) {
	for _, job := range []workload.Job{source.Warmup(1, 0), source.Job(1, 0), source.Job(1, 1), source.Job(1, 2), source.Job(1, 1000)} {
		all := requests(job)
		if len(all) == 0 || job.At < 0 {
			t.Fatalf("a job of %d requests at %v", len(all), job.At)
		}
		for _, r := range all {
			if r.Text() == "" || r.OutputTokens < 1 {
				t.Fatalf("cannot send %+v", r)
			}
		}
	}
}

func FuzzAFileIsSendableOrBadInput(f *testing.F) {
	f.Add(uint8(0), "Title\ntext;Output Tokens\nhello;12\n")
	f.Add(uint8(0), `{"messages": [{"role": "user", "content": [{"text": "a"}]}]} {"conversations": [{"from": "human", "value": "b"}]}`)
	f.Add(uint8(1), `{"timestamp": 5, "input_length": 600, "output_length": 0, "hash_ids": [0, 1]} {"timestamp": 1, "input_length": 1, "output_length": 5}`)
	f.Add(uint8(2), `{"block_size": 64, "requests": [{"t": 0, "in": 130, "out": 20, "hash_ids": [1, 2]}, {"type": "subagent", "t": 1, "requests": [{"in": 1, "out": 1}]}]}`)
	f.Fuzz(func(t *testing.T, kind uint8, text string) {
		w := scaledDown(kind)
		blob, err := workload.Prepare(&w, write(t, text))
		if badinput.Is(err) {
			return
		}
		source, errOpen := workload.Open(t.Context(), w, blob, events.Load{}, nil)
		if err != nil || errOpen != nil {
			t.Fatal(err, errOpen)
		}
		wantSendable(t, source)
	})
}

// Stored data may come from anyone's bundle.
func FuzzStoredDataIsSendableOrRefused(f *testing.F) {
	f.Add(uint8(0), `{"kind": "prompts", "prompts": [{"messages": [{"role": "user", "content": "a"}], "output_tokens": 2}]}`)
	f.Add(uint8(1), `{"kind": "mooncake", "traces": [{"block_tokens": 512, "calls": [{"at_ns": 15, "in": 600, "out": 5, "blocks": [[0, 2]]}]}]}`)
	f.Add(uint8(1), `{"kind": "mooncake", "traces": [{"block_tokens": 1, "calls": [{"at_ns": -1, "in": 1}]}]}`)
	f.Add(uint8(2), `{"kind": "agentx", "traces": [{"block_tokens": 64, "calls": [{"subagents": [[{"in": 1, "think_ns": 5}]]}, {"in": 9, "out": 1}]}]}`)
	f.Fuzz(func(t *testing.T, kind uint8, blob string) {
		if source, err := workload.Open(t.Context(), scaledDown(kind), []byte(blob), events.Load{}, nil); err == nil {
			wantSendable(t, source)
		}
	})
}
