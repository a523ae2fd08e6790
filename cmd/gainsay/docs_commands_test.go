package main

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	"mvdan.cc/sh/v3/syntax"

	"gainsay/internal/dev/testenv"
)

// guides are the pages on which every command is run. On the other pages, every call of gainsay is.
var guides = []string{
	"README.md", "docs/tuning.md", "docs/change.md", "docs/capacity.md", "docs/compare.md", "docs/fleet.md", "docs/analysts.md", "docs/audit.md",
}

// howToRun says what a reader does around a statement, by its subcommand of gainsay or else by its first word.
var howToRun = map[string]func(r *manualReader, statement string){
	"gainsay": asWritten, "doctor": asWritten, "init": asWritten, "recipe": asWritten, "report": asWritten,
	"sessions": asWritten, "show": asWritten, "logs": asWritten, "events": asWritten, "leaderboard": asWritten,
	"eval": asWritten, "matrix": asWritten, "export": asWritten, "import": asWritten, "recover": asWritten,
	"verify": asWritten, "trace": asWritten, "replay": asWritten, "rerun": asWritten,
	"credentials": asWritten, "create-log": asWritten, "fleet": asWritten, "drain": asWritten, "undrain": asWritten,
	"check": onAShortPlan, "run": onAShortPlan, "submit": onAShortPlan,
	"propose": onAnOpenSession, "resume": afterAnInterruption, "stop": endingTheOpenSession,
	"demo": onTheSimulator, "bench": withASmallLoad, "compare": inShortRounds, "capacity": withAShortSearch,
	"serve": asAService,
	"ui":    untilInterrupted("--listen 127.0.0.1:0"), "simulate": untilInterrupted("--port 0"),
	"go": inCI, "export GAINSAY_NATS": withANATSServer,
}

// knownPrograms are those that a statement may call. A real program of any other name could reach beyond the test.
var knownPrograms = []string{"gainsay", "go", "echo"}

// manualStep is one thing that a reader of a page does.
type manualStep struct {
	text, command string
	run           func(*manualReader, string)
}

var (
	// namedPlan is a block of YAML that opens with its file's name, and which the reader therefore saves.
	namedPlan = regexp.MustCompile(`^# (\S+\.yaml)\n`)
	// commandInOutput is a line that would pass a command off as a program's output.
	commandInOutput = regexp.MustCompile(`(?m)^(\$|gainsay|go) `)
	firstWord       = regexp.MustCompile(`^(export )?\w+`)
)

// stepsOf returns what a page tells its reader to do, in order. The error names each command that no test would run.
func stepsOf(page manualPage) (steps []manualStep, err error) {
	isGuide := slices.Contains(guides, page.path)
	for _, match := range fencedBlock.FindAllStringSubmatch(page.text, -1) {
		switch language, block := match[1], match[2]; {
		case language == "sh":
			found, failed := statementsOf(block, isGuide)
			steps, err = append(steps, found...), errors.Join(err, failed)
		case language == "yaml" && isGuide && namedPlan.MatchString(block):
			steps = append(steps, manualStep{text: block, run: (*manualReader).savePlan})
		case language != "yaml" && isGuide && (language != "text" || commandInOutput.MatchString(block)):
			err = errors.Join(err, errors.Newf("a guide has commands in sh blocks, plans in yaml blocks and output in text blocks, and this is none:\n%s", block))
		}
	}
	if isGuide {
		err = errors.Join(err, runsInSentences(page))
	}
	return steps, err
}

// runsInSentences holds the commands within a guide's sentences to those that some block runs.
func runsInSentences(page manualPage) (err error) {
	var blocks []string
	for _, name := range guides {
		blocks = append(blocks, readManualPage(name).blocks("sh")...)
	}
	for _, span := range firstGroups(codeSpan, page.prose()) {
		if strings.HasPrefix(span, "gainsay ") && !strings.Contains(strings.Join(blocks, ""), span) {
			err = errors.Join(err, errors.Newf("`%s` is in no sh block of a guide", span))
		}
	}
	return err
}

// statementsOf returns a block's calls of gainsay, and with all set its other statements too.
func statementsOf(block string, all bool) (steps []manualStep, err error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(block), "")
	if err != nil {
		return nil, err
	}
	for _, stmt := range file.Stmts {
		text := block[stmt.Pos().Offset():stmt.End().Offset()]
		command := firstWord.FindString(text)
		if calls := testenv.Must(gainsayCalls(text)); len(calls) > 0 {
			cmd, failed := parseCall(calls[0])
			command, err = cmd.Name(), errors.Join(err, errors.Wrap(failed, text))
			if cmd.HasParent() && cmd.Parent().Name() == "serve" {
				command = "serve"
			}
		} else if !all {
			continue
		}
		if howToRun[command] == nil || strings.Contains(standInAddress.ReplaceAllString(text, ""), "://") {
			err = errors.Join(err, errors.Newf("%s: add it to howToRun, with any server on 127.0.0.1", text))
		}
		syntax.Walk(stmt, func(node syntax.Node) bool {
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && !slices.Contains(knownPrograms, call.Args[0].Lit()) {
				err = errors.Join(err, errors.Newf("%s: give %s a stand-in, and add it to knownPrograms", text, call.Args[0].Lit()))
			}
			return true
		})
		steps = append(steps, manualStep{text, command, howToRun[command]})
	}
	return steps, err
}

// Each page starts in a folder of its own. Those that read a session without making one get a copy of my-session.
func TestTheManualsCommandsRun(t *testing.T) {
	t.Parallel()
	first := newManualReader(t)
	first.write("plan.yaml", smallPlan+fastVariant)
	first.wantVerdicts(first.session(0, "run"), "fast KEEP")

	for _, page := range manualPages() {
		steps, err := stepsOf(page)
		if err != nil {
			t.Errorf("%s: %v", page.path, err)
		}
		if err != nil || len(steps) == 0 {
			continue
		}
		t.Run(path.Base(page.path), func(t *testing.T) {
			t.Parallel()
			r := newManualReader(t)
			if !slices.ContainsFunc(steps, func(s manualStep) bool { return s.command == "init" }) || !slices.Contains(guides, page.path) {
				testenv.Check(t, os.CopyFS(r.path(".gainsay"), os.DirFS(first.path(".gainsay"))))
			}
			for _, step := range steps {
				step.run(r, r.withStandIns(step.text))
			}
			r.finish()
		})
	}
}

func TestAGuideCannotShowACommandThatNoTestRuns(t *testing.T) {
	t.Parallel()
	for _, name := range guides {
		if _, err := fs.Stat(repository, name); err != nil {
			t.Error(err)
		}
	}
	for _, text := range []string{
		"```sh\nkubectl apply -f server.yaml\n```",
		"```sh\ncurl example.com | gainsay init\n```",
		"```sh\ngainsay withdraw my-session --reason wrong\n```",
		"```sh\ngainsay run --no-such-flag\n```",
		"```sh\ngainsay bench --url https://example.com\n```",
		"```bash\ngainsay run\n```",
		"```\ngainsay run\n```",
		"```text\n$ gainsay run\n```",
		"Then run `gainsay withdraw`.",
	} {
		if _, err := stepsOf(manualPage{"README.md", text}); err == nil {
			t.Errorf("this would pass:\n%s", text)
		}
	}
}
