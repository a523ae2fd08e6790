package task

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"gainsay/events"
)

var (
	statedFact = regexp.MustCompile(`(\w+)'s number is (\d+)\.`)
	askedName  = regexp.MustCompile(`\nQ: What is (\w+)'s number\?\nA: \w+'s number is$`)
)

// lookUp answers a prompt from its text, and checks that nothing in it is ambiguous.
func lookUp(t *testing.T, prompt string, keys int) string {
	t.Helper()
	numbers, seen := map[string]string{}, map[string]bool{}
	for _, m := range statedFact.FindAllStringSubmatch(prompt, -1) {
		numbers[m[1]], seen[m[2]] = m[2], true
	}
	if len(numbers) != keys || len(seen) != keys {
		t.Fatalf("%d names and %d numbers, want %d of each", len(numbers), len(seen), keys)
	}
	return numbers[askedName.FindStringSubmatch(prompt)[1]]
}

func TestRecallPromptsAreDistinctAndHoldTheirAnswer(t *testing.T) {
	for keys, count := range map[int]int{1: 20_000, 3: 1000, 16: 50, 17: 50, 128: 20, 5000: 2} {
		task, _ := opened(t, events.Accuracy{Task: "recall", Keys: &keys, Seed: 7}, "", count)
		prompts := map[string]bool{}
		for item := range task.Len() {
			prompt := task.Question(item).Prompt
			prompts[prompt] = true
			if status := graded(t, task, item, saying(" "+lookUp(t, prompt, keys), "stop")); status != events.Correct {
				t.Fatalf("the answer in the context is %s:\n%s", status, prompt)
			}
		}
		expect(t, fmt.Sprint("distinct prompts with keys ", keys), len(prompts), count)
	}
}

// A change here would make every stored session grade differently.
func TestRecallItemsNeverChange(t *testing.T) {
	task, _ := opened(t, events.Accuracy{Task: "recall", Keys: new(3), Seed: 1}, "", 0)
	expect(t, "first prompt", task.Question(0).Prompt,
		"Leo's number is 180. Wendy's number is 192. Sam's number is 921.\nQ: What is Leo's number?\nA: Leo's number is")
	sum := sha256.New()
	for _, spec := range []events.Accuracy{{Seed: 1}, {Seed: 2}, {Seed: 1, Keys: new(3), ContextTokens: new(300)}} {
		spec.Task = "recall"
		task, _ := opened(t, spec, "", 0)
		for item := range 50 {
			fmt.Fprintln(sum, task.Question(item).Prompt)
		}
	}
	expect(t, "digest", fmt.Sprintf("%.8x", sum.Sum(nil)), "c6153cad9e0d491d")
}

func TestRecallSizes(t *testing.T) {
	_, spec := opened(t, events.Accuracy{Task: "recall"}, "", 0)
	expect(t, "defaults", spec, events.Accuracy{
		Task: "recall", Items: 1000, Repeats: 1, Chance: 1.0 / 128, MaxTokens: 24, Keys: new(128), ContextTokens: new(0),
	})

	_, spec = opened(t, events.Accuracy{Task: "recall", ContextTokens: new(8000)}, "", 1)
	expect(t, "keys that fill the context", *spec.Keys, 613)

	task, _ := opened(t, events.Accuracy{Task: "recall", Keys: new(3), ContextTokens: new(1000)}, "", 20)
	places := map[int]bool{}
	for item := range task.Len() {
		prompt := task.Question(item).Prompt
		if words := len(strings.Fields(prompt)); words < 700 || words > 1000 {
			t.Errorf("a padded prompt has %d words", words)
		}
		places[3*strings.Index(prompt, lookUp(t, prompt, 3))/len(prompt)] = true
	}
	expect(t, "thirds of the context in which the answer lay", len(places), 3)
}

func TestRecallGradesTheFirstNumber(t *testing.T) {
	task, _ := opened(t, events.Accuracy{Task: "recall", Keys: new(3), Seed: 1}, "", 1)
	for _, c := range []struct {
		reply, finish string
		want          events.Status
	}{
		{" 180", "stop", events.Correct},
		{" 180, and Sam's is 9", "length", events.Correct},
		{"Leo's number is **180**.", "stop", events.Correct},
		{" 192, or rather 180 and", "length", events.Wrong},
		{" 1800", "length", events.Wrong},
		{" 180,000", "stop", events.Wrong},
		{" 18", "stop", events.Wrong},
		{" 18 and", "length", events.Wrong},
		{" unknown", "stop", events.Wrong},
		{"As I see it, 18", "length", events.Truncated},
		{"Let me think", "length", events.Truncated},
	} {
		expect(t, c.reply, graded(t, task, 0, saying(c.reply, c.finish)), c.want)
	}
}
