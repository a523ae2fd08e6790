//go:build colibri_source

package colibri

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// source returns the GLM engine's C source from the checkout that COLIBRI_SOURCE names. The grammar was last compared
// with the fork mateocabanal/colibri at 5dd1ebb7. A checkout from before all seven kernels existed fails on its list of kernels.
//
//	COLIBRI_SOURCE=~/src/colibri go test -tags colibri_source -run Source ./internal/accuracy/colibri
func source(t *testing.T) string {
	checkout := os.Getenv("COLIBRI_SOURCE")
	if checkout == "" {
		t.Skip("COLIBRI_SOURCE does not name a checkout of colibri")
	}
	var all []byte
	// The engine was glm.c, with its kernels inside, before it became colibri.c.
	for _, pattern := range []string{"colibri.c", "glm.c", "*.h"} {
		paths, _ := filepath.Glob(filepath.Join(checkout, "c", pattern))
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			all = append(append(all, text...), '\n')
		}
	}
	if len(all) == 0 {
		t.Fatalf("%s has no C source under c/", checkout)
	}
	return string(all)
}

var (
	// printfCall captures the format, which may be several literals and IDOT_KERNEL, and then the arguments.
	printfCall = regexp.MustCompile(`\bprintf\(((?:\s*(?:"(?:[^"\\]|\\.)*"|IDOT_KERNEL))+)([^;]*)\);`)
	literal    = regexp.MustCompile(`"((?:[^"\\]|\\.)*)"`)
)

func literals(code string) (texts []string) {
	for _, m := range literal.FindAllStringSubmatch(code, -1) {
		texts = append(texts, m[1])
	}
	return texts
}

// printed returns the formats that code prints to stdout, with the arguments of each.
func printed(code string) map[string]string {
	formats := map[string]string{}
	for _, m := range printfCall.FindAllStringSubmatch(code, -1) {
		formats[strings.Join(literals(strings.ReplaceAll(m[1], "IDOT_KERNEL", `"%s"`)), "")] = m[2]
	}
	return formats
}

func TestSourcePrintsTheStartupLinesOfTheGrammar(t *testing.T) {
	formats := printed(source(t))
	for mark, known := range map[string][]string{"(glm_moe_dsa)": bannerFormats, "| layers=": loadedFormats} {
		found := false
		for format, arguments := range formats {
			if !strings.Contains(format, mark) {
				continue
			}
			found = true
			if line, whole := strings.CutSuffix(format, `\n`); !whole || !slices.Contains(known, line) {
				t.Errorf("the grammar lacks %q", format)
			}
			for _, state := range literals(arguments) {
				if !slices.Contains(mtpStates, state) {
					t.Errorf("the grammar lacks %q, an argument of %q", state, format)
				}
			}
		}
		if !found {
			t.Errorf("the source prints nothing with %q", mark)
		}
	}
}

func TestSourcePrintsOnlyScoresWhileScoring(t *testing.T) {
	body := regexp.MustCompile(`(?ms)^static \w+ run_score\([^;{]*\{.*?^\}`).FindString(source(t))
	formats := printed(body)
	// Older engines answer a request without a context so. A Batch holds none.
	delete(formats, `0 0 0\n`)
	if _, ok := formats[scoreFormat+`\n`]; !ok || len(formats) != 1 {
		t.Errorf("run_score prints %q, want only %q", formats, scoreFormat)
	}
}

func TestSourceNamesTheKernelsOfTheGrammar(t *testing.T) {
	var names []string
	for _, m := range regexp.MustCompile(`#\s*define\s+IDOT_KERNEL\s+"([^"]*)"`).FindAllStringSubmatch(source(t), -1) {
		names = append(names, m[1])
	}
	if !slices.Equal(names, kernels) {
		t.Errorf("the source has the kernels %q, and the grammar %q", names, kernels)
	}
}
