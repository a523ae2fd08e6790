package launcher

import (
	"os"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/environ"
	"gainsay/internal/base/secret"
)

// shortestSecret keeps a variable such as USE_AUTH_TOKEN=1 from masking every 1 in a log.
const shortestSecret = 8

// findSecrets checks that the commands may have their secrets and that those are set, and notes what to scrub.
func (a *attempt) findSecrets(commands []command) error {
	var texts []string
	if key := a.plan.Server.APIKey; key != nil {
		texts = append(texts, *key)
	}
	for _, c := range commands {
		texts = append(texts, c.texts()...)
	}
	if err := a.policy.admitSecrets(texts); err != nil {
		return err
	}
	for _, text := range texts {
		_, values, err := secret.Fill(text, os.LookupEnv)
		if err != nil {
			return errors.WithHint(err, "The session is intact, and `gainsay resume` continues it.")
		}
		a.secrets = append(a.secrets, values...)
	}
	// A server may inherit these though the plan never names them, and may print them.
	for name, value := range environ.Map(os.Environ()) {
		if (secret.IsCredential(name) || a.policy.lists(name)) && len(value) >= shortestSecret {
			a.secrets = append(a.secrets, value)
		}
	}
	return nil
}

func (a *attempt) scrub(text string) string { return secret.Scrub(text, a.secrets) }

// fill puts the secrets into a text that findSecrets has checked.
func fill(text string) string {
	filled, _, _ := secret.Fill(text, os.LookupEnv)
	return filled
}

func (a *attempt) scrubEach(texts ...*string) {
	for _, text := range texts {
		if text != nil {
			*text = a.scrub(*text)
		}
	}
}

// fillEach is fill for the values of variables.
func fillEach(env map[string]string) map[string]string {
	filled := make(map[string]string, len(env))
	for name, value := range env {
		filled[name] = fill(value)
	}
	return filled
}
