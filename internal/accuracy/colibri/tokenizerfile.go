package colibri

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/dlclark/regexp2/v2"

	"gainsay/internal/base/badinput"
)

// tokenizerFile is tokenizer.json. Whatever [tokenizer] does not implement is refused, because wrong tokens would show
// only as a slightly low score.
type tokenizerFile struct {
	Model struct {
		Type         string
		Vocab        map[string]int32
		Merges       []merge
		IgnoreMerges bool `json:"ignore_merges"`
	}
	Normalizer    *struct{ Type string }
	PreTokenizer  preTokenizer  `json:"pre_tokenizer"`
	PostProcessor postProcessor `json:"post_processor"`
	AddedTokens   []struct {
		ID                         int32
		Content                    string
		Normalized, LStrip, RStrip bool
		SingleWord                 bool `json:"single_word"`
	} `json:"added_tokens"`
}

// merge is a pair of tokens that BPE joins. Files write it as ["a", "b"] or as "a b".
type merge [2]string

func (m *merge) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[2]string)(m))
	}
	err := json.Unmarshal(data, &m[0])
	m[0], m[1], _ = strings.Cut(m[0], " ")
	return err
}

type preTokenizer struct {
	Type, Behavior string
	Pretokenizers  []preTokenizer
	Pattern        struct{ Regex, String string }
	UseRegex       *bool `json:"use_regex"`
	AddPrefixSpace bool  `json:"add_prefix_space"`
}

// gpt2Split is the pattern that is built into the ByteLevel pre-tokenizer.
const gpt2Split = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`

// unlimited lets a match be as long as the text, so that matching never fails.
var unlimited = regexp2.OptionMaxBacktrackingStackSize(-1)

// splits accepts any number of Split steps followed by one ByteLevel step.
func (p preTokenizer) splits() (splits []*regexp2.Regexp, err error) {
	steps := p.Pretokenizers
	if len(steps) == 0 {
		steps = []preTokenizer{p}
	}
	last := steps[len(steps)-1]
	if last.Type != "ByteLevel" || last.AddPrefixSpace {
		return nil, errors.Newf("the last pre-tokenizer is %q, and only ByteLevel without add_prefix_space is supported", last.Type)
	}
	for _, step := range steps[:len(steps)-1] {
		if step.Type != "Split" || step.Behavior != "Isolated" {
			return nil, errors.Newf("the pre-tokenizer %s is not supported", strings.TrimSpace(step.Type+" "+step.Behavior))
		}
		pattern, err := regexp2.Compile(step.Pattern.Regex+regexp.QuoteMeta(step.Pattern.String), unlimited) // a file has one of the two
		if err != nil {
			return nil, err
		}
		splits = append(splits, pattern)
	}
	if last.UseRegex == nil || *last.UseRegex {
		splits = append(splits, regexp2.MustCompile(gpt2Split, unlimited))
	}
	return splits, nil
}

type postProcessor struct {
	Type       string
	Processors []postProcessor
	Single     []json.RawMessage
}

func (p postProcessor) addsTokens() bool {
	switch p.Type {
	case "", "ByteLevel", "Sequence":
		return slices.ContainsFunc(p.Processors, postProcessor.addsTokens)
	case "TemplateProcessing":
		return len(p.Single) > 1 // the text itself is one part
	}
	return true
}

func readTokenizer(path string) (*tokenizer, error) {
	var file tokenizerFile
	if err := readJSON(path, &file); err != nil {
		return nil, err
	}
	t, err := file.tokenizer()
	return t, badinput.Mark(errors.Wrap(err, path), "GLM's own tokenizer.json works, as does any byte-level BPE that is split by a regular expression.")
}

func (f tokenizerFile) tokenizer() (t *tokenizer, err error) {
	t = &tokenizer{added: map[string]int32{}, nfc: f.Normalizer != nil, vocab: f.Model.Vocab, ranks: map[merge]int{}, ignoreMerges: f.Model.IgnoreMerges}
	ids := slices.Collect(maps.Values(t.vocab))
	byNormalized := map[bool][]string{}
	for _, added := range f.AddedTokens {
		if added.LStrip || added.RStrip || added.SingleWord {
			return nil, errors.Newf("the added token %s uses lstrip, rstrip or single_word, which is not supported", added.Content)
		}
		if added.Content != "" {
			t.added[added.Content], ids = added.ID, append(ids, added.ID)
			byNormalized[added.Normalized] = append(byNormalized[added.Normalized], added.Content)
		}
	}
	switch {
	case f.Model.Type != "BPE":
		return nil, errors.Newf("the model type %q is not supported", f.Model.Type)
	case len(t.vocab) == 0:
		return nil, errors.New("it has no vocabulary")
	case slices.Min(ids) < 0 || slices.Max(ids) >= maxVocabulary:
		return nil, errors.New("a token's id is out of range")
	case t.nfc && f.Normalizer.Type != "NFC":
		return nil, errors.Newf("the normalizer %s is not supported", f.Normalizer.Type)
	case f.PostProcessor.addsTokens():
		return nil, errors.New("its post-processor adds tokens, which is not supported")
	}
	for rank, pair := range f.Model.Merges {
		t.ranks[pair] = rank
	}
	t.addedRaw, t.addedNormalized = longestOf(byNormalized[false]), longestOf(byNormalized[true])
	t.splits, err = f.PreTokenizer.splits()
	return t, err
}

// longestOf returns a pattern that matches any of the texts and prefers the longest, or nil if there are none.
func longestOf(texts []string) *regexp2.Regexp {
	if len(texts) == 0 {
		return nil
	}
	slices.SortFunc(texts, func(a, b string) int { return len(b) - len(a) })
	for i, text := range texts {
		texts[i] = regexp.QuoteMeta(text)
	}
	return regexp2.MustCompile(strings.Join(texts, "|"), unlimited)
}
