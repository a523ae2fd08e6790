package cli

import (
	"context"
	"regexp"
	"time"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/base/secret"
	"gainsay/internal/plan"
)

// DefaultCompareBudget ends a comparison of running servers that their noise keeps from deciding.
const DefaultCompareBudget = 10 * time.Minute

// RunningServer is one side of a comparison. KeyVariable is empty when it is sent no key.
type RunningServer struct{ URL, Model, KeyVariable string }

func (s RunningServer) key() string {
	if s.KeyVariable == "" {
		return ""
	}
	return secret.Ref(s.KeyVariable)
}

// CompareServersOptions are the arguments and flags of compare, when it is given two URLs.
type CompareServersOptions struct {
	A, B          RunningServer
	Name          string
	Seed          int64
	Budget        time.Duration
	Workload      plan.Workload
	Grading       plan.Grading
	Prompts       string
	FidelityLimit int
	NoEval        bool
}

// An address on this machine counts without its scheme too, so that the user is told what it lacks. Any other could be SESSION:VARIANT.
var serverAddress = regexp.MustCompile(`(?i)^([a-z]+://|(localhost|\d+(\.\d+){3}):\d+)`)

// IsServerAddress reports whether an argument of compare names a server, and not a run.
func IsServerAddress(arg string) bool { return serverAddress.MatchString(arg) }

// CompareServers tests one running server against another, as a session in regression mode.
func CompareServers(ctx context.Context, out Output, at Location, o CompareServersOptions) error {
	f := plan.File{
		Name: o.Name, Seed: &o.Seed, Budget: new(plan.Duration(o.Budget)), Workload: o.Workload, Grading: o.Grading,
		Server:   plan.Server{URL: o.A.URL, Model: o.A.Model, APIKey: o.A.key()},
		Variants: []plan.Variant{{Name: "B", URL: o.B.URL, Model: o.B.Model, APIKey: o.B.key()}},
	}
	f.Grading.Mode, f.Fidelity.Section.Limit = string(events.ModeRegression), ptr.NonZero(o.FidelityLimit)
	flags := map[string]string{
		"name": "--name", "server.url": "URL_A", "variants[0].url": "URL_B", "fidelity.limit": "--fidelity-limit",
		"server.api_key": "the key of A", "variants[0].api_key": "the key of B",
	}
	usePrompts(&f, flags, o.Prompts)
	resolved, err := plan.Resolve(ctx, f, ".", withEnvironment(plan.Options{NoEval: o.NoEval}, out), flags)
	if err != nil {
		return err
	}
	return runPlan(ctx, out, at, "compare", resolved)
}

// usePrompts makes the file of --prompts the workload, if there is one, and has messages about it name that flag.
func usePrompts(f *plan.File, flags map[string]string, file string) {
	if file != "" {
		f.Workload.Kind, f.Workload.Data, flags["workload.data"] = events.KindPrompts, file, "--prompts"
	}
}
