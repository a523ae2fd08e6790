package secret

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// In an inference server, "token" mostly means a piece of text. It is not a credential after one of these words.
	textTokens = strings.Fields(`audio begin bos cls end eog eos eot first image last mask max min next num
		pad padding per prefill reasoning sep single special start stop think thinking unk video`)
	// "key" mostly means a map key or an attention key. It is a credential only after one of these words.
	secretKeys = strings.Fields(`access account admin anthropic api app auth client encryption hf licence license
		master openai private secret service signing subscription wandb`)
	secretWords = strings.Fields(`apikey apikeys apitoken authorization authtoken passphrase passwd password secret`)
)

// IsCredential reports whether a variable, flag or JSON key is named like a
// credential: HF_TOKEN and --api-key are, --max-tokens and --api-key-file are not.
func IsCredential(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("-_.", r) })
	if len(words) == 0 {
		return false
	}
	last, before := words[len(words)-1], ""
	if len(words) > 1 {
		before = words[len(words)-2]
	}
	switch last {
	case "token":
		return !slices.Contains(textTokens, before)
	case "key", "keys":
		return slices.Contains(secretKeys, before)
	}
	return slices.Contains(secretWords, last)
}

var (
	// knownFormat matches credentials that can be recognised without a name: the tokens of well-known services, a password
	// in a URL, and an Authorization header.
	knownFormat = regexp.MustCompile(`\bhf_[A-Za-z0-9]{30,}|\bsk-(?:[a-z0-9]+-)?[A-Za-z0-9_]{20,}|\bgh[pousr]_[A-Za-z0-9]{30,}|` +
		`://[^/\s:@]*:[^/\s@\x00]+@|(?i:authorization\W{1,4}(?:bearer|basic) +[^\s\x00"'])`)
	// namedValue matches NAME=value and "name": "value" inside a longer value.
	namedValue = regexp.MustCompile(`([\w.-]+)(?:=|"\s*:\s*")([^\s"'&,;]*)`)
)

// IsLiteral reports whether value holds a credential itself, and not a reference to one. name is its flag or variable, and
// may be empty.
func IsLiteral(name, value string) bool {
	// NUL cannot occur in an argument or a variable, so it can stand for a reference.
	value = reference.ReplaceAllString(value, "\x00")
	if isNamedCredential(name, value) || knownFormat.MatchString(value) {
		return true
	}
	return slices.ContainsFunc(namedValue.FindAllStringSubmatch(value, -1), func(m []string) bool {
		return !strings.EqualFold(m[1], "authorization") && isNamedCredential(m[1], m[2])
	})
}

// Recorded returns a variable's value as it may be stored: a reference in place of a credential.
func Recorded(name, value string) string {
	if IsLiteral(name, value) {
		return Ref(name)
	}
	return value
}

func isNamedCredential(name, value string) bool {
	if !IsCredential(name) {
		return false
	}
	value = strings.ToLower(strings.TrimPrefix(value, "Bearer "))
	return !harmless.MatchString(value)
}

// harmless matches references, a script's $NAME, a model's <|token|>, and the
// values of a switch such as HF_HUB_DISABLE_IMPLICIT_TOKEN.
var harmless = regexp.MustCompile(`^(?:[\x00, ]*|\$[a-z_]\w*|\$\{[a-z_]\w*\}|<[^<>]*>|0|1|true|false)$`)
