// Package colibri uses the SCORE mode of the colibri engine, which gives the log-likelihood of each token sequence in a
// file.
//
// A [Model] turns questions into requests, a [Batch] is the file of them, and a
// [Stream] turns the engine's stdout into answers. The grammar of that output
// is written here alone. Scores carry no id, so they are matched to requests by
// position: a line that the grammar does not know is therefore refused, never
// skipped, and nothing after it counts.
//
// The caller starts and stops the engine, and keeps its stderr apart.
package colibri

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
)

// Line is a [Banner], a [Loaded] or a [Score].
type Line interface{ name() string }

// Banner is the first line.
type Banner struct {
	// Cache counts the cached experts of a layer.
	Cache, ExpertBits, DenseBits int
	// Kernel is the integer dot product that was compiled in. The oldest builds name none.
	Kernel string
}

// Loaded is the second line, which says that the model is in memory.
type Loaded struct {
	Seconds, ResidentMiB float64
	Layers, Experts      int
	// MTP is the state of multi-token prediction, which drafts Draft tokens.
	MTP   string
	Draft int
}

// Score answers one request.
type Score struct {
	// Text is LogProb as the engine spelled it.
	Text string
	// LogProb is at most 0, or else not finite.
	LogProb float64
	// Tokens is the length of the continuation.
	Tokens int
	// Greedy says that each of those tokens was the likeliest.
	Greedy bool
}

func (Banner) name() string { return "a banner" }
func (Loaded) name() string { return "a load record" }
func (Score) name() string  { return "a score" }

// Finite is false for the nan or inf that broken logits give.
func (s Score) Finite() bool { return !math.IsNaN(s.LogProb) && !math.IsInf(s.LogProb, 0) }

// The formats are the engine's printf formats, newest first, with %s for a kernel's name.
var (
	bannerFormats = []string{
		"== GLM C engine (glm_moe_dsa), cache=%d experts/layer | compute experts@%d-bit dense@%d-bit | idot: %s ==",
		"== GLM C engine (glm_moe_dsa), cache=%d experts/layer | experts@%d-bit dense@%d-bit | idot: %s ==",
		"== Motore C GLM (glm_moe_dsa), cache=%d expert/layer | expert@%d-bit densa@%d-bit | idot: %s ==",
		"== Motore C GLM (glm_moe_dsa), cache=%d expert/layer | expert@%d-bit densa@%d-bit ==",
	}
	loadedFormats = []string{
		"loaded in %.2fs | resident dense: %.2f MB | layers=%d experts=%d | MTP %s (draft=%d)",
		"caricato in %.2fs | densa residente: %.2f MB | layers=%d experts=%d | MTP %s (draft=%d)",
	}
	kernels   = []string{"avx512-vnni", "avx-vnni", "avx2", "neon-i8mm", "neon", "vsx", "scalar"}
	mtpStates = []string{"ACTIVE", "absent", mtpDisabled, "ATTIVA", "assente"}
)

const (
	scoreFormat = "%.6f %d %d"
	mtpDisabled = "DISABLED (multiplexed serve)"
)

var banners, loadRecords, scores = compile(bannerFormats...), compile(loadedFormats...), compile(scoreFormat)

// compile turns each format into a regular expression. Names and log-likelihoods match any text, so that a wrong one gets a
// specific error later.
func compile(formats ...string) (patterns []*regexp.Regexp) {
	const unsigned = `0|[1-9][0-9]*`
	verbs := strings.NewReplacer(`%d`, `(`+unsigned+`)`, `%\.2f`, `((?:`+unsigned+`)\.[0-9]{2})`, `%s`, `(.+)`, `%\.6f`, `(\S+)`)
	for _, format := range formats {
		patterns = append(patterns, regexp.MustCompile(`^`+verbs.Replace(regexp.QuoteMeta(format))+`$`))
	}
	return patterns
}

// Classify reads one line of stdout, without its line feed. Its error says what is wrong with it.
func Classify(line string) (Line, error) {
	if f := match(scores, line); f != nil {
		return f.score()
	}
	if f := match(banners, line); f != nil {
		return f.banner()
	}
	if f := match(loadRecords, line); f != nil {
		return f.loaded()
	}
	if line == "" {
		return nil, errors.New("it is blank")
	}
	return nil, errors.New("it is not a banner, a load record or a score")
}

// fields holds what a format's verbs matched, and the first problem with them.
type fields struct {
	text []string
	err  error
}

func match(patterns []*regexp.Regexp, line string) *fields {
	for _, p := range patterns {
		if m := p.FindStringSubmatch(line); m != nil {
			return &fields{text: m[1:]}
		}
	}
	return nil
}

func (f *fields) banner() (Line, error) {
	b := Banner{
		Cache:      f.integer(0, "the cache size", 1, math.MaxInt32),
		ExpertBits: f.integer(1, "the experts' bit width", 1, 16),
		DenseBits:  f.integer(2, "the dense bit width", 1, 16),
	}
	if len(f.text) > 3 {
		b.Kernel = f.oneOf(3, "the kernel", kernels)
	}
	return f.result(b)
}

func (f *fields) loaded() (Line, error) {
	l := Loaded{
		Seconds:     f.decimal(0, "the load time"),
		ResidentMiB: f.decimal(1, "the resident size"),
		Layers:      f.integer(2, "the number of layers", 1, 128),
		Experts:     f.integer(3, "the number of experts", 1, 4096),
		MTP:         f.oneOf(4, "the MTP state", mtpStates),
		Draft:       f.integer(5, "the draft length", 0, 63),
	}
	f.require(l.MTP != mtpDisabled || l.Draft == 0, "MTP is disabled, yet the draft length is %d", l.Draft)
	return f.result(l)
}

func (f *fields) score() (Line, error) {
	return f.result(Score{
		Text:    f.text[0],
		LogProb: f.logProb(0),
		Tokens:  f.integer(1, "the continuation's length", 1, math.MaxInt32),
		Greedy:  f.integer(2, "the greedy flag", 0, 1) == 1,
	})
}

// logProb accepts only what C prints for the value with %.6f or %.17g, so that
// a number that lost or gained a digit on its way is noticed.
func (f *fields) logProb(i int) float64 {
	text := f.text[i]
	switch text {
	case "nan", "-nan":
		return math.NaN()
	case "inf":
		return math.Inf(1)
	case "-inf":
		return math.Inf(-1)
	}
	v, err := strconv.ParseFloat(text, 64)
	spelled := text == strconv.FormatFloat(v, 'f', 6, 64) || text == strconv.FormatFloat(v, 'g', 17, 64)
	f.require(err == nil && spelled && Score{LogProb: v}.Finite(), "the log-likelihood %.40q is not a number as %%.6f or %%.17g spells it", text)
	f.require(v <= 0, "the log-likelihood %.40s is positive", text)
	return v
}

func (f *fields) integer(i int, what string, least, most int) int {
	n, err := strconv.Atoi(f.text[i])
	f.require(err == nil && least <= n && n <= most, "%s is %.40s, outside %d to %d", what, f.text[i], least, most)
	return n
}

func (f *fields) decimal(i int, what string) float64 {
	v, err := strconv.ParseFloat(f.text[i], 64)
	f.require(err == nil, "%s is too large", what)
	return v
}

func (f *fields) oneOf(i int, what string, known []string) string {
	f.require(slices.Contains(known, f.text[i]), "%s %.40q is none of %s", what, f.text[i], strings.Join(known, ", "))
	return f.text[i]
}

func (f *fields) require(holds bool, format string, args ...any) {
	if !holds && f.err == nil {
		f.err = errors.Newf(format, args...)
	}
}

func (f *fields) result(l Line) (Line, error) {
	if f.err != nil {
		return nil, f.err
	}
	return l, nil
}
