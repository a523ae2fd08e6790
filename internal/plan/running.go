package plan

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/base/wording"
	"gainsay/internal/launch/engine"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/verdict/stats"
)

// The defaults of a comparison of running servers. A round takes seconds where a launch takes minutes, and is noisier.
const (
	roundsMaxPairs   = 160
	roundsMaxLossPct = 5
	// One server may take longestSitting to answer the fidelity check, and no more than sittingShare of the budget.
	longestSitting = 20 * time.Second
	sittingShare   = 0.1
)

// Resolve resolves a plan that a command has built from its flags. Relative paths start at dir. An error names the flag that
// flags gives for its key, such as "--url" for "server.url", and otherwise the flag that has the name of the key.
func Resolve(ctx context.Context, f File, dir string, options Options, flags map[string]string) (*Resolved, error) {
	r, err := newResolver(dir, options)
	if err != nil {
		return nil, err
	}
	if err = r.resolve(ctx, f, keyLines{}); err == nil {
		err = r.checkStored()
	}
	if err != nil {
		return nil, asNamedFlag(err, flags)
	}
	return &r.Resolved, nil
}

// isRunning reports whether the section names a server that is already running.
func (s Server) isRunning() bool {
	return s.URL != "" && s.Command == nil && s.Container == nil && s.StopCommand == nil
}

// running resolves a server that is already running.
func (r *resolver) running(s Server) (err error) {
	if key := keyBesides(s, "url", "engine", "model", "api_key", "ready_timeout", "requires"); key != "" {
		return atKey("server."+key, "Remove it, or add the command that starts the server and its stop_command.", "a server that is already running is not launched, so this has no effect")
	}
	fallback, _ := engine.Get(engine.OpenAI)
	if r.engine, err = chooseEngine("server.engine", s.Engine, fallback); err != nil {
		return err
	}
	if r.engine.Serverless {
		return atKey("server.url", "Remove it, or name the server's engine.", "the engine %s has no server", r.engine.Name)
	}
	if err := r.checkRunning("server", s.URL, s.APIKey); err != nil {
		return err
	}
	out := runningServer(s.URL)
	out.Model, out.APIKey, out.Syntax, out.Baseline.Engine = ptr.NonZero(s.Model), ptr.NonZero(s.APIKey), engine.Syntax(), r.engine.Name
	out.ReadyTimeout = time.Duration(ptr.Or(s.ReadyTimeout, defaultReadyTimeout))
	out.Requires, out.Baseline.GPUs, err = requires(s.Requires)
	r.Plan.Server = out
	return err
}

func (r *resolver) checkRunning(section, url, apiKey string) error {
	if !isServerURL(url) {
		return atKey(section+".url", "Write it as http://HOST:PORT, without a key.", "this is not a server's root URL")
	}
	return cmp.Or(r.checkValue(section+".url", "the URL", "", url), r.checkAPIKey(section+".api_key", apiKey))
}

// keyBesides returns the first key of a section that is given and is not among those allowed, or "".
func keyBesides(section any, allowed ...string) string {
	for _, f := range fieldsOf(reflect.ValueOf(section)) {
		if !f.value.IsZero() && !slices.Contains(allowed, f.key) {
			return f.key
		}
	}
	return ""
}

// isRunning reports whether the variant has any key of a server that is already running.
func (v Variant) isRunning() bool { return v.URL != "" || v.Model != "" || v.APIKey != "" }

// runningVariant finishes a variant where it or the baseline is a server that is already running.
func (r *resolver) runningVariant(key string, v Variant, out events.Variant) error {
	server := &r.Plan.Server
	switch other := keyBesides(v, "name", "url", "model", "api_key", "engine", "gpus", "note", "provenance"); {
	case !server.IsRunning():
		return atKey(key, "Give the baseline as server.url with no command, or remove url, model and api_key here.", "a server that is already running compares only with another")
	case other != "":
		return atKey(key+"."+other, "Start a server with that change yourself, and give its url.", "the baseline is already running, so Gainsay launches nothing")
	case v.URL == "":
		return atKey(key+".url", "Give the address of the server to compare, such as url: http://127.0.0.1:8001.", "the baseline is already running, so a variant is another running server")
	}
	fallback, _ := engine.Get(engine.OpenAI)
	e, err := chooseEngine(key+".engine", v.Engine, fallback)
	if err := cmp.Or(err, r.checkRunning(key, v.URL, v.APIKey)); err != nil {
		return err
	}
	out.Engine, out.Running = &e.Name, &events.Running{URL: v.URL, Model: ptr.NonZero(v.Model), APIKey: ptr.NonZero(v.APIKey)}
	out.ExtraArgs, out.ExtraEnvs, out.UnsetEnvs, out.ArgsMode = []string{}, map[string]string{}, []string{}, recipe.Append
	root := func(url string) string { return strings.TrimSuffix(strings.TrimRight(url, "/"), "/v1") }
	if root(v.URL) == root(*server.URL) && cmp.Or(v.Model, ptr.Value(server.Model)) == ptr.Value(server.Model) {
		r.notef("variant %s is the baseline's own server, so the comparison shows only its noise", v.Name)
	}
	r.Plan.Variants = append(r.Plan.Variants, out)
	return nil
}

// forRunning refuses what needs a launch, and fills in the defaults that differ when the server is already running.
func forRunning(f *File) error {
	const hint = "Remove it, or give the command that starts the server."
	switch g := &f.Grading; {
	case f.Search.wanted():
		return atKey("search", hint, "a search launches servers, and this one is already running")
	case f.AwaitProposals:
		return atKey("await_proposals", hint, "a proposal is launched, and this server is already running")
	case len(f.Variants) == 0:
		// Its answers would be compared with nothing.
		f.Accuracy.Off = f.Accuracy.Off || !f.Accuracy.Given && !f.Fidelity.Given
	case ptr.Or(g.MaxPairs, roundsMaxPairs) < stats.FewestRoundPairs:
		return atKey("grading.max_pairs", fmt.Sprintf("Raise it, or leave it at %d.", roundsMaxPairs), "running servers need at least %d pairs of rounds", stats.FewestRoundPairs)
	default:
		g.MaxPairs, g.MaxLossPct = cmp.Or(g.MaxPairs, new(roundsMaxPairs)), cmp.Or(g.MaxLossPct, new(float64(roundsMaxLossPct)))
	}
	return nil
}

// sittingTime returns how long a running server may take over the fidelity check, or nil if the plan sets its size or a margin that needs all of it.
func (r *resolver) sittingTime(f Fidelity) *time.Duration {
	if !r.Plan.ComparesRunning() || f.Limit != nil || ptr.Or(f.MaxDivergence, defaultMaxDivergence) < defaultMaxDivergence {
		return nil
	}
	if budget := r.Plan.Budget; budget != nil {
		return new(min(longestSitting, time.Duration(sittingShare*float64(*budget))))
	}
	return new(longestSitting)
}

// withinRate keeps the warm-up and the questions of an open loop on running servers about as light as its rate, since they run as closed loops.
func (r *resolver) withinRate(given Workload, w *events.Workload) {
	if r.Plan.Server.IsRunning() && w.Uncapped && w.Rate != nil {
		w.Concurrency = int(min(float64(w.Concurrency), math.Ceil(*w.Rate)))
		w.WarmupRequests = ptr.Or(given.WarmupRequests, w.Concurrency)
	}
}

// loadNote begins the note that noteLoad makes.
const loadNote = "load: "

// noteLoad says beforehand how much a comparison will send to running servers.
func (r *resolver) noteLoad() {
	p, w := &r.Plan, r.Plan.Workload
	if !p.ComparesRunning() {
		return
	}
	size := fmt.Sprintf("%d requests, or about a second's worth if that is more", max(8, 2*w.Concurrency))
	if w.Requests != nil {
		size = wording.Count(*w.Requests, "request")
	} else if w.Duration != nil {
		size = wording.Duration(*w.Duration)
	}
	intensity, limit := events.Load{Concurrency: w.Concurrency, Rate: w.Rate, Uncapped: w.Uncapped}.Intensity(), ""
	if w.Rate != nil && !w.Uncapped {
		intensity = fmt.Sprintf("%.4g requests/s and at most %s", *w.Rate, intensity)
	}
	if p.Budget != nil {
		limit = ", for at most " + wording.Duration(*p.Budget)
	}
	text := fmt.Sprintf(loadNote+"one server at a time, at %s. A comparison takes %d to %d rounds a side%s. A round is %s, after a one-token probe. "+
		"Each server first gets a few more probes and %s, and the baseline one or two rounds more", intensity, stats.FewestRoundPairs, p.Grading.MaxPairs, limit, size, wording.Count(w.WarmupRequests, "warm-up request"))
	if f := p.Fidelity; f != nil {
		text += fmt.Sprintf(". The fidelity check sends up to %d requests to a variant, and twice that to the baseline", f.Requests)
	}
	if p.AsksQuestions() {
		text += fmt.Sprintf(". The accuracy task asks a variant %d questions, and the baseline twice that", p.Accuracy.Questions())
	}
	r.notef("%s", text)
	if w.Rate != nil && strings.HasSuffix(p.Grading.Objective, "throughput") {
		r.notef("at a set rate, a slower server delivers the same throughput until it falls behind, so only the guards can catch it; choose a latency as the objective to test it more closely")
	}
}
