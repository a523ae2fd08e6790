package task

import (
	"fmt"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mathext/prng"

	"gainsay/internal/base/badinput"
)

const (
	shots = 5
	// fewShotSeed is lm-eval's default. With it each item gets the examples that lm-eval gives it.
	fewShotSeed = 1234
)

// builtInExamples are the few-shot examples when there is no train file.
var builtInExamples = items{
	{
		Prompt: "A baker makes 6 trays of 14 rolls and sells 59 rolls. How many rolls are left?",
		Answer: "The baker makes 6*14 = <<6*14=84>>84 rolls.\nThat leaves 84-59 = <<84-59=25>>25 rolls.\n#### 25",
	},
	{
		Prompt: "A bus ticket costs $3 and a train ticket costs four times as much. What do 2 bus tickets and 3 train tickets cost together?",
		Answer: "A train ticket costs 3*4 = $<<3*4=12>>12.\nThe bus tickets cost 2*3 = $<<2*3=6>>6.\nThe train tickets cost 3*12 = $<<3*12=36>>36.\nTogether they cost 6+36 = $<<6+36=42>>42.\n#### 42",
	},
	{
		Prompt: "A tank holds 240 liters and is a quarter full. A hose adds 12 liters a minute. How many minutes does it take to fill the tank?",
		Answer: "The tank has 240/4 = <<240/4=60>>60 liters in it.\nIt needs 240-60 = <<240-60=180>>180 more liters.\nThat takes 180/12 = <<180/12=15>>15 minutes.\n#### 15",
	},
	{
		Prompt: "A library has 500 books. It lends out 30% of them, and then 45 come back. How many books are in the library now?",
		Answer: "The library lends 500*0.3 = <<500*0.3=150>>150 books.\nIt then has 500-150 = <<500-150=350>>350 books.\nAfter the returns it has 350+45 = <<350+45=395>>395 books.\n#### 395",
	},
	{
		Prompt: "A runner covers 4 km on each weekday and 9 km on each day of the weekend. How many km does she run in 2 weeks?",
		Answer: "On weekdays she runs 5*4 = <<5*4=20>>20 km.\nAt the weekend she runs 2*9 = <<2*9=18>>18 km.\nIn 2 weeks she runs (20+18)*2 = <<(20+18)*2=76>>76 km.\n#### 76",
	},
}

// trainBeside finds a file of worked examples in the data's folder, or returns
// "". The data is never its own source of examples, which would show the answers.
func trainBeside(path string) string {
	data, err := os.Stat(path)
	if err != nil {
		return ""
	}
	// A folder that cannot be listed offers no examples. The entries are sorted, so train.jsonl comes before train_*.
	entries, _ := os.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		name := strings.TrimSuffix(strings.ToLower(entry.Name()), ".gz")
		if !strings.HasPrefix(name, "train") || filepath.Ext(name) != ".jsonl" {
			continue
		}
		train := filepath.Join(filepath.Dir(path), entry.Name())
		if info, err := os.Stat(train); err == nil && info.Mode().IsRegular() && !os.SameFile(info, data) {
			return train
		}
	}
	return ""
}

// readExamples reads the train file, if there is one, and records the source in the spec.
func readExamples(train string, r request) (items, error) {
	if train == "" {
		r.spec.Examples = new("built in")
		fmt.Fprintf(r.progress, "gsm8k: no train.jsonl lies beside %s, so the prompts use five built-in examples. Scores will differ somewhat from published ones.\n", r.path)
		return builtInExamples, nil
	}
	examples, err := readItems(train, parseGSM8K, gsm8kColumns, func(item, int) bool { return true })
	if err != nil {
		return nil, err
	}
	if len(examples) < shots {
		return nil, badinput.Errorf("Add examples, or move the file away to use the built-in ones.",
			"%s holds %d examples, and each prompt needs %d", train, len(examples), shots)
	}
	r.spec.Examples = new(fmt.Sprintf("%s (%d examples)", filepath.Base(train), len(examples)))
	return examples, nil
}

// pythonSampler returns a function that draws k distinct numbers below n. lm-eval picks its examples with Python's
// random.sample, and the two give the same numbers for k up to 5 and n over 21, where Python too redraws a repeat.
func pythonSampler(seed uint32) func(n, k int) []int {
	mt := prng.NewMT19937()
	mt.SeedFromKeys([]uint32{seed})
	return func(n, k int) (drawn []int) {
		for len(drawn) < k {
			if v := int(mt.Uint32() >> (32 - bits.Len(uint(n)))); v < n && !slices.Contains(drawn, v) {
				drawn = append(drawn, v)
			}
		}
		return drawn
	}
}
