package container

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/engine"
)

// EntrypointMark stands for the image's own ENTRYPOINT, as a command's first word.
const EntrypointMark = "{entrypoint}"

var reference = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_./:-]*(?:@[a-z0-9]+:[0-9a-f]{32,})?$`)

// Repository returns an image's name without its tag and digest.
func Repository(image string) string {
	name, _, _ := strings.Cut(image, "@")
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		return name[:colon]
	}
	return name
}

// AtDigest pins an image to one build. The tag is kept, because it helps readers and tells Gainsay which engine the image holds.
func AtDigest(image string, digest *string) string {
	if digest == nil || strings.Contains(image, "@") {
		return image
	}
	return image + "@" + *digest
}

// entrypoint returns the container's ENTRYPOINT and default arguments, from --entrypoint or from the list of known images.
func entrypoint(c events.Container) (words, args []string) {
	if value, given := Value(c.RunArgs, "--entrypoint"); given {
		// Podman takes several words as JSON.
		if json.Unmarshal([]byte(value), &words) != nil && value != "" {
			words = []string{value}
		}
		return words, nil
	}
	name, _, _ := strings.Cut(c.Image, "@")
	if name = path.Base(name); !strings.Contains(name, ":") {
		name += ":latest"
	}
	known := engine.ServerImage(name)
	return known.Entrypoint, known.Args
}

// withEntrypoint returns the whole command that runs when args follow the image on a `run` line.
func withEntrypoint(c events.Container, args []string) []string {
	first, usual := entrypoint(c)
	if len(args) == 0 {
		args = usual
	}
	if len(first) == 0 && (len(args) == 0 || argv.IsFlag(args[0])) {
		first = []string{EntrypointMark}
	}
	return slices.Concat(first, args)
}

var interpreter = regexp.MustCompile(`^(?:python[0-9.]*|(?:ba)?sh|env|numactl|taskset|.*\.(?:sh|py))$`)

// Complete returns a plan's command with its program first. The plan may give
// the whole command, or only the words that would follow the image.
func Complete(c events.Container, words []string) []string {
	if len(words) > 0 && !argv.IsFlag(words[0]) {
		first, _ := entrypoint(c)
		_, overridden := Value(c.RunArgs, "--entrypoint")
		program := engine.Guess(words).Name != engine.OpenAI || interpreter.MatchString(path.Base(words[0]))
		if len(first) == 0 || words[0] == first[0] || words[0] == EntrypointMark || program && !overridden {
			return slices.Clone(words)
		}
	}
	return withEntrypoint(c, words)
}

// Arguments returns what to put after the image to run a whole command. If whole is
// true, that is the entire command, and the image's entrypoint must be cleared.
func Arguments(c events.Container, command []string) (args []string, whole bool) {
	first, _ := entrypoint(c)
	switch {
	case command[0] == EntrypointMark:
		return command[1:], false
	case len(command) >= len(first) && slices.Equal(command[:len(first)], first):
		return command[len(first):], false
	}
	return command, true
}
