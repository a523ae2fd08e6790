package secret

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	ahocorasick "github.com/BobuSumisu/aho-corasick"
	"github.com/cockroachdb/errors"
	"github.com/pelletier/go-toml/v2"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"
)

// tokenRule is the shape of one service's tokens, in the form of Gitleaks's configuration. Gainsay takes only the rules from
// Gitleaks. Its detector takes 20 times as long, and brings in 30 more modules.
type tokenRule struct {
	ID, Regex, Path string
	// Keywords are in lower case, and a token holds one of them.
	Keywords []string
	// Entropy is what a token's own must exceed, in bits for each character.
	Entropy float64
	// Allowlists match the examples in a service's documentation.
	Allowlists []struct{ Regexes []string }

	compiled func() (token *regexp.Regexp, examples []*regexp.Regexp)
}

// ownRules are for the services that model servers use. They take any length, so they also find a token that was cut short,
// and a newer one than Gitleaks knows.
var ownRules = []tokenRule{
	{Keywords: []string{"hf_"}, Regex: `(?:\b|_)(hf_[A-Za-z0-9]{24,})`},
	{Keywords: []string{"sk-"}, Regex: `\b(sk-(?:(?:proj|svcacct|admin|ant|or-v1)-[\w-]{20,}|[\w-]*[A-Za-z0-9]{20}[\w-]*))`},
	{Keywords: strings.Fields("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_"), Regex: `(gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,})`},
	{Keywords: strings.Fields("nvapi- glpat- tgp_v1_ wandb_v1_"), Regex: `\b((?:nvapi-|glpat-|tgp_v1_|wandb_v1_)[\w-]{20,})`},
	{Keywords: strings.Fields("gsk_ xai- r8_"), Regex: `\b((?:gsk_|xai-|r8_)[A-Za-z0-9]{32,})`},
}

// skippedRules match a commit hash or a piece of base64, or span several words.
var skippedRules = strings.Fields(`sourcegraph-access-token square-access-token private-key curl-auth-header curl-auth-user`)

const (
	// namedRule begins the rules that know a token only by a name in front of it, which findNamed does for every name.
	namedRule = `[\w.-]{0,50}?`
	// Most rules end with ruleEnd, which suits source code. In a log, any punctuation can follow a token.
	ruleEnd, anyEnd = `(?:[\x60'"\s;]|\\[nr]|$)`, `(?:\W|$)`

	shortestToken = 16
)

type tokenRules struct {
	// byKeyword holds the rules of each of the trie's patterns.
	keywords  *ahocorasick.Trie
	byKeyword [][]*tokenRule
}

// loadRules compiles no expression, since most rules never meet their keyword.
var loadRules = sync.OnceValue(func() (all tokenRules) {
	var config struct{ Rules []tokenRule }
	if err := toml.Unmarshal([]byte(gitleaks.DefaultConfig), &config); err != nil {
		panic(errors.Wrap(err, "reading the embedded rules of Gitleaks"))
	}
	trie := ahocorasick.NewTrieBuilder()
	var keywords []string
	for _, r := range slices.Concat(ownRules, config.Rules) {
		if r.Path != "" || strings.Contains(r.Regex, namedRule) || slices.Contains(skippedRules, r.ID) {
			continue
		}
		r.compiled = sync.OnceValues(r.compile)
		for _, keyword := range r.Keywords {
			i := slices.Index(keywords, keyword)
			if i < 0 {
				i, keywords, all.byKeyword = len(keywords), append(keywords, keyword), append(all.byKeyword, nil)
			}
			all.byKeyword[i] = append(all.byKeyword[i], &r)
		}
	}
	all.keywords = trie.AddStrings(keywords).Build()
	return all
})

func (r tokenRule) compile() (token *regexp.Regexp, examples []*regexp.Regexp) {
	for _, list := range r.Allowlists {
		for _, example := range list.Regexes {
			examples = append(examples, regexp.MustCompile(example))
		}
	}
	return regexp.MustCompile(strings.ReplaceAll(r.Regex, ruleEnd, anyEnd)), examples
}

// findTokens finds the tokens of known services. A rule runs only on the words that hold one of its keywords.
func findTokens(text string) (found []span) {
	if len(text) < shortestToken {
		return nil
	}
	rules := loadRules()
	var start, end int
	var tried []*tokenRule
	rules.keywords.Walk(lowerASCII(text), func(last, _, keyword int64) bool {
		if at := int(last); at >= end {
			start, end = wordAround(text, at)
			tried = tried[:0]
		}
		for _, r := range rules.byKeyword[keyword] {
			if end-start >= shortestToken && !slices.Contains(tried, r) {
				tried, found = append(tried, r), append(found, r.find(text[start:end], start)...)
			}
		}
		return true
	})
	return found
}

func (r *tokenRule) find(word string, offset int) (found []span) {
	pattern, examples := r.compiled()
	for _, m := range pattern.FindAllStringSubmatchIndex(word, -1) {
		start, end := m[0], m[1]
		// The first group is the token, unless it is only a small part of the match.
		if len(m) > 2 && 2*(m[3]-m[2]) > end-start {
			start, end = m[2], m[3]
		}
		token := strings.TrimRight(word[start:end], `\`) // A backslash at the end belongs to the quote that follows.
		if entropy(token) > r.Entropy && !slices.ContainsFunc(examples, func(e *regexp.Regexp) bool { return e.MatchString(token) }) {
			found = append(found, span{from: offset + start, start: offset + start, end: offset + start + len(token)})
		}
	}
	return found
}

// wordAround returns the bounds of the text round an offset that has no space or quote.
func wordAround(text string, at int) (start, end int) {
	const breaks = " \t\r\n\"'"
	start = strings.LastIndexAny(text[:at], breaks) + 1
	if n := strings.IndexAny(text[at:], breaks); n >= 0 {
		return start, at + n
	}
	return start, len(text)
}

// lowerASCII keeps every byte's offset, which strings.ToLower does not.
func lowerASCII(text string) []byte {
	lower := []byte(text)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	return lower
}

// entropy is Shannon's, in bits for each byte.
func entropy(s string) (bits float64) {
	var counts [256]int
	for i := range len(s) {
		counts[s[i]]++
	}
	for _, n := range counts {
		if share := float64(n) / float64(len(s)); n > 0 {
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
