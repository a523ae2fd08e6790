package plan_test

import (
	"strings"
	"testing"
)

func TestOutputTokensDefaultToNaturalWhereIgnoreEOSHasNoEffect(t *testing.T) {
	f := newFolder(t)
	for _, c := range []struct {
		engine, workload string
		natural          bool
		most             int
		note             string
	}{
		{"ollama", "{}", true, 256, "output_tokens is natural, up to 256"},
		{"mlx", "{max_output_tokens: 32}", true, 32, "up to 32"},
		{"mlx", "{output_tokens: natural}", true, 2048, ""},
		{"ollama", "{output_tokens: 16}", false, 2048, "may end early"},
		{"vllm", "{}", false, 2048, ""},
	} {
		p := f.must(t, "server: {engine: "+c.engine+", command: my-server}\nworkload: "+c.workload)
		notes := strings.Join(p.Notes, "\n")
		if w := p.Workload; (w.OutputTokens == nil) != c.natural || w.MaxOutputTokens != c.most ||
			!strings.Contains(notes, c.note) || strings.Contains(notes, "ignore_eos") != (c.note != "") {
			t.Errorf("%+v: %v tokens, at most %d, with the notes %q", c, w.OutputTokens, w.MaxOutputTokens, notes)
		}
	}
}
