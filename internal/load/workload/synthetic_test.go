package workload_test

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/load/workload"
)

func TestPromptsComeWithinTwoPercentByTheServersCount(t *testing.T) {
	for name, c := range map[string]struct {
		tokens func(string) int
		budget int
	}{
		"a token a word":  {func(p string) int { return words(p) + 30 }, 60},
		"four bytes each": {func(p string) int { return len(p)/4 + 3 }, 830},
		"a token a byte":  {func(p string) int { return len(p) + 1 }, 830},
		"some words split": {func(p string) int {
			return words(p) + strings.Count(p, "ll") + strings.Count(p, "a") + 9
		}, 830},
	} {
		for _, target := range []int{128, 1024, 100_000} {
			paid := 0
			source := open(t, synthetic(target), "", counting(func(p string) int { paid += words(p); return c.tokens(p) }))
			total := 0
			n := 2 + 100_000/target
			for i := range n {
				total += c.tokens(first(source.Job(1, i)).Text())
			}
			switch mean := float64(total) / float64(n); {
			case math.Abs(mean/float64(target)-1) > 0.02:
				t.Errorf("%s: prompts have %v tokens, want within 2 %% of %d", name, mean, target)
			case paid > c.budget:
				t.Errorf("%s: calibration sent %d words, want at most %d", name, paid, c.budget)
			case len(source.Notes) > 0:
				t.Errorf("%s: unexpected notes %q", name, source.Notes)
			}
		}
	}
}

func TestWithoutUsableCountsAWordIsOneToken(t *testing.T) {
	for name, tokens := range map[string]func(string) int{
		"none":     func(string) int { return 0 },
		"negative": func(string) int { return -1 },
		"constant": func(string) int { return 10 },
		"falling":  func(p string) int { return 1000 - words(p) },
		"huge":     func(p string) int { return 1000 * words(p) },
	} {
		source := open(t, synthetic(100), "", counting(tokens))
		if got := words(first(source.Job(1, 0)).Text()); got != 100 || len(source.Notes) != 1 {
			t.Errorf("%s: %d words, with notes %q", name, got, source.Notes)
		}
	}
}

func TestOpenReturnsTheErrorOfAFailedCalibration(t *testing.T) {
	refused := errors.New("401")
	_, err := workload.Open(t.Context(), synthetic(100), nil, events.Load{}, func(context.Context, workload.Request) (int, error) { return 0, refused })
	if !errors.Is(err, refused) {
		t.Errorf("got %v", err)
	}
}

func TestAContextTooSmallForTheLongProbeKeepsTheShortSlope(t *testing.T) {
	source := open(t, synthetic(100), "", func(_ context.Context, r workload.Request) (int, error) {
		if words(r.Text()) > 100 {
			return 0, errors.New("too long")
		}
		return 2 * words(r.Text()), nil
	})
	if got := words(first(source.Job(1, 0)).Text()); got != 50 {
		t.Errorf("got %d words, want 50", got)
	}
}

func TestATemplateLongerThanThePromptIsNoted(t *testing.T) {
	source := open(t, synthetic(16), "", counting(func(p string) int { return words(p) + 30 }))
	if notes := fmt.Sprint(source.Notes); !strings.Contains(notes, "at least 34 tokens, not 16") {
		t.Errorf("got %s", notes)
	}
}

func TestLaunchesGetTheSamePromptsAndNoneRepeatsWithinOne(t *testing.T) {
	for kind, data := range map[string]string{
		"synthetic": "",
		"prompts":   `{"prompt": "Say it again, and then say it again."}`,
		"mooncake":  `{"input_length": 40, "output_length": 4, "hash_ids": [0]}`,
		"agentx":    `{"block_size": 8, "requests": [{"in": 40, "out": 4, "hash_ids": [1, 2, 3, 4, 5]}]}`,
	} {
		t.Run(kind, func(t *testing.T) {
			w, path := synthetic(40), ""
			if data != "" {
				w, path = fromFile(kind), write(t, data)
			}
			seen := map[string]bool{}
			send := func(prompt string, leadingWords int) {
				start := strings.Join(strings.Fields(prompt)[:leadingWords], " ")
				if seen[start] {
					t.Fatalf("two prompts begin with %q", start)
				}
				seen[start] = true
			}
			// The count depends on which words a probe has, as a real tokenizer's may.
			tokens := func(p string) int { return words(p) + strings.Count(p, "a") }
			for seed := range int64(3) {
				source := open(t, w, path, counting(func(p string) int {
					// One probe is repeated on purpose, with two more words, to show how the server counts what it has cached.
					if !strings.HasSuffix(p, " time more") {
						send(p, 12)
					}
					return tokens(p)
				}))
				other := open(t, w, path, counting(tokens))
				for i := range 300 {
					prompt := first(source.Job(seed, i)).Text()
					if again := first(other.Job(seed, i)).Text(); again != prompt {
						t.Fatalf("job %d is %q in one launch and %q in another", i, prompt, again)
					}
					send(prompt, 4)
					send(first(source.Warmup(seed, i)).Text(), 4)
				}
			}
		})
	}
}

func TestASharedPrefixIsExactlyAsLongAsAskedAndBelongsToOneLoad(t *testing.T) {
	w := synthetic(100)
	w.SharedPrefixTokens = 60
	source := open(t, w, "", counting(func(p string) int { return words(p) + 10 }))
	base := first(source.Warmup(1, 0)).Text()
	for i := range 255 {
		if prompt := first(source.Job(1, i)).Text(); common(base, prompt) != 60 || words(prompt) != 90 {
			t.Fatalf("job %d shares %d of its %d words", i, common(base, prompt), words(prompt))
		}
	}
	if n := common(base, first(source.Job(2, 0)).Text()); n != 0 {
		t.Errorf("another load shares %d words", n)
	}
}

func TestRangedLengthsCoverTheirRangeEvenlyWhateverTheSeed(t *testing.T) {
	w := events.Workload{Kind: "synthetic", InputTokens: events.Range{Min: 100, Max: 200}, OutputTokens: &events.Range{Min: 1, Max: 4}}
	source := open(t, w, "", nil)
	total, outputs := 0, map[int]int{}
	for i := range 40 {
		r, other := first(source.Job(1, i)), first(source.Job(2, i))
		switch {
		case r.InputTokens < 100 || r.InputTokens > 200:
			t.Fatalf("job %d has %d input tokens, want 100 to 200", i, r.InputTokens)
		case words(r.Text()) != r.InputTokens:
			t.Fatalf("job %d has %d words, want %d", i, words(r.Text()), r.InputTokens)
		case other.InputTokens != r.InputTokens || other.OutputTokens != r.OutputTokens:
			t.Fatalf("job %d has other lengths under another seed: %+v and %+v", i, r, other)
		}
		total += r.InputTokens
		outputs[r.OutputTokens]++
	}
	if total < 148*40 || total > 152*40 || min(outputs[1], outputs[2], outputs[3], outputs[4]) < 9 {
		t.Errorf("%d input tokens, and the reply lengths %v", total, outputs)
	}
	w.OutputTokens = nil
	if r := first(open(t, w, "", nil).Job(1, 0)); r.OutputTokens != 0 {
		t.Errorf("a natural reply has the length %d", r.OutputTokens)
	}
}

func TestImpossibleSettingsAreBadInput(t *testing.T) {
	for want, c := range map[string]struct {
		w    events.Workload
		path string
	}{
		"input_tokens must lie":  {w: synthetic(0)},
		"output_tokens must lie": {w: events.Workload{Kind: "prompts", OutputTokens: &events.Range{Min: 9, Max: 3}}},
		"does not fit":           {w: events.Workload{Kind: "synthetic", InputTokens: *fixed(8), SharedPrefixTokens: 8}},
		"scale must lie":         {w: events.Workload{Kind: "agentx", Scale: math.NaN()}},
		`kind "replay"`:          {w: fromFile("replay")},
	} {
		switch _, err := workload.Prepare(&c.w, c.path); {
		case !badinput.Is(err):
			t.Errorf("want bad input, got %v", err)
		case !strings.Contains(err.Error(), want):
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOnlyRandomWordsAreTextless(t *testing.T) {
	for kind, want := range map[string]bool{"synthetic": true, "mooncake": true, "agentx": true, "prompts": false, "command": false} {
		if workload.Textless(events.Workload{Kind: kind}) != want {
			t.Errorf("%s is not %v", kind, want)
		}
	}
}

func BenchmarkSyntheticPrompt(b *testing.B) {
	for _, tokens := range []int{1024, 80_000} {
		b.Run(fmt.Sprint(tokens), func(b *testing.B) {
			source := open(b, synthetic(tokens), "", nil)
			b.SetBytes(int64(len(first(source.Job(1, 0)).Text())))
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				source.Job(1, i).Steps[0].Request()
			}
		})
	}
}
