package launcher

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/internal/engine"
	"gainsay/internal/openai"
	"gainsay/internal/sim"
)

const (
	// lookLimit bounds a request for something that a trial can do without.
	lookLimit = 10 * time.Second

	keyAdvice   = "give the server's key as server.api_key: ${secret:NAME}"
	routeAdvice = "it must serve /v1/chat/completions or /v1/completions, for the model that server.model names or the first in /v1/models"
)

// hasChoice matches a reply with a choice in it, even from a server that can only stream.
var hasChoice = regexp.MustCompile(`"choices"\s*:\s*\[\s*\{`)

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

// generate asks for one token, on either route.
func (e *endpoint) generate(ctx context.Context) error {
	if models, err := e.Models(ctx); err == nil && len(models) > 0 {
		e.listed = true
		e.simulated = slices.ContainsFunc(models, func(m openai.Model) bool { return m.OwnedBy == sim.Owner })
		// Behind a launch script or a URL, a known engine still gives its name.
		if kind, err := engine.Get(models[0].OwnedBy); err == nil && e.kind.InfoPath == "" {
			e.kind = kind
		}
		if !e.named {
			e.Model = cmp.Or(models[0].ID, e.Model)
		}
	}
	first := e.generateOn(ctx, e.completionsFirst)
	if statusOf(first) == 0 {
		return first
	}
	if second := e.generateOn(ctx, !e.completionsFirst); second == nil || routeMissing(first) && !routeMissing(second) {
		return second
	}
	return first
}

func (e *endpoint) generateOn(ctx context.Context, completions bool) error {
	type message struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	}
	body := struct {
		Model     string    `json:"model"`
		Messages  []message `json:"messages,omitempty"`
		Prompt    string    `json:"prompt,omitempty"`
		MaxTokens int       `json:"max_tokens"`
	}{Model: e.Model, MaxTokens: 1}
	path := "/v1/chat/completions"
	if completions {
		path, body.Prompt = "/v1/completions", "Hello"
	} else {
		body.Messages = []message{{"user", "Hello"}}
	}
	var reply []byte
	if err := e.Post(ctx, path, body, &reply); err != nil {
		return err
	}
	if !hasChoice.Match(reply) {
		return &openai.StatusError{Code: http.StatusOK, Message: path + " gave no completion: " + e.ErrorMessage(reply)}
	}
	return nil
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
	return statusOf(err) == http.StatusServiceUnavailable
}

func (e *endpoint) info(ctx context.Context) engine.Info {
	body, _ := e.look(ctx, e.kind.InfoPath)
	return e.kind.ReadInfo(body)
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

// acceptanceLength is the tokens per step of speculative decoding, the target model's own included.
func acceptanceLength(rise map[string]float64) *float64 {
	counter := map[string]float64{}
	for name, value := range rise {
		counter[name[strings.IndexByte(name, ':')+1:]] = value
	}
	if drafts := counter["spec_decode_num_drafts_total"]; drafts > 0 {
		return new(1 + counter["spec_decode_num_accepted_tokens_total"]/drafts)
	}
	if steps, tokens := counter["spec_verify_calls_total"], counter["generation_tokens_total"]; steps > 0 && tokens > 0 {
		return new(tokens / steps)
	}
	return nil
}

// statusOf is 0 when the server did not answer, or err is nil.
func statusOf(err error) int {
	if status := (*openai.StatusError)(nil); errors.As(err, &status) {
		return status.Code
	}
	return 0
}

func keyRefused(err error) bool {
	return statusOf(err) == http.StatusUnauthorized || statusOf(err) == http.StatusForbidden
}

func routeMissing(err error) bool {
	return slices.Contains([]int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}, statusOf(err))
}
