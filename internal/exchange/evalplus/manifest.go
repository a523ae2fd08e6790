package evalplus

import (
	"cmp"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/secret"
	"gainsay/internal/exchange"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/engine"
)

// manifest is Showdown's record of a run. Its CPU idle figure is not read, because Showdown measures it after the run.
type manifest struct {
	RunID      string  `json:"run_id"`
	Label      string  `json:"label"`
	Runtime    string  `json:"runtime"`
	RecordedAt *string `json:"recorded_at"`
	Provenance struct {
		ServerCommand string `json:"server_cmd"`
		MaxTokens     *int   `json:"max_new_tokens"`
	} `json:"provenance"`
	Model struct {
		Path   *string `json:"path"`
		SHA256 *string `json:"sha256"`
	} `json:"model"`
	Environment struct {
		Host *string `json:"host"`
	} `json:"environment"`
	Results struct {
		Total *int `json:"total_tasks"`
		Empty *int `json:"empty_completions"`
	} `json:"results"`
}

// describe adds what a manifest, which may be nil, says about the run.
func describe(im *exchange.Import, file *exchange.Source) error {
	if file == nil {
		return nil
	}
	var m manifest
	if err := file.Decode(&m); err != nil {
		return err
	}
	if m.Runtime == "lcpp" {
		m.Runtime = engine.LlamaCPP
	}
	im.Name, im.Runtime, im.Host = cmp.Or(m.RunID, im.Name), &m.Runtime, m.Environment.Host
	im.Model = &events.Model{Name: cmp.Or(m.Label, m.RunID), Path: m.Model.Path, SHA256: m.Model.SHA256}
	im.Source.RecordedAt = cmp.Or(im.Source.RecordedAt, m.RecordedAt)
	im.Evaluation.MaxTokens = m.Provenance.MaxTokens
	im.Argv = masked(m.Provenance.ServerCommand)
	card := im.Evaluation.Scorecard
	if total := m.Results.Total; total != nil && *total != card.Items-card.Missing {
		im.Notef("The manifest counts %d replies, and the files hold %d.", *total, card.Items-card.Missing)
	}
	if empty := m.Results.Empty; empty != nil && *empty != card.Empty {
		im.Notef("The manifest counts %d empty replies, and the files hold %d.", *empty, card.Empty)
	}
	return nil
}

// masked splits a command and hides any credential in it, since an event can never be deleted.
func masked(line string) []string {
	words, err := argv.SplitArgs(line, nil)
	if err != nil {
		words = strings.Fields(line)
	}
	var safe []string
	for i, word := range words {
		previous := words[max(i-1, 0)]
		name, value, joined := strings.Cut(word, "=")
		switch {
		case i > 0 && argv.IsFlag(words[i-1]) && !strings.Contains(words[i-1], "=") && secret.IsCredential(words[i-1]):
			word = "[secret]"
		case joined && secret.IsCredential(name) && value != "":
			word = name + "=[secret]"
		case secret.IsLiteral(secret.Label("", previous), word):
			word = "[secret]"
		}
		safe = append(safe, word)
	}
	return safe
}
