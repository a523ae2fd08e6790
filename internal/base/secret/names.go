package secret

import (
	"regexp"
	"slices"
	"strings"
)

// suspicion is how strongly a name suggests a credential. The weaker it is, the more the value has to look like one.
type suspicion int

const (
	innocent suspicion = iota
	// possible, as for MY_KEY, needs a value that looks random.
	possible
	// likely, as for MY_TOKEN, takes any value but a small number, a bracketed word such as [CLS], or a way to authenticate.
	likely
	// certain, as for API_KEY, takes any value.
	certain
)

var (
	secretWords = strings.Fields(`apikey apikeys apitoken accesstoken authtoken authorization passphrase passwd password secret secretkey sshpass pgpass`)
	vagueWords  = strings.Fields(`auth bearer cookie credential credentials creds jwt pat secrets`)
	// In an inference server, a token is mostly a piece of text, a key that of a map or a cache, and a pass that of a model
	// or a compiler. They are a credential after one of the owners, and are not after one of the topics.
	owners = strings.Fields(`access account admin anthropic api app auth aws azure bearer client db deploy encryption gh github gitlab hf hub
		huggingface licence license login master mysql ngc oauth openai private proxy redis rediscli refresh root secret security service session
		signing smtp storage subscription user wandb`)
	topics = strings.Fields(`activation attention audio backward begin bos cache cls column compiler custom data dataset end eog eos eot field first
		forward fusion gpg idempotency image input label last mask max min model multi next num object output pad padding partition per post pre prefill prompt
		pub public reasoning routing second sep single sort special start stop text think thinking two unk video warmup`)
	// Anywhere in a name, these make its pass a compiler's.
	compilerWords = strings.Fields(`aot cc compilation compile compiler dynamo fuse fusion fx grad graph inductor llvm mlir opt torchdynamo torchinductor triton xla`)
	// After any of these, the value says something about a credential and is not one.
	aboutWords = strings.Fields(`algorithm arn backend cmd command count dir enabled endpoint env field file filename format header helper host
		id ids len length limit map method mode name path policy prefix provider ref required scheme size sock source store threshold
		timeout ttl type uri url var`)
	switchWords = strings.Fields(`allow disable enable no require skip use`)

	word = regexp.MustCompile(`[A-Z]+[a-z]*|[a-z]+`)
)

// IsCredential reports whether a variable, flag, header or JSON key is named like a credential, whatever its value:
// HF_TOKEN_READ, PGPASSWORD and --api-key are, and --max-tokens and --api-key-file are not.
func IsCredential(name string) bool { return suspect(name) >= likely }

// Label returns the name that an argument goes by. That is its flag, unless the argument before it is the start of a header
// that was not quoted, as in --header X-Api-Key: VALUE.
func Label(flag, previous string) string {
	name, hasColon := strings.CutSuffix(previous, ":")
	switch {
	case strings.EqualFold(previous, "bearer"), previous == "Basic":
		return "token"
	case (hasColon || strings.HasPrefix(strings.ToLower(name), "x-")) && !strings.ContainsAny(name, ":= ") && IsCredential(name):
		return name
	}
	return flag
}

func suspect(name string) (s suspicion) {
	words := word.FindAllString(name, -1)
	for i := range words {
		words[i] = strings.ToLower(words[i])
	}
	for i := len(words) - 1; i >= 0 && !slices.Contains(aboutWords, words[i]); i-- {
		before := ""
		if i > 0 {
			before = words[i-1]
		}
		found := suspectWord(before, words[i])
		if words[i] == "pass" && found == likely && slices.ContainsFunc(words, func(w string) bool { return slices.Contains(compilerWords, w) }) {
			found = possible
		}
		if i < len(words)-1 && found > innocent {
			found-- // More words may say which credential it is, or make it something else.
		}
		s = max(s, found)
	}
	if s > possible && slices.ContainsFunc(words, func(w string) bool { return slices.Contains(switchWords, w) }) {
		return possible
	}
	return s
}

func suspectWord(before, w string) suspicion {
	owned := slices.Contains(owners, before)
	switch {
	case slices.ContainsFunc(secretWords, func(ending string) bool { return strings.HasSuffix(w, ending) }):
		return certain
	case w == "auth" && before != "":
		return likely
	case slices.Contains(vagueWords, w):
		return possible
	case slices.Contains(topics, before):
		return innocent
	case owned && slices.Contains([]string{"token", "key", "keys", "pass", "pw"}, w), w == "pwd" && before != "":
		return certain
	case w == "token", w == "pass", w == "pw", w == "tokens" && owned:
		return likely
	case strings.HasSuffix(w, "key"), strings.HasSuffix(w, "token"), w == "keys":
		return possible
	}
	return innocent
}

var (
	// placeholder matches references, a script's $NAME, a model's <|token|>, a mask, and the values of a switch.
	placeholder = regexp.MustCompile(`(?i)^(?:[\x00,*. ]*|\$[a-z_]\w*|\$\{[a-z_]\w*(?::?[-?][^}]*)?\}|<[^<>]*>|\[secret\]?|[01]|true|false|yes|no|on|off|none|null|empty)$`)
	// filePath matches a path that has an extension or no capitals. A key in base64 can also start with a slash.
	filePath  = regexp.MustCompile(`^(?:~|\.{0,2})/(?:.*\.\w+|[^A-Z]*)$`)
	fileName  = regexp.MustCompile(`\.[a-z]{2,11}$`)
	notLikely = regexp.MustCompile(`^(?:-?[\d.]{1,7}|\[\w+\]|(?i:anonymous|api-?key|auto|basic|bearer|default|digest|disabled|enabled|iam|jwt|kerberos|` +
		`ldap|login|m?tls|negotiate|ntlm|oauth2?|oidc|optional|plain|required|sasl|token))$`)
	plainWord   = regexp.MustCompile(`^(?:[\pL_.,:-]{0,15}|[\d.]{1,7})$`)
	unbroken    = regexp.MustCompile(`[A-Za-z0-9+/]{12,}`)
	letterDigit = regexp.MustCompile(`[A-Za-z].*\d|\d.*[A-Za-z]|[a-z][A-Z].*[a-z][A-Z].*[a-z][A-Z]`)
)

// holds reports whether a value is a credential, under a name that is this suspicious.
func (s suspicion) holds(value string) bool {
	switch {
	case s == innocent || placeholder.MatchString(value) || filePath.MatchString(value):
		return false
	case s == possible:
		return looksRandom(value) && !fileName.MatchString(value)
	}
	return s == certain || !notLikely.MatchString(value)
}

// isPlain reports whether a value is a short word or number, which ordinary text could hold by chance.
func isPlain(value string) bool { return plainWord.MatchString(value) }

// looksRandom reports whether a value mixes letters and digits as a key does, in one long run or over the length of a UUID.
func looksRandom(value string) bool {
	const longest = 24
	if strings.ContainsAny(value, " \x00") || strings.Contains(value, "://") {
		return false
	}
	return len(value) >= longest && letterDigit.MatchString(value) || slices.ContainsFunc(unbroken.FindAllString(value, -1), letterDigit.MatchString)
}
