package plan

import (
	"slices"
	"strings"
	"unicode/utf8"

	"gainsay/internal/base/secret"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/engine"
)

// checkWords applies checkValue to every word, under the name of its flag.
func (r *resolver) checkWords(key string, e engine.Engine, words []string) error {
	leading, flags := e.Spelling.Flags(words)
	for _, f := range slices.Insert(flags, 0, argv.Flag{Words: []string{"an argument"}, Values: leading}) {
		for _, value := range f.Values {
			if err := r.checkValue(key, f.Written(), f.Name, value); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkValue refuses a value that cannot be passed to a program, holds a literal credential, or refers to an unset secret.
func (r *resolver) checkValue(key, what, name, value string) error {
	if strings.ContainsRune(value, 0) || !utf8.ValidString(value) {
		return atKey(key, "Remove it.", "%s holds a NUL or a byte that is not UTF-8", what)
	}
	if err := checkLiteral(key, what, name, value); err != nil {
		return err
	}
	return r.checkReferences(key, value)
}

func checkLiteral(key, what, name, value string) error {
	if secret.IsLiteral(name, value) {
		return literalCredential(key, what)
	}
	// A value can itself be a command line, as after sh -c.
	fields := strings.Fields(value)
	for i := 1; i < len(fields); i++ {
		flag, operand := fields[i-1], strings.Trim(fields[i], `"';`)
		if argv.IsFlag(flag) && !strings.Contains(flag, "=") && !argv.IsFlag(operand) && secret.IsLiteral(flag, operand) {
			return literalCredential(key, safeName(flag))
		}
	}
	return nil
}

func literalCredential(key, what string) error {
	return atKey(key, "Export it as a variable, and write ${secret:NAME} in its place. The launcher fills it in, and it stays out of the log.",
		"%s holds a literal credential, which would be stored for good", what)
}

func (r *resolver) checkReferences(key, value string) error {
	if strings.Count(value, "${secret:") > len(secret.Names(value)) {
		return atKey(key, "Write ${secret:NAME}, where NAME is an environment variable.", "a ${secret:...} is malformed")
	}
	if r.Elsewhere {
		return nil
	}
	_, _, err := secret.Fill(value, func(name string) (string, bool) {
		value, ok := r.environ[name]
		return value, ok
	})
	return blameKey(key, err)
}
