package evaluation

import (
	"encoding/json"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/accuracy/colibri"
	"gainsay/internal/accuracy/task"
	"gainsay/internal/launch/engine"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/session/summary"
)

// DryRun is what an evaluation would launch and ask.
type DryRun struct {
	Task *summary.Task `json:"task"`
	// Command is null for a server that is already running, and URL for one that would be launched.
	Command   *string                    `json:"command"`
	URL       *string                    `json:"url"`
	DataHash  string                     `json:"data_hash"`
	MaxTokens int                        `json:"max_tokens"`
	ExtraBody map[string]json.RawMessage `json:"extra_body"`
	// Requests has an entry for each item, however often it would be asked.
	Requests []DryQuestion `json:"requests"`
}

// DryQuestion is one item's question.
type DryQuestion struct {
	ItemID string `json:"item_id"`
	// Form is chat, completion or likelihood.
	Form          string   `json:"form"`
	Prompt        string   `json:"prompt"`
	Stop          []string `json:"stop"`
	Continuations []string `json:"continuations"`
	// ScoreLines holds each continuation's line in colibri's request file. It is
	// null for other engines, and while the model's tokenizer.json is not there.
	ScoreLines []string `json:"score_lines"`
}

var formNames = map[task.Form]string{task.Chat: "chat", task.Completion: "completion", task.Likelihood: "likelihood"}

// Dry lists the questions of a plan whose task has that data.
func Dry(plan *events.Plan, data []byte) (*DryRun, error) {
	spec := plan.Accuracy
	t, err := task.Open(*spec, data)
	if err != nil {
		return nil, err
	}
	dry := &DryRun{Task: summary.TaskOf(spec), DataHash: summary.DataHash(spec), MaxTokens: spec.MaxTokens, ExtraBody: spec.ExtraBody}
	switch server := plan.Server; {
	case server.URL == nil:
		argv, env, err := recipe.Preview(server, server.Baseline)
		if err != nil {
			return nil, err
		}
		dry.Command = new(recipe.Shell(argv, env, server.Baseline.Unset))
	case *server.URL != "":
		dry.URL = server.URL
	}
	for item := range t.Len() {
		q := t.Question(item)
		dry.Requests = append(dry.Requests, DryQuestion{t.ID(item), formNames[q.Form], q.Prompt, q.Stop, q.Continuations, nil})
	}
	if plan.Server.Baseline.Engine == engine.Colibri {
		err = dry.addScoreLines(plan, t)
	}
	return dry, err
}

func (dry *DryRun) addScoreLines(plan *events.Plan, t task.Task) error {
	model, err := colibri.Open(plan.Dir, plan.Server.Baseline.Env)
	if errors.Is(err, colibri.ErrNoTokenizer) {
		return nil
	} else if err != nil {
		return err
	}
	for item := range dry.Requests {
		requests, err := model.Requests(t.Question(item))
		if err != nil {
			return errors.Wrapf(err, "item %s", t.ID(item))
		}
		for _, r := range requests {
			dry.Requests[item].ScoreLines = append(dry.Requests[item].ScoreLines, r.String())
		}
	}
	return nil
}
