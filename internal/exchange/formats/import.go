// Package formats lists what 'gainsay import' reads and 'gainsay export' writes,
// tells a path's format by its content, and hands each job to the format's own package.
package formats

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"gainsay/internal/base/badinput"
	"gainsay/internal/exchange"
	"gainsay/internal/exchange/breakdown"
	"gainsay/internal/exchange/bundle"
	"gainsay/internal/exchange/colibricsv"
	"gainsay/internal/exchange/evalplus"
	"gainsay/internal/exchange/lmeval"
	"gainsay/internal/exchange/results"
	"gainsay/internal/session/evaluation"
)

// Bundle is the one format that holds a session's own events. Importing it restores those events, so it has no reader.
const Bundle = "bundle"

const bundleHolds = "a whole session with its evidence, as one signed tar file"

// Label names a format and says what it holds.
type Label struct{ Name, Holds string }

// Names lists formats for a message.
func Names(all []Label) string {
	var names []string
	for _, label := range all {
		names = append(names, label.Name)
	}
	return strings.Join(names, ", ")
}

// reader is one kind of file or folder that can be imported.
type reader struct {
	Label
	// claims looks at the content, and reports whether the source is of this kind.
	claims func(*exchange.Source) bool
	// read is nil for a bundle.
	read func(context.Context, *exchange.Source, exchange.Options) (*exchange.Import, error)
	// flags lists which of --rescore, --task and --measure apply to the format.
	flags []string
}

var readers = []reader{
	{Label{"benchmark", "one result of vllm bench serve, InferenceX or AIPerf, or its folder"}, results.Claims, results.Read, nil},
	{Label{"breakdown", "Hyperloom's session_breakdown.json or state.json, or a session's folder"}, breakdown.Claims, breakdown.Read, nil},
	{Label{Bundle, bundleHolds}, claimsBundle, nil, nil},
	{Label{"colibri", "the results CSV of colibri's harness"}, claimsColibri, colibricsv.Read, []string{"task", "measure"}},
	{Label{"evalplus", "an EvalPlus run's folder or one of its files, with or without a Showdown manifest"}, evalplus.Claims, evalplus.Read, []string{"rescore"}},
	{Label{"lm-eval", "lm-eval's results or samples, or a folder that holds one run"}, lmeval.Claims, lmeval.Read, []string{"task", "measure"}},
}

func claimsBundle(source *exchange.Source) bool { return bundle.Is(source.Path) }

func claimsColibri(source *exchange.Source) bool {
	text, err := source.Text()
	return err == nil && colibricsv.Claims(text)
}

// Imported lists the formats that can be imported.
func Imported() (all []Label) {
	for _, r := range readers {
		all = append(all, r.Label)
	}
	return all
}

// Input is a file or folder whose format is known.
type Input struct {
	// Format is the format's name.
	Format string

	source  *exchange.Source
	reader  reader
	options exchange.Options
}

// Open finds a path's format, unless one is named, and refuses an option that the format would ignore.
func Open(path, named string, options exchange.Options) (*Input, error) {
	source, err := exchange.Open(path)
	if err != nil {
		return nil, err
	}
	r, err := readerOf(source, named)
	if err != nil {
		return nil, err
	}
	for name, given := range map[string]bool{"rescore": options.Rescore, "task": options.Task != "", "measure": options.Measure != ""} {
		if given && !slices.Contains(r.flags, name) {
			return nil, badinput.Errorf("leave it out", "--%s does not apply to %s, whose format is %s", name, path, r.Name)
		}
	}
	if options.Data != "" && !options.Rescore {
		return nil, badinput.Errorf("add --rescore, or leave it out", "--data serves only to rescore")
	}
	return &Input{Format: r.Name, source: source, reader: r, options: options}, nil
}

// Read returns the input as a session that has not been stored. It refuses a bundle.
func (in *Input) Read(ctx context.Context) (*exchange.Import, error) {
	if in.Format == Bundle {
		return nil, badinput.Errorf("run 'gainsay import' on it, and name its session", "%s is a bundle, which is read only into a store", in.source.Path)
	}
	im, err := in.reader.read(ctx, in.source, in.options)
	if err != nil {
		return nil, err
	}
	im.Finish(in.Format, in.source)
	return im, nil
}

// ReadRun returns the evaluation at a path, under the path as its name.
func ReadRun(ctx context.Context, path string, options exchange.Options) (*evaluation.Run, error) {
	in, err := Open(path, "", options)
	if err != nil {
		return nil, err
	}
	im, err := in.Read(ctx)
	if err != nil {
		return nil, err
	}
	if im.Evaluation == nil {
		return nil, badinput.Errorf("name the results of an accuracy task", "%s holds no evaluation", path)
	}
	run := evaluation.FromImport(&im.SessionImported, im.Answers)
	run.Name = path
	return run, nil
}

func readerOf(source *exchange.Source, named string) (reader, error) {
	var found reader
	var claimants []Label
	for _, r := range readers {
		if r.Name == named || named == "" && r.claims(source) {
			found, claimants = r, append(claimants, r.Label)
		}
	}
	hint := "the formats are " + Names(Imported()) + "; see 'gainsay import --help'"
	switch {
	case len(claimants) == 1:
		return found, nil
	case len(claimants) > 1:
		return reader{}, badinput.Errorf("name one file, or import it with --format", "%s holds several runs or kinds of result: %s", source.Path, Names(claimants))
	case named != "":
		return reader{}, badinput.Errorf(hint, "there is no format %q to import", named)
	}
	return reader{}, unknownKind(source, hint)
}

// unknownKind explains why a source matches no format.
func unknownKind(source *exchange.Source, hint string) error {
	if source.IsDir {
		runs := slices.DeleteFunc(source.Folders(), func(folder *exchange.Source) bool {
			return !slices.ContainsFunc(readers, func(r reader) bool { return r.claims(folder) })
		})
		switch len(runs) {
		case 0:
			return badinput.Errorf(hint, "%s holds no results of a known kind; its subfolders are not searched", source.Path)
		case 1:
			return badinput.Errorf("name "+runs[0].Path, "%s holds no run of its own; its subfolders are not searched", source.Path)
		}
		return badinput.Errorf("name one of them", "%s holds several runs: %s", source.Path, exchange.Names(runs))
	}
	text, err := source.Text()
	if err != nil {
		return badinput.Mark(err, hint)
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return badinput.Errorf(hint, "%s is empty", source.Path)
	}
	if err := source.Malformed(); err != nil {
		return err
	}
	return badinput.Errorf(hint, "%s is of an unknown kind", source.Path)
}
