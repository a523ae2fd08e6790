package main

import (
	"context"
	"io"
	"time"

	"gainsay/events"
	"gainsay/internal/badinput"
	"gainsay/internal/colibri"
	"gainsay/internal/engine"
	"gainsay/internal/exchange"
	"gainsay/internal/exchange/colibricsv"
	"gainsay/internal/task"
)

func init() {
	registerImport(importFormat{
		name: "colibri", what: "the results CSV of colibri's harness", read: colibricsv.Read, flags: []string{"task", "measure"},
		claims: func(source *exchange.Source) bool {
			text, err := source.Text()
			return err == nil && colibricsv.Claims(text)
		},
	})
	registerExport(exportFormat{name: "colibri", what: "the results CSV of an evaluation on colibri", write: exportColibri})
}

// checkColibriModel refuses a model folder that cannot give requests, before a session is made for it.
func checkColibriModel(p *events.Plan) error {
	if p.Server.Baseline.Engine != engine.Colibri {
		return nil
	}
	model, err := colibri.Open(p.Dir, p.Server.Baseline.Env)
	if err == nil {
		_, err = model.Vocabulary()
	}
	return err
}

func exportColibri(ctx context.Context, j exportJob) error {
	doc, p := j.view.Session(), j.view.State.Plan()
	if p.Server.Baseline.Engine != engine.Colibri || p.Accuracy == nil || p.Accuracy.Data == nil {
		return badinput.Errorf("choose another format", "session %s did not run colibri, so it lacks the token counts and greedy flags of that format", doc.Name)
	}
	data, err := j.store.Log().GetBlob(ctx, *p.Accuracy.Data)
	if err != nil {
		return err
	}
	t, err := task.Open(*p.Accuracy, data)
	if err != nil {
		return err
	}
	results := colibricsv.Results{
		Model: p.Server.Baseline.Env[colibri.ModelVariable], Task: p.Accuracy.Task, Seed: p.Accuracy.Seed,
		Started: doc.StartedAt.Local(), Took: time.Duration(doc.ChargedS * float64(time.Second)),
	}
	for number, answer := range j.view.Sitting("").Answers {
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
	return writeExport(j.path, func(w io.Writer) error { return colibricsv.Write(w, results) })
}
