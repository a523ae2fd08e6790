package task

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/base/input"
	"gainsay/internal/dev/testenv"
)

func TestGSM8KFilters(t *testing.T) {
	for reply, want := range map[string][2]string{
		"#### 1,234":                     {"1234", "1234"},
		"It costs $18.":                  {noAnswer, "18"},
		"#### 18.00":                     {"18.00", "18.00"},
		"#### 18\nCheck: 9*2 in 2 steps": {"18", "2"},
		"So 18. Done...":                 {noAnswer, ".."},
		"pages 3-5":                      {noAnswer, "-5"},
		"#### -3\n#### 4":                {"-3", "4"},
		"No idea":                        {noAnswer, noAnswer},
	} {
		strict, flexible := extractNumbers(reply)
		expect(t, reply, [2]string{strict, flexible}, want)
	}
}

const sum = `{"question":"What is 600+600?","answer":"Add them.\n#### 1,200"}`

func TestGSM8KScoresByTheChosenFilterAndMarksBoth(t *testing.T) {
	for extract, want := range map[string]events.Status{"strict": events.Wrong, "flexible": events.Correct} {
		task, _ := opened(t, events.Accuracy{Task: "gsm8k", Extract: &extract}, dataFile(t, sum), 0)
		status, _, marks := task.Grade(t.Context(), 0, saying("It is $1200.", "stop"))
		expect(t, extract, status, want)
		expect(t, extract, marks, map[string]bool{"strict": false, "flexible": true})
		expect(t, "cut off", graded(t, task, 0, saying("First, 600", "length")), events.Truncated)
	}
}

func TestEveryGSM8KReferenceIsCorrect(t *testing.T) {
	path := testenv.SharedData(t, "evals/gsm8k/test.jsonl")
	task, spec := opened(t, events.Accuracy{Task: "gsm8k"}, path, 0)
	expect(t, "items", spec.Items, 1319)
	expect(t, "examples", *spec.Examples, "train_first200.jsonl (200 examples)")
	rows, err := input.Rows(path)
	if err != nil {
		t.Fatal(err)
	}
	for item, row := range rows {
		status, _, marks := task.Grade(t.Context(), item, saying(row.Fields["answer"], "stop"))
		if status != events.Correct || !marks["strict"] || !marks["flexible"] {
			t.Errorf("line %d is %s with %v", row.Line, status, marks)
		}
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "pinned hash", gsm8kTest.sha256, fmt.Sprintf("%x", sha256.Sum256(data)))
}

func TestExamplesAreDrawnAsPythonDrawsThem(t *testing.T) {
	expect(t, "first draw", pythonSampler(fewShotSeed)(7473, shots), []int{6374, 3610, 957, 61, 742})
}

func TestWithoutATrainFileTheBuiltInExamplesAreUsedAndStated(t *testing.T) {
	// Its name must not make the data its own source of examples.
	path := filepath.Join(t.TempDir(), "train.jsonl")
	if err := os.Rename(dataFile(t, sum), path); err != nil {
		t.Fatal(err)
	}
	var progress strings.Builder
	spec := events.Accuracy{Task: "gsm8k"}
	blob, err := Prepare(t.Context(), &spec, path, 0, &progress)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "examples", *spec.Examples, "built in")
	expect(t, "notice", strings.Contains(progress.String(), "built-in examples"), true)
	expect(t, "worked answers", strings.Count(string(blob), "#### "), shots)
}

func TestGSM8KIsDownloadedOnceAgainstItsPins(t *testing.T) {
	files := map[string]string{"/test": sum, "/tampered": sum + " "}
	for n := range 30 {
		files["/train"] += fmt.Sprintf(`{"question":"Example %d?","answer":"#### %[1]d"}`+"\n", n)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, files[r.URL.Path]) }))
	defer server.Close()
	t.Setenv("GAINSAY_CACHE", t.TempDir())
	defer func(test, train published) { gsm8kTest, gsm8kTrain = test, train }(gsm8kTest, gsm8kTrain)
	gsm8kTrain.url = server.URL + "/train"
	gsm8kTrain.sha256 = fmt.Sprintf("%x", sha256.Sum256([]byte(files["/train"])))
	gsm8kTest.url, gsm8kTest.sha256 = server.URL+"/tampered", fmt.Sprintf("%x", sha256.Sum256([]byte(sum)))
	if _, err := Prepare(t.Context(), &events.Accuracy{Task: "gsm8k"}, "", 0, nil); err == nil || !strings.Contains(err.Error(), "SHA-256") {
		t.Errorf("a file with another hash gave %v", err)
	}

	gsm8kTest.url = server.URL + "/test"
	want := ""
	for _, n := range []int{24, 14, 3, 0, 2} { // random.Random(1234).sample(range(30), 5)
		want += fmt.Sprintf("Question: Example %d?\nAnswer: #### %[1]d\n\n", n)
	}
	for range 2 {
		task, _ := opened(t, events.Accuracy{Task: "gsm8k"}, "", 0)
		expect(t, "prompt", task.Question(0).Prompt, want+"Question: What is 600+600?\nAnswer:")
		server.Close()
	}
}
