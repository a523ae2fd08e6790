package colibricsv

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cockroachdb/errors"

	"gainsay/internal/accuracy/colibri"
)

// Results is one run to write.
type Results struct {
	Model, Task string
	Seed        int64
	Started     time.Time
	Took        time.Duration
	Questions   []Question
}

// Question has a score for each of its choices, or none when it is missing or errored.
type Question struct {
	Choices []string
	Gold    int
	Scores  []colibri.Score
}

// Write writes the run. It ends in the finished trailer only when every question has its scores.
func Write(w io.Writer, r Results) error {
	var out bytes.Buffer
	fmt.Fprintf(&out, "%ssnap=%s tasks=%s limit=%d seed=%d started=%s\n%s\n", runMark,
		// The format has no quoting, so a comma would start a spreadsheet's next cell.
		strings.NewReplacer("\n", " ", "\r", " ", ",", " ", ";", " ", "\t", " ").Replace(r.Model),
		r.Task, len(r.Questions), r.Seed, r.Started.Format("2006-01-02T15:04:05"), columns)
	var requests, scored, tokens, unscored int
	for number, q := range r.Questions {
		for choice, s := range q.Scores {
			greedy := 0
			if s.Greedy {
				greedy = 1
			}
			fmt.Fprintf(&out, "%d,%s,%d,%d,%d,%d,%d,%s,%d\n",
				requests+choice, r.Task, number, choice, s.Tokens, utf8.RuneCountInString(q.Choices[choice]), q.Gold, s.Text, greedy)
			scored, tokens = scored+1, tokens+s.Tokens
		}
		requests += len(q.Choices)
		if len(q.Scores) == 0 {
			unscored++
		}
	}
	totals := fmt.Sprintf("%d/%d in %.0fs, tokens=%d", scored, requests, r.Took.Seconds(), tokens)
	if unscored == 0 {
		fmt.Fprintf(&out, "%s %s, exit=0\n", finishedMark, totals)
	} else {
		fmt.Fprintf(&out, "%s %s, exit=1; error=%d of %d questions are missing or errored\n", incompleteMark, totals, unscored, len(r.Questions))
	}
	_, err := out.WriteTo(w)
	return errors.Wrap(err, "writing colibri's results")
}
