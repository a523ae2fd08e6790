package engine

import (
	"path"
	"slices"

	"gainsay/internal/launch/argv"
)

// ModelPath returns the model that a launch names, or "". It may be a file, a
// folder or a repository's id, and a path may be relative to the launch's folder.
func (e Engine) ModelPath(words []string, env map[string]string) string {
	line := e.Spelling.Parse(words)
	if model, ok := argv.Value(line.Flags, e.ModelFlags...); ok {
		return model
	}
	if servesModel(line) {
		return line.Positional[1]
	}
	for _, word := range words {
		if path.Ext(word) == ".gguf" && e.modelVariable == "" && !argv.IsFlag(word) {
			return word
		}
	}
	return env[e.modelVariable]
}

func servesModel(line argv.Line) bool {
	return len(line.Positional) > 1 && line.Positional[0] == "serve"
}

// WithOneModel moves the value of a model flag to the place of MODEL in
// `serve MODEL`, for an engine that refuses a line with both.
func (e Engine) WithOneModel(line argv.Line) argv.Line {
	model, flagged := argv.Value(line.Flags, e.ModelFlags...)
	if !e.OneModel || !flagged || !servesModel(line) {
		return line
	}
	line.Positional = slices.Concat(line.Positional[:1], []string{model}, line.Positional[2:])
	line.Flags = slices.DeleteFunc(slices.Clone(line.Flags), func(f argv.Flag) bool { return slices.Contains(e.ModelFlags, f.Name) })
	return line
}

// ChooseModel returns the model to ask a server for when the user has named
// none, from the words that launched it, if known, and the ids in /v1/models.
// It is "" when neither says. The error is bad input: the user has to choose.
func (e Engine) ChooseModel(words, listed []string) (string, error) {
	switch {
	case e.chooseModel != nil:
		return e.chooseModel(e.Spelling.Parse(words).Flags, listed)
	case len(listed) == 0:
		return "", nil
	}
	return listed[0], nil
}
