package engine_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/engine"
	"gainsay/internal/launch/recipe"
)

func TestEveryEngineConforms(t *testing.T) {
	for _, name := range engine.Names() {
		e := get(t, name)
		c, covered := suite[name]
		if covered != e.KnowsAddress() {
			t.Fatalf("%s: every engine with a server of its own, and no other, needs a row in the suite", name)
		}
		if !covered {
			continue
		}
		for part, check := range map[string]func(*testing.T, engine.Engine){
			"address": c.checkAddress, "flags": c.checkFlags, "failures": c.checkFailures,
			"version": c.checkVersion, "counters": c.checkCounters, "launch": c.checkLaunch,
		} {
			t.Run(name+"/"+part, func(t *testing.T) {
				t.Parallel()
				check(t, e)
			})
		}
	}
}

func launchOf(line string) events.Launch {
	c := argv.CommandOf(strings.Fields(line))
	return events.Launch{Engine: engine.Guess(c.Words).Name, Argv: c.Words, Env: c.Env}
}

func (c conformance) checkAddress(t *testing.T, e engine.Engine) {
	for _, line := range append([]string{c.line}, c.others...) {
		l := launchOf(line)
		if model := e.ModelPath(l.Argv, l.Env); l.Engine != e.Name || model != c.model || recipe.WantedPort(today, l) != 0 {
			t.Errorf("%s: engine %s, model %q, port %d", line, l.Engine, model, recipe.WantedPort(today, l))
		}
	}
	if port := recipe.WantedPort(today, launchOf(c.addressed)); port != 9000 {
		t.Errorf("%s wants port %d", c.addressed, port)
	}
	for line, want := range map[string]string{c.line: c.bound, c.addressed: c.rebound} {
		words, env, err := recipe.Bind(today, launchOf(line), 4321)
		for _, name := range slices.Sorted(maps.Keys(env)) {
			words = slices.Insert(words, 0, name+"="+env[name])
		}
		if got := strings.Join(words, " "); err != nil || got != want {
			t.Errorf("%s runs as %s (%v)", line, got, err)
		}
	}
}

func (c conformance) checkFlags(t *testing.T, e engine.Engine) {
	with := func(flags string) events.Launch { return launchOf(c.line + " " + flags) }
	for _, pair := range c.same {
		if a := recipe.Fingerprint(today, with(pair[0])); a != recipe.Fingerprint(today, with(pair[1])) || a == recipe.Fingerprint(today, with("")) {
			t.Errorf("%s is not the same as %s", pair[0], pair[1])
		}
	}
	for _, m := range c.merges {
		l, _, err := recipe.Apply(today, with(m.inherited), events.Variant{ExtraArgs: strings.Fields(m.added)})
		if err != nil || !slices.Equal(l.Argv, with(m.want).Argv) {
			t.Errorf("%s plus %s is %q (%v)", m.inherited, m.added, l.Argv, err)
		}
	}
	if recipe.Speculates(today, with("")) || recipe.Speculates(today, with(c.speculative)) != (c.speculative != "") {
		t.Errorf("%q is not what makes %s speculate", c.speculative, e.Name)
	}
}

func (c conformance) checkFailures(t *testing.T, e engine.Engine) {
	for _, f := range append(slices.Clone(c.failures), failureCase{"OSError: [Errno 28] No space left on device", events.HostError}) {
		if got := e.Diagnose(f.output); got == nil || got.Cause != f.cause || !strings.Contains(f.output, got.Detail) {
			t.Errorf("%q: got %+v", f.output, got)
		}
	}
	if got := e.Diagnose("loading weights\nWARNING: out of memory for pinned buffers\nKilled"); got != nil {
		t.Errorf("a warning was taken for the cause: %+v", got)
	}
}

func (c conformance) checkVersion(t *testing.T, e engine.Engine) {
	got := e.ReplyVersion(c.info)
	if len(e.InfoPaths) > 0 {
		got = e.ReadInfo([]byte(c.info)).Version
	}
	if got != c.version {
		t.Errorf("got %q", got)
	}
}

func (c conformance) checkCounters(t *testing.T, e engine.Engine) {
	var page strings.Builder
	for _, sample := range c.counters {
		fmt.Fprintf(&page, "# TYPE %s counter\n%s\n", sample[:strings.IndexAny(sample, "{ ")], sample)
	}
	counters := e.ReadCounters([]byte(page.String()))
	if got := engine.ActivityOf(counters).String(); got != c.activity || len(counters) != len(c.counters) || (e.MetricsPath == "") != (len(counters) == 0) {
		t.Errorf("%v gives %q", counters, got)
	}
}

// today reads command lines as a new session does.
var today = events.Server{Syntax: engine.Syntax()}
