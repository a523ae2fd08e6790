package evaluation

import (
	"context"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"gainsay/events"
	"gainsay/internal/accuracy/colibri"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/secret"
	"gainsay/internal/launch/engine"
	"gainsay/internal/load/openai"
)

// probeTimeout bounds the two requests that test a server.
const probeTimeout = 20 * time.Second

// Preflight refuses, before a session is made for it, an evaluation that could never get an answer.
func Preflight(ctx context.Context, plan *events.Plan) error {
	if plan.Server.Baseline.Engine == engine.Colibri {
		// Its requests are made of tokens, so the model's tokenizer must be readable.
		model, err := colibri.Open(plan.Dir, plan.Server.Baseline.Env)
		if err == nil {
			_, err = model.Vocabulary()
		}
		if err != nil {
			return err
		}
	}
	return checkServer(ctx, plan.Server)
}

// checkServer refuses a wrong URL or key before a session exists. The URL is part of
// a session, so one that began with the wrong URL could never be resumed.
func checkServer(ctx context.Context, server events.Server) error {
	if server.URL == nil {
		return nil
	}
	root, _, err := secret.Fill(*server.URL, os.LookupEnv)
	if err != nil {
		return err
	}
	target := openai.Target{URL: root}
	if u, err := url.Parse(target.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return badinput.Errorf("for example: --url http://127.0.0.1:8080", "--url must start with http:// or https:// and name a host")
	}
	if server.APIKey != nil {
		key, _, err := secret.Fill(*server.APIKey, os.LookupEnv)
		if err != nil {
			return err
		}
		target.APIKey = strings.TrimSpace(key)
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	models, listErr := target.Models(ctx)
	if server.Model != nil {
		target.Model = *server.Model
	} else if len(models) > 0 {
		target.Model = models[0].ID
	}

	// Some servers list their models to anyone, so only a request for a token tests the key.
	_, err = target.Probe(ctx, false)
	switch status := openai.Status(err); {
	case err != nil && status == 0 && listErr != nil:
		return badinput.Errorf("check the URL, and that the server is running", "no OpenAI-compatible server answers at %s: %v", *server.URL, listErr)
	case openai.KeyRefused(err):
		return badinput.Errorf("export the server's key and name its variable, as in --api-key-env OPENAI_API_KEY",
			"the server at %s refuses the request: %v", *server.URL, err)
	case openai.RouteMissing(err), status == http.StatusOK: // a web page, say
		return badinput.Errorf("--url is the server's root, with or without /v1; check --model too",
			"the server at %s does not generate: %v", *server.URL, err)
	case status == http.StatusServiceUnavailable:
		return badinput.Errorf("wait until it has loaded its model", "the server at %s is not ready: %v", *server.URL, err)
	}
	return nil // any other failure belongs in the session's record
}
