package formats

import (
	"context"
	"io"
	"time"

	"gainsay/events"
	"gainsay/internal/accuracy/colibri"
	"gainsay/internal/accuracy/task"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/outfile"
	"gainsay/internal/exchange/colibricsv"
	"gainsay/internal/launch/engine"
	"gainsay/internal/session/sessions"
)

func writeColibri(ctx context.Context, j Export) error {
	doc, p := j.View.Session(), j.View.State.Plan()
	if p.Server.Baseline.Engine != engine.Colibri || p.Accuracy == nil || p.Accuracy.Data == nil {
		return badinput.Errorf("choose another format", "session %s did not run colibri, so it lacks the token counts and greedy flags of that format", doc.Name)
	}
	t, _, err := sessions.OpenTask(ctx, j.Log, p.Accuracy)
	if err != nil {
		return err
	}
	results := colibricsv.Results{
		Model: p.Server.Baseline.Env[colibri.ModelVariable], Task: p.Accuracy.Task, Seed: p.Accuracy.Seed,
		Started: doc.StartedAt.Local(), Took: time.Duration(doc.ChargedS * float64(time.Second)),
	}
	for number, answer := range j.View.Sitting("").Answers {
		var q colibricsv.Question
		q.Choices, q.Gold = task.Choices(t, number%t.Len())
		if answer != nil && len(answer.Tries) > 0 && (answer.Grade == nil || answer.Grade.Status != events.Errored) {
			last := answer.Tries[len(answer.Tries)-1]
			if scores := colibri.Scores(last); last.Error == nil && len(scores) == len(q.Choices) {
				q.Scores = scores
			}
		}
		results.Questions = append(results.Questions, q)
	}
	return outfile.Write(j.Path, func(w io.Writer) error { return colibricsv.Write(w, results) })
}
