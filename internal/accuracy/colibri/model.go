package colibri

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/ollama/ollama/mlxrunner/tokenizer"

	"gainsay/internal/base/badinput"
	"gainsay/internal/base/input"
)

// The variables of a launch that are read or set here.
const (
	// ModelVariable names the model's folder.
	ModelVariable = "SNAP"
	// RequestsVariable names the request file.
	RequestsVariable = "SCORE"
	// prefixVariable stands in for the text before each context, even when it is empty.
	prefixVariable = "EVAL_PREFIX"
)

const (
	// glmPrefix opens every sequence that a GLM model was trained on.
	glmPrefix     = "[gMASK]<sop>"
	maxVocabulary = 1 << 24
	folderHint    = "Set SNAP in server.env to the folder that holds the weights, config.json and tokenizer.json."
)

// ErrNoTokenizer says that the model's folder, or the tokenizer in it, is not there.
var ErrNoTokenizer = errors.New("there is no tokenizer.json")

// Model is what a model's folder says about its tokens.
type Model struct {
	// Prefix is joined to the front of each context.
	Prefix string
	// vocabulary is 0 when it is not known, and then unbounded says why.
	vocabulary int
	unbounded  error
	encode     func(string) []int32
}

// Open reads the model of a launch that has those variables and runs in dir.
// Only a [Batch] needs config.json, so its absence is no error yet.
func Open(dir string, env map[string]string) (*Model, error) {
	folder := env[ModelVariable]
	if folder == "" {
		return nil, badinput.Errorf(folderHint, "%s is not set, so colibri has no model", ModelVariable)
	}
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(dir, folder)
	}
	path := filepath.Join(folder, "tokenizer.json")
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, badinput.Mark(errors.Wrap(ErrNoTokenizer, folder), folderHint)
	}
	t, err := readTokenizer(path)
	if err != nil {
		return nil, err
	}
	c, err := readConfig(filepath.Join(folder, "config.json"))
	m := &Model{vocabulary: c.VocabSize, unbounded: err, encode: func(text string) []int32 { return t.Encode(text, false) }}
	if prefix, set := env[prefixVariable]; set {
		m.Prefix = prefix
	} else if strings.Contains(strings.ToLower(c.ModelType), "glm") {
		m.Prefix = glmPrefix
	}
	return m, nil
}

// Vocabulary returns the number of ids that the engine knows, by config.json.
func (m *Model) Vocabulary() (int, error) { return m.vocabulary, m.unbounded }

type config struct {
	ModelType string `json:"model_type"`
	VocabSize int    `json:"vocab_size"`
}

func readConfig(path string) (c config, err error) {
	if _, err := readJSON(path, &c); err != nil {
		return c, err
	}
	if c.VocabSize < 1 || c.VocabSize > maxVocabulary {
		return c, badinput.Errorf(folderHint, "%s: vocab_size is missing, or outside 1 to %d", path, maxVocabulary)
	}
	return c, nil
}

func readTokenizer(path string) (*tokenizer.Tokenizer, error) {
	const hint = "GLM's own tokenizer.json works, as does any byte-level BPE that is split by a regular expression."
	var file tokenizerFile
	text, err := readJSON(path, &file)
	if err != nil {
		return nil, err
	}
	if problem := file.problem(); problem != "" {
		return nil, badinput.Errorf(hint, "%s: %s", path, problem)
	}
	t, err := tokenizer.LoadFromBytes(text)
	return t, badinput.Mark(errors.Wrap(err, path), hint)
}

func readJSON(path string, into any) ([]byte, error) {
	text, err := input.ReadFile(path)
	if err == nil {
		err = errors.Wrap(json.Unmarshal(text, into), path)
	}
	return text, badinput.Mark(err, folderHint)
}

// tokenizerFile holds the parts of tokenizer.json that the library trusts, or
// passes over in silence. Wrong tokens would show only as a slightly low score.
type tokenizerFile struct {
	Model struct {
		Vocab map[string]int
	}
	Normalizer    *struct{ Type string }
	PostProcessor postProcessor `json:"post_processor"`
	AddedTokens   []struct {
		ID             int
		Content        string
		LStrip, RStrip bool
		SingleWord     bool `json:"single_word"`
	} `json:"added_tokens"`
}

type postProcessor struct {
	Type       string
	Processors []postProcessor
	Single     []json.RawMessage
}

func (p postProcessor) addsTokens() bool {
	switch p.Type {
	case "", "ByteLevel", "Sequence":
		return slices.ContainsFunc(p.Processors, postProcessor.addsTokens)
	case "TemplateProcessing":
		return len(p.Single) > 1 // the text itself is one part
	}
	return true
}

func (f tokenizerFile) problem() string {
	ids := slices.Collect(maps.Values(f.Model.Vocab))
	for _, t := range f.AddedTokens {
		if t.LStrip || t.RStrip || t.SingleWord {
			return "the added token " + t.Content + " uses lstrip, rstrip or single_word, which is not supported"
		}
		ids = append(ids, t.ID)
	}
	switch {
	case len(f.Model.Vocab) == 0:
		return "it has no vocabulary"
	case slices.Min(ids) < 0 || slices.Max(ids) >= maxVocabulary:
		return "a token's id is out of range"
	case f.Normalizer != nil && f.Normalizer.Type != "NFC":
		return "the normalizer " + f.Normalizer.Type + " is not supported"
	case f.PostProcessor.addsTokens():
		return "its post-processor adds tokens, which is not supported"
	}
	return ""
}
