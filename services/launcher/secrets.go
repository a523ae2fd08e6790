package launcher

import (
	"os"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/environ"
	"gainsay/internal/base/secret"
)

// shortestSecret keeps a variable such as USE_AUTH_TOKEN=1 from masking every 1 in a log.
const shortestSecret = 8

// secrets are the values that must stay out of the log.
type secrets []string

// findSecrets checks that the secrets named in texts are allowed and set, and returns the values to scrub.
func findSecrets(p *policy, texts []string) (found secrets, err error) {
	if err := p.checkSecrets(texts); err != nil {
		return nil, err
	}
	for _, text := range texts {
		_, values, err := secret.Fill(text, os.LookupEnv)
		if err != nil {
			return found, errors.WithHint(err, "The session is intact, and `gainsay resume` continues it.")
		}
		found = append(found, values...)
	}
	// A server may inherit these though the plan never names them, and may print them.
	for name, value := range environ.Map(os.Environ()) {
		if (secret.IsCredential(name) || p.offersSecret(name)) && len(value) >= shortestSecret {
			found = append(found, value)
		}
	}
	return found, nil
}

func (s secrets) scrub(text string) string { return secret.Scrub(text, s) }

func (s secrets) scrubEach(texts ...*string) {
	for _, text := range texts {
		if text != nil {
			*text = s.scrub(*text)
		}
	}
}

// fill replaces each ${secret:NAME} in a text that findSecrets has checked.
func fill(text string) string {
	filled, _, _ := secret.Fill(text, os.LookupEnv)
	return filled
}

func fillEach(env map[string]string) map[string]string {
	filled := make(map[string]string, len(env))
	for name, value := range env {
		filled[name] = fill(value)
	}
	return filled
}
