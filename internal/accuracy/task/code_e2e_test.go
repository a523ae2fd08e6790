//go:build e2e

package task

import (
	"runtime"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"gainsay/events"
	"gainsay/internal/accuracy/humaneval"
	"gainsay/internal/base/input"
	"gainsay/internal/dev/testenv"
)

// gradeCode grades one reply for each problem, and counts the statuses.
func gradeCode(t *testing.T, task Task, replies map[string]string) map[events.Status]int {
	t.Helper()
	var group errgroup.Group
	var mu sync.Mutex
	counts := map[events.Status]int{}
	group.SetLimit(runtime.GOMAXPROCS(0))
	for item := range task.Len() {
		group.Go(func() error {
			status, detail, _ := task.Grade(t.Context(), item, []events.Reply{{Text: new(replies[task.ID(item)])}})
			if detail != "" {
				t.Logf("%s: %s: %s", task.ID(item), status, detail)
			}
			mu.Lock()
			defer mu.Unlock()
			counts[status]++
			return nil
		})
	}
	_ = group.Wait()
	return counts
}

func TestRealCodeScoresMatchThePublishedOnes(t *testing.T) {
	needSandbox(t)
	for suite, runs := range map[humaneval.Suite]map[string]struct{ empty, correct int }{
		humaneval.Original: {"qwythos-v2-lcpp": {8, 139}, "qwythos-v2-mlx": {26, 129}},
		humaneval.Plus:     {"qwythos-v2-lcpp": {8, 129}, "qwythos-v2-mlx": {26, 123}},
	} {
		path := testenv.SharedData(t, codeFiles[suite])
		task := openCodeTask(t, suite, path, 0)

		t.Run(string(suite)+" canonical", func(t *testing.T) {
			replies := map[string]string{}
			for _, p := range task.(*code).problems {
				replies[p.ID] = "```python\n" + p.Prompt + p.Canonical + "\n```"
			}
			if got := gradeCode(t, task, replies); got[events.Correct] != 164 {
				t.Errorf("got %v", got)
			}
		})
		for run, want := range runs {
			t.Run(string(suite)+" "+run, func(t *testing.T) {
				rows, err := input.Rows(testenv.SharedData(t, "evals/showdown/"+run+"/samples.raw.jsonl"), "task_id", "solution")
				if err != nil {
					t.Fatal(err)
				}
				replies := map[string]string{}
				for _, row := range rows {
					replies[row.Fields["task_id"]] = row.Fields["solution"]
				}
				got := gradeCode(t, task, replies)
				if got[events.Empty] != want.empty || got[events.Correct] != want.correct || got[events.Wrong] != 164-want.empty-want.correct {
					t.Errorf("got %v, want %+v", got, want)
				}
			})
		}
	}
}
