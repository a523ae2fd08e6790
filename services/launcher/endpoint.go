package launcher

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/internal/launch/engine"
	"gainsay/internal/load/openai"
	"gainsay/internal/sim"
)

const (
	// lookLimit bounds a request for something that a trial can do without.
	lookLimit = 10 * time.Second

	keyAdvice   = "give the server's key as server.api_key: ${secret:NAME}"
	routeAdvice = "it must serve /v1/chat/completions or /v1/completions, for the model that server.model names or the first in /v1/models"
)

// endpoint is an OpenAI-compatible server, and what it has said about itself.
type endpoint struct {
	openai.Target
	// kind says which other pages it serves.
	kind engine.Engine
	// key is APIKey as the plan writes it.
	key string
	// named says that the plan chose Model. Otherwise it is a guess until the server lists one.
	named             bool
	completionsFirst  bool
	listed, simulated bool
	// launchWords started the server, where that is known.
	launchWords []string
	// replyVersion is the engine's version as a reply gave it.
	replyVersion string
}

// newEndpoint uses key and model where the plan is silent.
func (a *attempt) newEndpoint(url, key, model string) endpoint {
	s := a.plan.Server
	key = *cmp.Or(s.APIKey, &key)
	return endpoint{
		Target:           openai.Target{URL: url, APIKey: fill(key), Model: *cmp.Or(s.Model, optional(model), new("default"))},
		key:              key,
		named:            s.Model != nil,
		completionsFirst: a.plan.Workload != nil && a.plan.Workload.API == "completions",
	}
}

// generate asks for one token, on either route. It returns bad input when the user has to name the model.
func (e *endpoint) generate(ctx context.Context) error {
	models, unlisted := e.Models(ctx)
	var ids []string
	owner := ""
	for _, m := range models {
		ids, owner = append(ids, m.ID), cmp.Or(owner, m.OwnedBy)
		e.listed, e.simulated = true, e.simulated || m.OwnedBy == sim.Owner
	}
	if !e.named {
		model, err := e.kind.ChooseModel(e.launchWords, ids)
		if err != nil {
			return cmp.Or(unlisted, err)
		}
		e.Model = cmp.Or(model, e.Model)
	}
	fingerprint, err := e.Probe(ctx, e.completionsFirst)
	// Behind a launch script or a URL, a known engine still gives its name.
	if kind, ok := engine.Recognise(owner, fingerprint); ok && !e.kind.KnowsAddress() {
		e.kind = kind
	}
	e.replyVersion = e.kind.ReplyVersion(fingerprint)
	return err
}

// look returns the body at path, or an error with which the caller can go on.
func (e *endpoint) look(ctx context.Context, path string) (body []byte, err error) {
	if path == "" {
		return nil, errors.New("the engine has no such page")
	}
	ctx, cancel := context.WithTimeout(ctx, lookLimit)
	defer cancel()
	err = e.Get(ctx, path, &body)
	return body, err
}

// unhealthy reports whether the server says so itself. Many have no way to.
func (e *endpoint) unhealthy(ctx context.Context) bool {
	_, err := e.look(ctx, e.kind.HealthPath)
	return openai.Status(err) == http.StatusServiceUnavailable
}

func (e *endpoint) info(ctx context.Context) engine.Info {
	for _, path := range e.kind.InfoPaths {
		if body, err := e.look(ctx, path); err == nil {
			return e.kind.ReadInfo(body)
		}
	}
	return engine.Info{Version: e.replyVersion}
}

// watchCounters returns a function that gives how much each counter has risen since.
func (e *endpoint) watchCounters(ctx context.Context) func() map[string]float64 {
	body, err := e.look(ctx, e.kind.MetricsPath)
	if err != nil {
		return func() map[string]float64 { return nil }
	}
	before := e.kind.ReadCounters(body)
	return func() map[string]float64 {
		body, err := e.look(ctx, e.kind.MetricsPath)
		if err != nil {
			return nil
		}
		rise := e.kind.ReadCounters(body)
		for name := range rise {
			if rise[name] -= before[name]; rise[name] < 0 {
				delete(rise, name) // It was reset, so its rise is unknown.
			}
		}
		return rise
	}
}
