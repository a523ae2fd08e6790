package main

import (
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gainsay/internal/dev/testenv"
	"gainsay/internal/plan"
)

// repository is the root of the source tree, which holds the manual.
var repository = os.DirFS("../..")

// manualPage is the README, the changelog or a page of docs/.
type manualPage struct{ path, text string }

// manualPages returns the README, and then the other pages.
func manualPages() []manualPage {
	var pages []manualPage
	for _, name := range append([]string{"README.md", "CHANGELOG.md"}, testenv.Must(fs.Glob(repository, "docs/*.md"))...) {
		pages = append(pages, readManualPage(name))
	}
	return pages
}

func readManualPage(name string) manualPage {
	return manualPage{name, string(testenv.Must(fs.ReadFile(repository, name)))}
}

var (
	fencedBlock  = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	codeSpan     = regexp.MustCompile("`([^`]+)`")
	linkTarget   = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	headingLine  = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)
)

func firstGroups(pattern *regexp.Regexp, text string) (groups []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

// blocks returns the text of each fenced block in that language.
func (p manualPage) blocks(language string) (texts []string) {
	for _, match := range fencedBlock.FindAllStringSubmatch(p.text, -1) {
		if match[1] == language {
			texts = append(texts, match[2])
		}
	}
	return texts
}

func (p manualPage) prose() string { return fencedBlock.ReplaceAllString(p.text, "") }

// hasAnchor names headings as GitHub does.
func (p manualPage) hasAnchor(anchor string) bool {
	return slices.ContainsFunc(firstGroups(headingLine, p.prose()), func(heading string) bool {
		return strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(heading), ""), " ", "-") == anchor
	})
}

func TestTheManualsLinksResolve(t *testing.T) {
	t.Parallel()
	pages := manualPages()
	for _, page := range pages {
		if page != pages[0] && !strings.Contains(pages[0].text, "]("+page.path+")") {
			t.Errorf("the README does not list %s", page.path)
		}
		for _, link := range firstGroups(linkTarget, page.prose()) {
			if strings.HasPrefix(link, "https://") {
				continue
			}
			file, anchor, _ := strings.Cut(link, "#")
			target := page.path
			if file != "" {
				target = path.Join(path.Dir(page.path), file)
			}
			if _, err := fs.Stat(repository, target); err != nil {
				t.Errorf("%s links to %s: %v", page.path, link, err)
			} else if anchor != "" && !readManualPage(target).hasAnchor(anchor) {
				t.Errorf("%s links to %s, which is no heading", page.path, link)
			}
		}
	}
}

// Hints, comments and deployment files send their readers to the manual too.
func TestThePagesThatTheSourceNamesExist(t *testing.T) {
	t.Parallel()
	mention := regexp.MustCompile(`(?:^|[\s"(])(docs/[a-z]+\.md)(?:#([\w-]+))?`)
	mentions := 0
	for _, folder := range []string{".ci", "cmd", "deploy", "events", "examples", "internal", "projections", "schemas", "services"} {
		testenv.Check(t, fs.WalkDir(repository, folder, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			text := string(testenv.Must(fs.ReadFile(repository, name)))
			if !strings.Contains(text, "docs/") {
				return nil
			}
			for _, match := range mention.FindAllStringSubmatch(text, -1) {
				mentions++
				if _, err := fs.Stat(repository, match[1]); err != nil || match[2] != "" && !readManualPage(match[1]).hasAnchor(match[2]) {
					t.Errorf("%s names%s, which is not in the manual", name, match[0])
				}
			}
			return nil
		}))
	}
	if mentions == 0 {
		t.Error("no file names a page")
	}
}

// A command within a sentence may lack its arguments, so only its names are checked.
func TestTheManualsSentencesNameRealCommandsAndFlags(t *testing.T) {
	t.Parallel()
	root := newRoot(io.Discard)
	for _, page := range manualPages() {
		for _, span := range firstGroups(codeSpan, page.prose()) {
			words := strings.Fields(span)
			if len(words) < 2 || words[0] != "gainsay" {
				continue
			}
			if at := slices.Index(words, "--"); at >= 0 {
				words = words[:at]
			}
			cmd, _, err := root.Find(words[1:])
			if err != nil || cmd == root {
				t.Errorf("%s: `%s` is no command", page.path, span)
				continue
			}
			cmd.InitDefaultHelpFlag()
			for _, word := range words {
				if name, isFlag := strings.CutPrefix(word, "--"); isFlag && cmd.Flag(name) == nil {
					t.Errorf("%s: `%s` has no flag %s", page.path, span, word)
				}
			}
		}
	}
}

func TestTheManualsPlansLoad(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testenv.Check(t, os.CopyFS(dir, testenv.Must(fs.Sub(repository, "examples"))))
	testenv.Check(t, os.Link(filepath.Join(dir, "prompts.jsonl"), filepath.Join(dir, "requests.jsonl")))

	for _, page := range manualPages() {
		for _, text := range page.blocks("yaml") {
			t.Run(path.Base(page.path), func(t *testing.T) {
				if !strings.Contains("\n"+text, "\nserver:") {
					text += "server: {command: vllm serve model}\n"
				}
				options := plan.Options{Elsewhere: true}
				if _, err := plan.Parse(t.Context(), []byte(text), "plan.yaml", dir, options); err != nil {
					t.Errorf("%v\n%s", err, text)
				}
			})
		}
	}
}
