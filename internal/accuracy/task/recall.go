package task

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/ptr"
)

const (
	recallItems = 1000
	// recallKeys makes a prompt of about 1,500 tokens, which fits a slot of 2,048.
	recallKeys = 128
	// recallTokens leaves room for a chat model that repeats the whole sentence.
	recallTokens = 24
	// maxContextTokens bounds the memory that one prompt takes.
	maxContextTokens = 1 << 24
)

// RecallKeysWithin returns how many keys, up to the default, are sure to fit a context of that many tokens under any tokenizer and template.
func RecallKeysWithin(tokens int) int {
	// Two chat templates take up to overhead tokens, and a key up to tokensPerKey.
	const overhead, tokensPerKey, fewestKeys = 128, 14, 3
	return min(max((tokens-overhead)/tokensPerKey, fewestKeys), recallKeys)
}

func prepareRecall(_ context.Context, r request) ([]byte, error) {
	if r.path != "" {
		return nil, badinput.Errorf("Remove data, or set task to the kind of data that the file holds, such as qa.",
			"the task recall makes its own items, so it cannot use %s", r.path)
	}
	spec, keys, length := r.spec, recallKeys, ptr.Value(r.spec.ContextTokens)
	switch {
	case spec.Keys != nil:
		keys = *spec.Keys
	case length > 0:
		keys = keysFitting(length)
	}
	switch {
	case length < 0 || length > maxContextTokens:
		return nil, badinput.Errorf("Use 0 for no padding.", "context_tokens is %d, and must be from 0 to %d", length, maxContextTokens)
	case keys < 1 || keys > keysFitting(maxContextTokens):
		return nil, badinput.Errorf("Three keys suit a very small model, and the default a large one.",
			"keys is %d, and must be from 1 to %d", keys, keysFitting(maxContextTokens))
	case length > 0 && tokensFor(keys) > length:
		return nil, badinput.Errorf("Leave one of keys and context_tokens out, and it follows from the other.",
			"%d keys take about %d tokens, which is more than context_tokens (%d)", keys, tokensFor(keys), length)
	}
	spec.Keys, spec.ContextTokens = &keys, &length
	spec.Items = cmp.Or(r.limit, recallItems)
	spec.MaxTokens = cmp.Or(spec.MaxTokens, recallTokens)
	// A guess copies a random number from the context. With one key there is nothing to guess, since copying is the whole
	// task.
	if keys > 1 {
		spec.Chance = 1 / float64(keys)
	}
	return nil, nil
}

// recall generates its items from the seed. Stored sessions are graded again
// from that seed, so the draws here and the word lists must never change.
type recall struct {
	seed          uint64
	keys, padding int
	// Numbers run from lowest to 10*lowest-1, so that all have the same length.
	lowest int
	asked  []fact
}

type fact struct{ name, number int }

func openRecall(spec events.Accuracy, _ []byte) (Task, error) {
	if ptr.Value(spec.Keys) < 1 || spec.Items < 1 {
		return nil, errors.New("opening the task recall: its spec has no keys or no items")
	}
	t := &recall{seed: uint64(spec.Seed), keys: *spec.Keys, lowest: 100}
	t.padding = max(ptr.Value(spec.ContextTokens)-tokensFor(t.keys), 0) / fillerTokens
	// Having twice as many values as needed keeps drawing without repeats quick.
	for 9*t.lowest < 2*t.keys || 9*t.lowest*namePool(t.keys) < 2*spec.Items {
		t.lowest *= 10
	}
	// No two items ask for the same fact, which makes every prompt distinct.
	rng, taken := rand.New(rand.NewPCG(t.seed, 0)), map[fact]bool{}
	for len(t.asked) < spec.Items {
		if f := t.draw(rng); !taken[f] {
			taken[f] = true
			t.asked = append(t.asked, f)
		}
	}
	return t, nil
}

func (t *recall) draw(rng *rand.Rand) fact {
	return fact{rng.IntN(namePool(t.keys)), t.lowest + rng.IntN(9*t.lowest)}
}

func (t *recall) Len() int           { return len(t.asked) }
func (t *recall) ID(item int) string { return "recall/" + strconv.Itoa(item) }

func (t *recall) Question(item int) Question {
	rng, asked := rand.New(rand.NewPCG(t.seed, uint64(item)+1)), t.asked[item]
	sentences := make([]string, 0, t.keys+t.padding)
	names, numbers := map[int]bool{}, map[int]bool{}
	for f := asked; len(sentences) < t.keys; f = t.draw(rng) {
		if !names[f.name] && !numbers[f.number] {
			names[f.name], numbers[f.number] = true, true
			sentences = append(sentences, fmt.Sprintf("%s's number is %d.", keyName(f.name, t.keys), f.number))
		}
	}
	for range t.padding {
		sentences = append(sentences, filler(rng))
	}
	rng.Shuffle(len(sentences), func(i, j int) { sentences[i], sentences[j] = sentences[j], sentences[i] })
	return Question{
		Form:   Completion,
		Prompt: fmt.Sprintf("%s\nQ: What is %[2]s's number?\nA: %[2]s's number is", strings.Join(sentences, " "), keyName(asked.name, t.keys)),
		Stop:   []string{".", "\nQ"},
	}
}

var wholeNumber = regexp.MustCompile(`\d+(,\d{3})*`)

func (t *recall) Grade(_ context.Context, item int, tries []events.Reply) (events.Status, string, map[string]bool) {
	r, status, detail := lastTry(tries)
	if status != "" {
		return status, detail, nil
	}
	reply, want := ptr.Value(r.Text), strconv.Itoa(t.asked[item].number)
	at := wholeNumber.FindStringIndex(reply)
	if at == nil {
		return outcome(r, false), "no number in the reply", nil
	}
	got := strings.ReplaceAll(reply[at[0]:at[1]], ",", "")
	// A number counts as truncated, and not as wrong, only if the reply ends partway through the right one.
	if got != want && (at[1] < len(reply) || !strings.HasPrefix(want, got)) {
		return events.Wrong, excerpt(got), nil
	}
	return outcome(r, got == want), got, nil
}
