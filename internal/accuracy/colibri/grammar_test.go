package colibri

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

const (
	bannerLine = "== GLM C engine (glm_moe_dsa), cache=64 experts/layer | compute experts@4-bit dense@8-bit | idot: avx2 =="
	loadedLine = "loaded in 7.63s | resident dense: 9912.75 MB | layers=78 experts=256 | MTP ACTIVE (draft=3)"
)

var accepted = map[string]Line{
	bannerLine: Banner{64, 4, 8, "avx2"},
	"== GLM C engine (glm_moe_dsa), cache=8 experts/layer | experts@8-bit dense@8-bit | idot: avx512-vnni ==": Banner{8, 8, 8, "avx512-vnni"},
	"== Motore C GLM (glm_moe_dsa), cache=8 expert/layer | expert@8-bit densa@8-bit | idot: neon ==":          Banner{8, 8, 8, "neon"},
	"== Motore C GLM (glm_moe_dsa), cache=1 expert/layer | expert@1-bit densa@16-bit ==":                      Banner{1, 1, 16, ""},

	loadedLine: Loaded{7.63, 9912.75, 78, 256, "ACTIVE", 3},
	"loaded in 0.00s | resident dense: 0.60 MB | layers=5 experts=8 | MTP absent (draft=2)":                       Loaded{0, 0.6, 5, 8, "absent", 2},
	"loaded in 0.02s | resident dense: 0.21 MB | layers=5 experts=8 | MTP DISABLED (multiplexed serve) (draft=0)": Loaded{0.02, 0.21, 5, 8, "DISABLED (multiplexed serve)", 0},
	"caricato in 4.37s | densa residente: 9912.75 MB | layers=78 experts=256 | MTP ATTIVA (draft=3)":              Loaded{4.37, 9912.75, 78, 256, "ATTIVA", 3},
	"caricato in 4.37s | densa residente: 1.00 MB | layers=1 experts=1 | MTP assente (draft=0)":                   Loaded{4.37, 1, 1, 1, "assente", 0},

	"-12.345678 3 0":              Score{"-12.345678", -12.345678, 3, false},
	"-0.000000 1 1":               Score{"-0.000000", 0, 1, true},
	"0.000000 1 1":                Score{"0.000000", 0, 1, true},
	"-0.10000000000000001 2 0":    Score{"-0.10000000000000001", -0.1, 2, false},
	"-1.5 1 0":                    Score{"-1.5", -1.5, 1, false},
	"-300 1 0":                    Score{"-300", -300, 1, false},
	"-1e+17 1 0":                  Score{"-1e+17", -1e17, 1, false},
	"-1.0000000000000001e-05 1 1": Score{"-1.0000000000000001e-05", -1e-5, 1, true},
	"-inf 1 0":                    Score{"-inf", math.Inf(-1), 1, false},
	"inf 1 0":                     Score{"inf", math.Inf(1), 1, false},
}

var refused = map[string]string{
	"":                                 "blank",
	"1 1 1":                            "1 is positive",
	"0 0 0":                            "continuation's length is 0",
	"-1.000000 2147483648 0":           "continuation's length is 2147483648",
	"-1.000000 1 2":                    "greedy flag is 2",
	"-0.1 1 0":                         "%.6f or %.17g",
	"-1.50 1 0":                        "%.6f or %.17g",
	"-01.000000 1 0":                   "%.6f or %.17g",
	"-0x1p-2 1 0":                      "%.6f or %.17g",
	"-1e+999 1 0":                      "%.6f or %.17g",
	"-Inf 1 0":                         "%.6f or %.17g",
	"NaN 1 0":                          "%.6f or %.17g",
	"-1.000000 01 0":                   "not a banner, a load record or a score",
	"-1.000000 1 0 ":                   "not a banner",
	"-1.000000  1 0":                   "not a banner",
	"-1.000000 1 0\n":                  "not a banner",
	"PROF 1 2 3":                       "not a banner",
	"[score 5 req | 1.0s | hit 50%]":   "not a banner",
	edit(bannerLine, "avx2", "sve"):    `kernel "sve" is none of`,
	edit(bannerLine, "=64", "=0"):      "cache size is 0",
	edit(bannerLine, "@4", "@17"):      "experts' bit width is 17",
	edit(bannerLine, "@8", "@0"):       "dense bit width is 0",
	edit(loadedLine, "7.63", "7.6"):    "not a banner",
	edit(loadedLine, "=78", "=129"):    "layers is 129",
	edit(loadedLine, "=256", "=4097"):  "experts is 4097",
	edit(loadedLine, "=3", "=64"):      "draft length is 64",
	edit(loadedLine, "ACTIVE", "idle"): `MTP state "idle"`,

	edit(bannerLine, " | idot: avx2", ""):                      "not a banner",
	edit(loadedLine, "ACTIVE", "DISABLED (multiplexed serve)"): "disabled, yet",
	edit(loadedLine, "7.", strings.Repeat("9", 400)+"."):       "load time is too large",
}

func edit(text, from, to string) string { return strings.Replace(text, from, to, 1) }

func TestEveryFormOfTheGrammarIsRead(t *testing.T) {
	for text, want := range accepted {
		if got, err := Classify(text); err != nil || got != want {
			t.Errorf("%q gives %+v, %v; want %+v", text, got, err, want)
		}
	}
	for _, text := range []string{"nan 1 0", "-nan 1 0"} {
		line, err := Classify(text)
		if score, ok := line.(Score); !ok || score.Finite() || score.String() != text {
			t.Errorf("%q gives %+v, %v", text, line, err)
		}
	}
}

func TestAnyOtherLineIsRefusedForWhatItIs(t *testing.T) {
	for text, want := range refused {
		if line, err := Classify(text); line != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %+v, %v; want %q", text, line, err, want)
		}
	}
}

// The names are written out again, so that one dropped from the grammar is not dropped from its test too.
func TestTheKernelsAreTheseSeven(t *testing.T) {
	seven := []string{"avx512-vnni", "avx-vnni", "avx2", "neon-i8mm", "neon", "vsx", "scalar"}
	if !slices.Equal(kernels, seven) {
		t.Errorf("the kernels are %q, want %q", kernels, seven)
	}
	for _, kernel := range seven {
		if got, err := Classify(edit(bannerLine, "avx2", kernel)); got != (Banner{64, 4, 8, kernel}) {
			t.Errorf("%s gives %+v, %v", kernel, got, err)
		}
	}
}

// FuzzClassify checks that a line is accepted only when the engine could have printed what was read from it.
func FuzzClassify(f *testing.F) {
	for text := range accepted {
		f.Add(text)
	}
	for text := range refused {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		line, err := Classify(text)
		if (line == nil) == (err == nil) {
			t.Fatalf("%q gives %+v and %v", text, line, err)
		}
		var printed []string
		switch l := line.(type) {
		case nil:
			return
		case Banner:
			for _, format := range bannerFormats {
				values := []any{l.Cache, l.ExpertBits, l.DenseBits, l.Kernel}
				printed = append(printed, fmt.Sprintf(format, values[:strings.Count(format, "%")]...))
			}
		case Loaded:
			if max(l.Seconds, l.ResidentMiB) > 1e13 {
				return // a float64 no longer holds the hundredths
			}
			for _, format := range loadedFormats {
				printed = append(printed, fmt.Sprintf(format, l.Seconds, l.ResidentMiB, l.Layers, l.Experts, l.MTP, l.Draft))
			}
		case Score:
			spellings := []string{"nan", "-nan", "inf", "-inf"}
			if l.Finite() {
				spellings = []string{fmt.Sprintf("%.6f", -math.Abs(l.LogProb)), fmt.Sprintf("%.17g", -math.Abs(l.LogProb)), "0", "0.000000"}
			}
			for _, l.Text = range spellings {
				printed = append(printed, l.String())
			}
		}
		if !slices.Contains(printed, text) {
			t.Fatalf("%q was read as %+v, which prints as %q", text, line, printed)
		}
	})
}
