package main

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"gainsay/internal/testenv"
	"gainsay/schemas"
)

// surfaceFile lists every name that programs, scripts, plans and stored events may rely on, one to a line.
const surfaceFile = "testdata/released/surface.list"

type nameSet map[string]bool

func (n nameSet) add(words ...string) { n[strings.Join(words, " ")] = true }

func (n nameSet) without(other nameSet) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(n)), func(name string) bool { return other[name] })
}

func (n nameSet) save(t *testing.T) {
	testenv.Check(t, os.WriteFile(surfaceFile, []byte(strings.Join(n.without(nil), "\n")+"\n"), 0o644))
}

// keepsItsNames lets -update add names to the list, and never take one away.
func keepsItsNames(t *testing.T, addNew bool) {
	frozen, now := nameSet{}, surface(t)
	for line := range strings.Lines(string(testenv.Must(os.ReadFile(surfaceFile)))) {
		frozen.add(strings.TrimSpace(line))
	}
	if gone := frozen.without(now); len(gone) > 0 {
		t.Fatalf("a release had these names, so they must stay:\n%s", strings.Join(gone, "\n"))
	}
	if added := now.without(frozen); addNew {
		now.save(t)
	} else if len(added) > 0 {
		t.Errorf("these names are new. To commit to them: go test ./cmd/gainsay -run TestCompatibility -update\n%s", strings.Join(added, "\n"))
	}
}

func surface(t *testing.T) nameSet {
	names := nameSet{}
	names.addGoAPI(t)
	names.addWording(t)
	for cmd := range commands(newRoot(io.Discard)) {
		names.add("command", cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			names.add("command", cmd.CommandPath(), "--"+f.Name)
			if f.Shorthand != "" {
				names.add("command", cmd.CommandPath(), "-"+f.Shorthand)
			}
			for _, choice := range flagChoices(cmd.Name(), f.Name) {
				value, _, _ := strings.Cut(choice, "\t")
				names.add("command", cmd.CommandPath(), "--"+f.Name, value)
			}
		})
	}
	for _, flag := range simulatorFlags() {
		names.add("command gainsay simulate", flag)
	}
	for _, file := range testenv.Must(fs.Glob(schemas.Files, "*.json")) {
		var root schema
		testenv.Check(t, json.Unmarshal(testenv.Must(schemas.Files.ReadFile(file)), &root))
		kind := "document "
		if strings.HasPrefix(file, "gainsay.") {
			kind = "event "
		}
		root.list(names, kind+strings.TrimSuffix(file, ".json")+" ", root.Defs)
	}
	// A ServeMux does not tell its patterns, so they are read from where it is given them.
	route := regexp.MustCompile(`(?m)^\s*"(/[^"]*)":|"GET (/[^"]*)"`)
	for _, file := range sourcesIn(t, "services/report/internal/web", "internal/monitor") {
		for _, match := range route.FindAllStringSubmatch(string(testenv.Must(os.ReadFile(file))), -1) {
			names.add("route", match[1]+match[2])
		}
	}
	return names
}

// sourcesIn lists the Go files of some of the repository's folders, without their tests.
func sourcesIn(t *testing.T, folders ...string) []string {
	var files []string
	for _, folder := range folders {
		files = append(files, testenv.Must(filepath.Glob(filepath.Join(testenv.Root(t), folder, "*.go")))...)
	}
	return slices.DeleteFunc(files, func(file string) bool { return strings.HasSuffix(file, "_test.go") })
}

// schema is the part of a JSON Schema that names things.
type schema struct {
	Ref                  string             `json:"$ref"`
	Defs                 map[string]*schema `json:"$defs"`
	Properties           map[string]*schema
	AdditionalProperties *schema
	Items                *schema
	AnyOf, OneOf, AllOf  []*schema
	Enum                 []json.RawMessage
}

func (s *schema) UnmarshalJSON(text []byte) error {
	if text[0] != '{' {
		return nil // true and false are schemas too
	}
	type plain schema
	return json.Unmarshal(text, (*plain)(s))
}

// list adds the path of every key below s, and every value that an enumeration allows. Go's type names are no part of it.
func (s *schema) list(names nameSet, path string, defs map[string]*schema) {
	if s == nil {
		return
	}
	if name, local := strings.CutPrefix(s.Ref, "#/$defs/"); local {
		// A type that holds itself is followed once.
		rest := maps.Clone(defs)
		delete(rest, name)
		defs[name].list(names, path, rest)
	}
	for _, part := range slices.Concat(s.AnyOf, s.OneOf, s.AllOf) {
		part.list(names, path, defs)
	}
	for key, value := range s.Properties {
		names.add(path + "." + key)
		value.list(names, path+"."+key, defs)
	}
	s.Items.list(names, path+"[]", defs)
	s.AdditionalProperties.list(names, path+".*", defs)
	for _, value := range s.Enum {
		names.add(fmt.Sprintf("%s = %s", path, value))
	}
}
