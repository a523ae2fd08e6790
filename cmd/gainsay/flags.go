package main

import (
	"io"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gainsay/internal/base/badinput"
	"gainsay/internal/cli"
	"gainsay/internal/exchange"
	"gainsay/internal/plan"
)

// planFlags adds the flags that change how a plan is resolved.
func planFlags(cmd *cobra.Command, options *cli.PlanOptions) {
	cmd.Flags().BoolVar(&options.NoEval, "no-eval", false, "do not check accuracy; every KEEP says so")
	sandboxFlag(cmd, &options.Unsandboxed)
}

func noFlagCheckFlag(cmd *cobra.Command, options *cli.PlanOptions) {
	cmd.Flags().BoolVar(&options.NoFlagCheck, "no-flag-check", false, "do not hold the plan's flags against the engine's --help")
}

func sandboxFlag(cmd *cobra.Command, unsandboxed *bool) {
	cmd.Flags().BoolVar(unsandboxed, "no-sandbox", false, "run model-written code without a sandbox, with all your own rights")
}

// readingFlags adds the flags that say how another tool's results are read.
func readingFlags(cmd *cobra.Command, options *exchange.Options, progress io.Writer) {
	options.Progress = progress
	flags := cmd.Flags()
	flags.BoolVar(&options.Rescore, "rescore", false, "grade an EvalPlus run's raw replies again, in the sandbox")
	flags.StringVar(&options.Data, "data", "", "rescore against the problems in `FILE` (default: the published HumanEval+)")
	flags.StringVar(&options.Task, "task", "", "read the task `NAME` from results that hold several")
	flags.StringVar(&options.Measure, "measure", "", "count the metric or filter `NAME`, such as acc_norm or flexible-extract")
	sandboxFlag(cmd, &options.Unsandboxed)
}

// promptsFlag adds --prompts, which is short for --kind prompts --data FILE.
func promptsFlag(flags *pflag.FlagSet, file *string) {
	flags.StringVar(file, "prompts", "", "send the requests or prompts in `FILE` (default: synthetic ones)")
}

func checkPromptsFlag(cmd *cobra.Command, file string, w plan.Workload) error {
	if file != "" && (w.Data != "" || w.Kind != "" && w.Kind != "prompts") {
		return usageError(cmd, errors.New("--prompts takes the place of --kind and --data"))
	}
	return nil
}

// serverFlags name a server that is already running.
type serverFlags struct{ url, model, keyVariable string }

func (f *serverFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.url, "url", "", "the server's root `URL`, with or without /v1")
	flags.StringVar(&f.model, "model", "", "the model's `NAME` (default: the first that the server lists)")
	flags.StringVar(&f.keyVariable, "api-key-env", "OPENAI_API_KEY", "the `VARIABLE` that holds the API key")
}

// key returns the API key. An unset variable is an error only if the user named it.
func (f *serverFlags) key(flags *pflag.FlagSet) (string, error) {
	key := strings.TrimSpace(os.Getenv(f.keyVariable))
	if key == "" && flags.Changed("api-key-env") {
		return "", badinput.Errorf("give the name of a variable, not the key", "--api-key-env names a variable that is not set")
	}
	if !flags.Changed("api-key-env") && cli.IsAnothersKey(key, f.url) {
		return "", nil
	}
	return key, nil
}

type planSection interface {
	plan.Workload | plan.Accuracy | plan.Grading
}

// sectionFlags are the keys of one section of a plan, each as a flag with dashes.
type sectionFlags[Section planSection] []plan.Key

func flagsOfSection[Section planSection](except ...string) sectionFlags[Section] {
	return slices.DeleteFunc(slices.Clone(plan.Keys[Section]()), func(key plan.Key) bool { return slices.Contains(except, key.Name) })
}

// sectionAnnotation names the section that a flag is a key of, so that the manual describes the key only once.
const sectionAnnotation = "section"

func flagName(key plan.Key) string { return strings.ReplaceAll(key.Name, "_", "-") }

// add declares the flags. rewordings are pairs of old and new text, for descriptions that make sense only in a plan.
func (s sectionFlags[Section]) add(flags *pflag.FlagSet, rewordings ...string) {
	reword := strings.NewReplacer(rewordings...)
	for _, key := range s {
		usage := reword.Replace(key.Usage)
		flags.String(flagName(key), "", strings.ToLower(usage[:1])+strings.TrimSuffix(usage[1:], "."))
		flags.Lookup(flagName(key)).Annotations = map[string][]string{sectionAnnotation: {strings.ToLower(reflect.TypeFor[Section]().Name())}}
	}
}

func (s sectionFlags[Section]) read(flags *pflag.FlagSet) (section Section, err error) {
	for _, key := range s {
		if f := flags.Lookup(flagName(key)); f.Changed {
			if err := plan.Set(&section, key.Name, f.Value.String()); err != nil {
				return section, err
			}
		}
	}
	return section, nil
}

const scoreUsage = "a `SCORE` from elsewhere, such as 0.79 or 79%, for where no reference was measured"

// scoreFlag adds --baseline-score, and leaves the score nil unless the flag is given.
func scoreFlag(cmd *cobra.Command, score **float64, usage string) {
	cmd.Flags().Func("baseline-score", usage, func(text string) error {
		number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
		value, err := strconv.ParseFloat(number, 64)
		if percent {
			value /= 100
		}
		if err != nil || !(value >= 0 && value <= 1) {
			return errors.New("a score runs from 0 to 1, or from 0% to 100%")
		}
		*score = &value
		return nil
	})
}
