package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gainsay/internal/dev/testenv"
	"gainsay/internal/plan"
)

// The manual's tables of keys and flags are written by a test, since no other program can import the commands.
//go:generate go test -vet=off -run ^TestTheManualsTablesAreCurrent$ -update

// generatedTable matches the comment that names a generated table, and the table below it.
var generatedTable = regexp.MustCompile(`(?m)^<!-- generated: (\S+) -->\n(?:\|.*\n)*`)

func TestTheManualsTablesAreCurrent(t *testing.T) {
	t.Parallel()
	tables := map[string]string{}
	addKeyTables(t, tables, "plan", reflect.TypeFor[plan.File]())
	tables["commands"], tables["shared-flags"] = commandTables(newRoot(io.Discard))

	for _, page := range manualPages() {
		current := generatedTable.ReplaceAllStringFunc(page.text, func(old string) string {
			name := generatedTable.FindStringSubmatch(old)[1]
			table, known := tables[name]
			if !known {
				t.Errorf("%s: there is no table %s, or it stands twice", page.path, name)
			}
			delete(tables, name)
			return "<!-- generated: " + name + " -->\n" + table
		})
		switch {
		case current == page.text:
		case *update:
			testenv.Check(t, os.WriteFile(filepath.Join(testenv.Root(t), page.path), []byte(current), 0o644))
		default:
			t.Errorf("%s is stale; run go generate ./cmd/gainsay\n%s", page.path, gocmp.Diff(page.text, current))
		}
	}
	for name := range tables {
		t.Errorf("no page has the line <!-- generated: %s -->", name)
	}
}

// codeWord matches what Markdown would misread in a description, or a reader would not know for a name.
var codeWord = regexp.MustCompile(`'\{.*?\}'|\$?\{.*?\}+|\[.*?\]|--[a-z][\w=:/-]*\w|\$[A-Z_]+|\b\w+(?:[._]\w+)*_\w+`)

func row(name, description string) string {
	return fmt.Sprintf("| %s | %s |\n", strings.ReplaceAll(name, "|", `\|`), codeWord.ReplaceAllString(description, "`$0`"))
}

// addKeyTables describes a section's keys, and each section below it in a table of its own.
func addKeyTables(t *testing.T, tables map[string]string, name string, section reflect.Type) {
	table := "| Key | Meaning |\n|---|---|\n"
	for field := range section.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		below, description := sectionOf(field.Type), field.Tag.Get("jsonschema_description")
		if below != nil {
			addKeyTables(t, tables, key, below)
		}
		if description != "" {
			table += row("`"+key+"`", description)
		} else if key != "" && below == nil {
			t.Errorf("%s.%s has no jsonschema_description", section, field.Name)
		}
	}
	tables[name] = table
}

// sectionOf returns the struct of keys that a value of a plan is written as, or nil.
func sectionOf(value reflect.Type) reflect.Type {
	switch value.Kind() {
	case reflect.Pointer, reflect.Slice:
		return sectionOf(value.Elem())
	case reflect.Struct:
		if switchable, ok := value.FieldByName("Section"); ok {
			return switchable.Type
		}
		if _, ok := value.FieldByName("section"); ok {
			return value
		}
	default:
	}
	return nil
}

// manualFlag is a flag as the manual shows it. Commands share it if both parts are the same.
type manualFlag struct{ name, usage string }

// flagsOf returns a command's own flags, and a row for each section of a plan whose keys it takes as flags.
func flagsOf(cmd *cobra.Command) (flags []manualFlag) {
	var sections []string
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if section := f.Annotations[sectionAnnotation]; section != nil || f.Hidden {
			sections = append(sections, section...)
			return
		}
		value, usage := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + value)
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) {
			usage += " (default " + f.DefValue + ")"
		}
		flags = append(flags, manualFlag{"`" + name + "`", usage})
	})
	for _, section := range slices.Compact(slices.Sorted(slices.Values(sections))) {
		flags = append(flags, manualFlag{"`--KEY VALUE`", fmt.Sprintf("the keys of a plan's %s that apply, with dashes for underscores", section)})
	}
	return flags
}

// commandTables returns the table of the commands with their own flags, and that of the flags that several have.
func commandTables(root *cobra.Command) (own, shared string) {
	var listed []*cobra.Command
	for cmd := range commands(root) {
		if cmd != root && cmd.IsAvailableCommand() && cmd.Parent().Name() != "completion" {
			listed = append(listed, cmd)
		}
	}
	slices.SortFunc(listed, func(a, b *cobra.Command) int { return cmp.Compare(a.CommandPath(), b.CommandPath()) })
	name := func(path string) string { return strings.TrimPrefix(path, root.Name()+" ") }

	var order []manualFlag
	users := map[manualFlag][]string{}
	for _, cmd := range listed {
		for _, f := range flagsOf(cmd) {
			if users[f] = append(users[f], "`"+name(cmd.CommandPath())+"`"); len(users[f]) == 2 {
				order = append(order, f)
			}
		}
	}
	shared = "| Flag | Commands | Meaning |\n|---|---|---|\n"
	sharedRow := func(f manualFlag, users string) string {
		return strings.Replace(row(f.name, f.usage), " | ", " | "+users+" | ", 1)
	}
	for _, f := range flagsOf(root) {
		shared += sharedRow(f, "all")
	}
	for _, f := range order {
		shared += sharedRow(f, strings.Join(users[f], ", "))
	}

	own = "| Command or flag | Meaning |\n|---|---|\n"
	for _, cmd := range listed {
		own += row("**`"+name(strings.Replace(cmd.UseLine(), " [flags]", "", 1))+"`**", cmd.Short)
		for _, f := range flagsOf(cmd) {
			if len(users[f]) == 1 {
				own += row(f.name, f.usage)
			}
		}
	}
	return own, shared
}
