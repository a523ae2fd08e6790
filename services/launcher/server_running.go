package launcher

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"path/filepath"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/launch/engine"
	"gainsay/internal/load/openai"
)

// findRemote probes the server that the plan names, once. One that is there and
// merely fails the probe gets its trial, so that its failures go on record.
func (a *attempt) findRemote(ctx context.Context) error {
	if a.startsServer() {
		return nil
	}
	e := a.newEndpoint(*a.plan.Server.URL, "", "")
	e.kind, _ = engine.Get(a.plan.Server.Baseline.Engine) // An unknown engine has no pages.
	// A server that loads its model on first use takes as long as a boot.
	ctx, cancel := context.WithTimeout(ctx, a.readyLimit())
	defer cancel()
	err := e.generate(ctx)
	refuse := func(hint, what string) error {
		return badinput.Errorf(hint, "the server at %s %s: %s", e.URL, what, a.scrub(err.Error()))
	}
	switch {
	case badinput.Is(err):
		return err
	case openai.KeyRefused(err):
		return refuse("Check the API key. In a plan, "+keyAdvice+".", "refuses the request")
	case openai.RouteMissing(err), openai.Status(err) == http.StatusOK && !e.listed:
		return refuse("Check the URL and the model's name: "+routeAdvice+".", "does not generate")
	case openai.Status(err) == http.StatusServiceUnavailable:
		return refuse("Wait until it has loaded its model, then run `gainsay resume`.", "is not ready")
	case err != nil && openai.Status(err) == 0:
		return refuse("Check the URL. If it is right, start the server and run `gainsay resume`.", "does not answer")
	}
	a.remote = &e
	return nil
}

func (t *trial) runRemote(ctx context.Context) error {
	e := t.remote
	info := e.info(ctx)
	var model events.Model
	// A file of the same name proves nothing about a server on another machine.
	if filepath.IsAbs(info.ModelPath) && isLocal(e.URL) {
		model = t.weights(ctx, info.ModelPath)
	}
	model.Name, model.Path = e.Model, optional(info.ModelPath)
	if err := t.begin(command{}, nil); err != nil {
		return err
	}
	if err := t.ready(events.TrialReady{Model: model, EngineVersion: optional(info.Version), Simulated: e.simulated}); err != nil {
		return err
	}
	return errors.Wrapf(t.work(ctx, e, context.Context.Err), "using the server at %s", e.URL)
}

func isLocal(root string) bool {
	u, err := url.Parse(root)
	return err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}
