package launcher

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/launch/engine"
	"gainsay/internal/load/gauges"
	"gainsay/internal/load/openai"
	"gainsay/internal/load/workload"
)

const (
	// fetchTimeout bounds a request for health or other facts that a trial can do without.
	fetchTimeout = 10 * time.Second
	// countersTimeout is shorter, since they are read around every load.
	countersTimeout = 3 * time.Second
	// simulatorOwner is the owned_by that Gainsay's simulator gives its model in /v1/models.
	simulatorOwner = "gainsay-simulator"

	keyAdvice   = "give the server's key as server.api_key: ${secret:NAME}"
	routeAdvice = "it must serve /v1/chat/completions or /v1/completions, for the model that server.model names or the first in /v1/models"
)

// endpoint is the URL, model and key of an OpenAI-compatible server, and what probing it has revealed.
type endpoint struct {
	openai.Target
	// engine says where its health, version and metrics are.
	engine engine.Engine
	// key is APIKey as the plan writes it, with any ${secret:NAME} not filled in.
	key string
	// named says that the plan chose Model. Otherwise it is a guess until the server lists one.
	named            bool
	completionsFirst bool
	// listed says that the server has listed a model.
	listed, simulated bool
	// launchArgs are the arguments that started the server, if they are known.
	launchArgs []string
	// replyVersion is the engine's version as a reply gave it.
	replyVersion string
	// probes is set for a server that gets many rounds of load.
	probes *workload.Probes
	// costlyMetrics says that its page of metrics has been too slow or too large.
	costlyMetrics bool
}

// newEndpoint uses key and model unless the plan gives its own.
func newEndpoint(plan *events.Plan, url, key, model string) *endpoint {
	s := plan.Server
	key = *cmp.Or(s.APIKey, &key)
	return &endpoint{
		Target:           openai.Target{URL: url, APIKey: fill(key), Model: *cmp.Or(s.Model, ptr.NonZero(model), new("default"))},
		key:              key,
		named:            s.Model != nil,
		completionsFirst: plan.Workload != nil && plan.Workload.API == "completions",
	}
}

// probe asks for one token, on the chat or the completions route. It returns bad input when the user has to name the model.
func (e *endpoint) probe(ctx context.Context) error {
	models, unlisted := e.Models(ctx)
	var ids []string
	owner := ""
	for _, m := range models {
		ids, owner = append(ids, m.ID), cmp.Or(owner, m.OwnedBy)
		e.listed, e.simulated = true, e.simulated || m.OwnedBy == simulatorOwner
	}
	if !e.named {
		model, err := e.engine.ChooseModel(e.launchArgs, ids)
		if err != nil {
			return cmp.Or(unlisted, err)
		}
		e.Model = cmp.Or(model, e.Model)
	}
	fingerprint, err := e.Probe(ctx, e.completionsFirst)
	// A plan with a launch script or a URL may not name the engine, but the server's replies can.
	if known, ok := engine.Recognise(owner, fingerprint); ok && !e.engine.KnowsAddress() {
		e.engine = known
	}
	e.replyVersion = e.engine.ReplyVersion(fingerprint)
	return err
}

// fetch returns the body at path. An empty path means that the engine has no such route.
func (e *endpoint) fetch(ctx context.Context, path string) (body []byte, err error) {
	if path == "" {
		return nil, errors.New("the engine has no such page")
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	err = e.Get(ctx, path, &body)
	return body, err
}

// unreachable reports whether nothing answers at the URL, or only a proxy with no server behind it.
func (e *endpoint) unreachable(ctx context.Context) bool {
	_, err := e.fetch(ctx, "/v1/models")
	return err != nil && (openai.Status(err) == 0 || openai.Status(err) >= http.StatusBadGateway)
}

// unhealthy reports whether the server's health route answers 503. Many engines have no such route.
func (e *endpoint) unhealthy(ctx context.Context) bool {
	_, err := e.fetch(ctx, e.engine.HealthPath)
	return openai.Status(err) == http.StatusServiceUnavailable
}

func (e *endpoint) info(ctx context.Context) engine.Info {
	for _, path := range e.engine.InfoPaths {
		if body, err := e.fetch(ctx, path); err == nil {
			return e.engine.ReadInfo(body)
		}
	}
	return engine.Info{Version: e.replyVersion}
}

// launchedInfo also asks a server of no known engine for the customary page, so that a later session can tell whether it was upgraded.
func (e *endpoint) launchedInfo(ctx context.Context) engine.Info {
	if e.engine.Name == engine.OpenAI {
		if body, err := e.fetch(ctx, "/version"); err == nil {
			return e.engine.ReadInfo(body)
		}
	}
	return e.info(ctx)
}

// watchCounters reads the engine's counters, and returns a function that gives how much each has risen since.
func (e *endpoint) watchCounters(ctx context.Context) func() map[string]float64 {
	before := e.counters(ctx)
	return func() map[string]float64 {
		if before != nil {
			if after := e.counters(ctx); after != nil {
				return engine.Rise(before, after)
			}
		}
		return nil
	}
}

// counters returns nil if they cannot be read. A page that has once been too slow or too large is not asked for again.
func (e *endpoint) counters(ctx context.Context) map[string]float64 {
	if e.engine.MetricsPath == "" || e.costlyMetrics {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, countersTimeout)
	defer cancel()
	page, err := e.Page(ctx, e.engine.MetricsPath, gauges.MaxPage)
	if err != nil {
		e.costlyMetrics = ctx.Err() != nil || errors.Is(err, openai.ErrTooLarge)
		return nil
	}
	return e.engine.ReadCounters(page)
}
