package task

import (
	"testing"

	"gainsay/events"
)

func TestQAComparesAfterTrimmingAndCaseFolding(t *testing.T) {
	path := dataFile(t, `{"prompt":"  Street? ","answer":"Straße"}`+"\n"+`{"prompt":"Agent?","answer":"007"}`)
	task, spec := opened(t, events.Accuracy{Task: "qa"}, path, 0)
	expect(t, "question", task.Question(0), Question{Form: Chat, Prompt: "  Street? "})
	expect(t, "chance", spec.Chance, 0.5)
	for _, c := range []struct {
		item          int
		reply, finish string
		want          events.Status
	}{
		{0, "\n STRASSE ", "stop", events.Correct},
		{0, "Straße", "length", events.Correct},
		{0, "Straße.", "stop", events.Wrong},
		{0, "The word is", "length", events.Truncated},
		{1, "007", "stop", events.Correct},
		{1, "7", "stop", events.Wrong},
	} {
		expect(t, c.reply, graded(t, task, c.item, saying(c.reply, c.finish)), c.want)
	}
	expect(t, "empty, then right", graded(t, task, 1, append(saying("", "stop"), saying("007", "stop")...)), events.Correct)
}

func TestExtractPicksTheAnswerOutOfAReply(t *testing.T) {
	path := dataFile(t, "prompt,answer\np,42\n")
	for pattern, want := range map[string]events.Status{
		`Answer: (\d+)`:       events.Wrong,
		`(?s).*Answer: (\d+)`: events.Correct,
		`4\d`:                 events.Correct,
		`(none)|: (4\d)`:      events.Correct,
		`absent`:              events.Wrong,
	} {
		task, _ := opened(t, events.Accuracy{Task: "qa", Extract: &pattern}, path, 0)
		expect(t, pattern, graded(t, task, 0, saying("Answer: 7\nNo. Answer: 42.", "stop")), want)
	}
}

func TestEqualItemsHashEqualHoweverTheyWereSaved(t *testing.T) {
	hash := func(content string, limit int) string {
		_, spec := opened(t, events.Accuracy{Task: "qa"}, dataFile(t, content), limit)
		return spec.Data.SHA256
	}
	want := hash("prompt,answer\n\"a,\nb\",1.50\né,x\n", 0)
	for _, content := range []string{
		"\ufeffAnswer;Prompt;Note\r\n\r\n1.50;\"a,\r\nb\";hard\r\n x ;é;\r\n",
		`[{"answer": 1.50, "prompt": "a,\nb"}, {"prompt": "\u00e9", "answer": "x"}, {"prompt": "beyond", "answer": "the limit"}]`,
	} {
		expect(t, content, hash(content, 2), want)
	}
	if hash("prompt,answer\n\"a,\nb\",1.5\né,x\n", 0) == want {
		t.Error("another answer has the same hash")
	}
}

func TestItemsCountByDistinctPrompt(t *testing.T) {
	for name, c := range map[string]struct {
		rows                     string
		limit, items, duplicates int
	}{
		"copies":                            {"a,1\na,1\nb,2\na,1\n", 0, 2, 2},
		"copies with another answer":        {"a,1\na,2\n", 0, 1, 1},
		"other spacing or letter case":      {"a b,1\n a  b,1\nA B,1\n", 0, 1, 2},
		"letter case that is the question":  {"a,lower\nA,upper\n", 0, 2, 0},
		"a limit, which counts the kept":    {"a,1\na,1\nb,2\nc,3\nc,3\n", 2, 2, 1},
		"other prompts with the one answer": {"a,1\nb,1\n", 0, 2, 0},
	} {
		task, spec := opened(t, events.Accuracy{Task: "qa"}, dataFile(t, "prompt,answer\n"+c.rows), c.limit)
		expect(t, name, [3]int{task.Len(), spec.Items, spec.Duplicates}, [3]int{c.items, c.items, c.duplicates})
	}
}

func TestChanceIsWhatTheCommonestAnswerScores(t *testing.T) {
	_, spec := opened(t, events.Accuracy{Task: "qa"}, dataFile(t, "prompt,answer\na,no\nb,No\nc,no\nd,yes\n"), 0)
	expect(t, "chance", spec.Chance, 0.75)
}
