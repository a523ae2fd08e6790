package recipe_test

import (
	"flag"
	"maps"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"gainsay/events"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/recipe"
)

func TestMain(m *testing.M) {
	// The command line, which is parsed later, can still ask for another seed.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var (
	names = []string{"--a", "--b-c", "-d", "--list", "--e.f"}
	// An operand is anything but a flag. Each of these could be taken for more than one word, or for syntax.
	operand = rapid.OneOf(
		rapid.SampledFrom([]string{"", "-1", "-.5", "-", "--a b", "end}", `{"t": "x  --a y"}`, `["*", "it's"]`, "$HOME", "~", "a=b", "#", `\`, "\n", "if"}),
		rapid.StringOf(rapid.RuneFrom([]rune("ab1 \t\n'\"\\$`{}[]*?~#&;|<>()!=,:é"))),
	)
	// A group is a flag with its operands, in either spelling.
	group = rapid.Custom(func(t *rapid.T) []string {
		name, values := rapid.SampledFrom(names).Draw(t, "name"), rapid.SliceOfN(operand, 0, 3).Draw(t, "values")
		if len(values) > 0 && rapid.Bool().Draw(t, "attached") {
			name, values = name+"="+values[0], values[1:]
		}
		return append([]string{name}, values...)
	})
	groups = rapid.SliceOfN(group, 0, 6)
	head   = []string{"python", "-m", "srv", "model", "--port", "{port}"}
)

func nameOf(group []string) string { return argv.Flag{Words: group}.Written() }

func lineOf(groups [][]string) events.Launch {
	return events.Launch{Engine: "openai", Argv: slices.Concat(head, slices.Concat(groups...))}
}

func without(groups [][]string, name string) [][]string {
	return slices.DeleteFunc(slices.Clone(groups), func(g []string) bool { return nameOf(g) == name })
}

func TestRemovalOrphansNoOperandAndNeighboursKeepTheirBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base, name := groups.Draw(t, "base"), rapid.SampledFrom(names).Draw(t, "removed")
		got, _ := apply(t, today, lineOf(base), events.Variant{RemoveArgs: [][]string{{name}}})
		sameWords(t, got.Argv, lineOf(without(base, name)).Argv)
	})
}

func TestRemovalIsIdempotent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := events.Variant{RemoveArgs: groups.Draw(t, "removed")}
		once, _ := apply(t, today, lineOf(groups.Draw(t, "base")), v)
		twice, _ := apply(t, today, once, v)
		sameWords(t, twice.Argv, once.Argv)
	})
}

func TestAnAddedFlagArrivesOnceAndNeighboursKeepTheirBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base, added := groups.Draw(t, "base"), group.Draw(t, "added")
		got, _ := apply(t, today, lineOf(base), events.Variant{ExtraArgs: added})
		sameWords(t, got.Argv, lineOf(append(without(base, nameOf(added)), added)).Argv)
	})
}

func TestThePrintedRecipeParsesBackToTheSameArgv(t *testing.T) {
	printer := script(t, `printf '%s\0' "$A" "$@"`)
	rapid.Check(t, func(t *rapid.T) {
		words := slices.Concat([]string{printer}, slices.Concat(groups.Draw(t, "flags")...))
		env := map[string]string{"A": operand.Draw(t, "variable")}
		unset := rapid.SampledFrom([][]string{nil, {"B", "C"}}).Draw(t, "unset")
		line := recipe.Shell(words, env, unset)

		back, err := argv.SplitCommand(line, []string{"HOME=/home/u"})
		if err != nil || !maps.Equal(back.Env, env) {
			t.Fatalf("%s: %q, %v", line, back.Env, err)
		}
		sameWords(t, back.Words, words)
		sameWords(t, back.Unset, unset)
		sameWords(t, run(t, line), append([]string{env["A"]}, words[1:]...))
	})
}
