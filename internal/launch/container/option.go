// Package container reads and writes the `run` lines of Docker and Podman.
//
// It is pure: nothing here starts a program or reads a file. A command is always
// held whole, with its program first, even where the image's ENTRYPOINT supplies
// that program, so the rest of Gainsay edits it like any other.
package container

import (
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/badinput"
)

// The runtimes.
const (
	Docker = "docker"
	Podman = "podman"
)

// Runtimes lists them in the order in which a launcher looks for one.
var Runtimes = []string{Docker, Podman}

// RuntimesOf lists those that could run a container, in that order.
func RuntimesOf(c events.Container) []string {
	if c.Runtime != nil {
		return []string{*c.Runtime}
	}
	return Runtimes
}

// Option is one flag of `run`.
type Option struct {
	// Name is the long one, with its dashes.
	Name, Value string
	// Words are the flag and its value as written.
	Words []string
}

// switches are the flags of either runtime that take no value. Every other takes one.
var switches = strings.Fields(`--detach --disable-content-trust --env-host --help --http-proxy --init --interactive --no-healthcheck
	--no-hostname --no-hosts --oom-kill-disable --passwd --privileged --publish-all --quiet --read-only --read-only-tmpfs --replace
	--rm --rmi --rootfs --sig-proxy --tls-verify --tty --unsetenv-all --use-api-socket`)

var otherNames = map[string]string{
	"-a": "--attach", "-c": "--cpu-shares", "-d": "--detach", "-e": "--env", "-h": "--hostname", "-i": "--interactive",
	"-l": "--label", "-m": "--memory", "-p": "--publish", "-P": "--publish-all", "-q": "--quiet", "-t": "--tty",
	"-u": "--user", "-v": "--volume", "-w": "--workdir", "--net": "--network",
}

// managed are the flags that attach, name, publish and remove a container. The launcher sets those itself.
var managed = strings.Fields(`--attach --cidfile --detach --detach-keys --interactive --name --publish --publish-all
	--replace --restart --rm --rmi --sig-proxy --tty`)

// String gives the option as --name or --name=value, however it was written.
func (o Option) String() string {
	if o.Value == "" && slices.Contains(switches, o.Name) {
		return o.Name
	}
	return o.Name + "=" + o.Value
}

// Options reads words that must all be flags of `run` and their values.
func Options(runArgs []string) ([]Option, error) {
	options, rest, err := leadingOptions(runArgs)
	if err == nil && (len(rest) > 0 || slices.Contains(runArgs, "--")) {
		err = badinput.Errorf("Give only the flags that go between `run` and the image. The image belongs in image, and what follows it in command.",
			"run_args has a word that is neither a flag nor a flag's value")
	}
	return options, err
}

func leadingOptions(words []string) (options []Option, rest []string, err error) {
	for len(words) > 0 && len(words[0]) > 1 && words[0][0] == '-' {
		word := words[0]
		if words = words[1:]; word == "--" {
			break
		}
		// In a cluster such as -itv, each letter but the last is a switch.
		for len(word) > 2 && word[2] != '=' && slices.Contains(switches, otherNames[word[:2]]) {
			options, word = append(options, Option{Name: otherNames[word[:2]], Words: []string{word[:2]}}), "-"+word[2:]
		}
		name, value, attached := strings.Cut(word, "=")
		if word[1] != '-' && len(name) > 2 {
			name, value, attached = word[:2], word[2:], true
		}
		o := Option{Name: name, Value: value, Words: []string{word}}
		if long, ok := otherNames[name]; ok {
			o.Name = long
		}
		if !attached && !slices.Contains(switches, o.Name) {
			if len(words) == 0 {
				return nil, nil, badinput.Errorf("Give its value, or write "+name+"=true if it is a switch.", "the run flag %s has no value", name)
			}
			o.Value, o.Words, words = words[0], append(o.Words, words[0]), words[1:]
		}
		options = append(options, o)
	}
	return options, words, nil
}

// optionsOf is for run_args that have been checked.
func optionsOf(runArgs []string) []Option {
	options, _, _ := leadingOptions(runArgs)
	return options
}

func wordsOf(options []Option) []string {
	words := []string{}
	for _, o := range options {
		words = append(words, o.Words...)
	}
	return words
}

// Meaning returns run_args in a canonical form, which ignores how flags are spelled and the order of different flags.
func Meaning(runArgs []string) (meaning []string) {
	options := optionsOf(runArgs)
	slices.SortStableFunc(options, func(a, b Option) int { return strings.Compare(a.Name, b.Name) })
	for _, o := range options {
		meaning = append(meaning, o.String())
	}
	return meaning
}

// Value returns the value of the last flag with that long name.
func Value(runArgs []string, name string) (value string, found bool) {
	for _, o := range optionsOf(runArgs) {
		if o.Name == name {
			value, found = o.Value, true
		}
	}
	return value, found
}
