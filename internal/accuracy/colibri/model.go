package colibri

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/badinput"
	"gainsay/internal/base/input"
)

// The variables of a launch that are read or set here.
const (
	// ModelVariable names the model's folder.
	ModelVariable = "SNAP"
	// RequestsVariable names the request file.
	RequestsVariable = "SCORE"
	// prefixVariable, if set, replaces the text put before each context. It may be set to nothing.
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
	// vocabulary is 0 when it is not known, and then configErr says why.
	vocabulary int
	configErr  error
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
	m := &Model{vocabulary: c.VocabSize, configErr: err, encode: t.encode}
	if prefix, set := env[prefixVariable]; set {
		m.Prefix = prefix
	} else if strings.Contains(strings.ToLower(c.ModelType), "glm") {
		m.Prefix = glmPrefix
	}
	return m, nil
}

// Vocabulary returns the number of ids that the engine knows, by config.json.
func (m *Model) Vocabulary() (int, error) { return m.vocabulary, m.configErr }

type config struct {
	ModelType string `json:"model_type"`
	VocabSize int    `json:"vocab_size"`
}

func readConfig(path string) (c config, err error) {
	if err := readJSON(path, &c); err != nil {
		return c, err
	}
	if c.VocabSize < 1 || c.VocabSize > maxVocabulary {
		return c, badinput.Errorf(folderHint, "%s: vocab_size is missing, or outside 1 to %d", path, maxVocabulary)
	}
	return c, nil
}

func readJSON(path string, into any) error {
	text, err := input.ReadFile(path)
	if err == nil {
		err = errors.Wrap(json.Unmarshal(text, into), path)
	}
	return badinput.Mark(err, folderHint)
}
