package catalogue

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/engine"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/load/workload"
	"gainsay/internal/machine/host"
)

// world is a situation in the terms that the catalogue's conditions use.
type world struct {
	Situation
	engine   engine.Engine
	baseline []argv.Flag
	// facts are true only when known to be.
	facts map[string]bool
	// numbers are 0 when unknown.
	numbers map[string]float64
	// sizedContext says that a chosen setting depends on the workload's lengths.
	sizedContext bool
}

// unmet words the note for each condition that an entry may list under needs.
var unmet = map[string]string{
	"text":       "the workload has no real text, so a gain from speculation would say nothing about service",
	"lengths":    "the lengths of the workload's requests are not known",
	"throughput": "it trades latency for throughput, and the plan grades or limits latency",
	"!cpu":       "there is no GPU",
	"cores":      "the number of cores is not known",
	"vendor":     "the GPU's maker is not known; server.requires can say, as in {vendor: amd}",
	"!no_fp8":    "the GPU has no FP8 units",
}

var (
	amdName       = regexp.MustCompile(`(?i)\b(amd|instinct|radeon|mi\d{2,3}\w*)\b`)
	nvidiaName    = regexp.MustCompile(`(?i)\b(nvidia|tesla|geforce|rtx|g?[abhltv]\d{1,3}[gs]?)\b`)
	hopperName    = regexp.MustCompile(`(?i)\bg?h(20|[128]00)\b`)
	blackwellName = regexp.MustCompile(`(?i)\bg?b[123]00\b`)
	withoutFP8    = regexp.MustCompile(`(?i)\b(a(2|10g?|16|[34]0|[18]00|\d{4})|t4|v100s?|rtx [23]0\d0|mi(100|2\d0x?))\b`)
	quantisedName = regexp.MustCompile(`(?i)fp[48]|int[48]|awq|gptq|w[48]a\d|[48]-?bit|gguf|gpt-oss`)
)

func newWorld(s Situation, e engine.Engine) *world {
	launch := s.Server.Baseline
	w := &world{Situation: s, engine: e, baseline: recipe.Flags(launch)}
	w.facts = map[string]bool{
		"speculates": recipe.Speculates(launch),
		"quantised":  quantisedName.MatchString(e.ModelPath(launch.Argv, launch.Env)),
	}
	w.numbers = map[string]float64{}
	w.readHardware()
	w.readWorkload()
	return w
}

func (w *world) readHardware() {
	labels := w.Server.Requires.Labels
	name := labels["gpu"]
	var gpus, cores, threads int
	var memory float64
	var cpu bool
	if h := w.Host; h != nil {
		gpus, cores, threads = len(h.GPUs), min(cmp.Or(w.PhysicalCores, h.Cores), h.Cores), h.Cores
		// Apple's GPU is part of the processor, and is not among the devices.
		cpu = gpus == 0 && (h.OS != "darwin" || h.Arch != "arm64")
		if gpus > 0 {
			name = h.GPUs[0].Name
			if bytes := h.GPUs[0].MemoryBytes; bytes != nil {
				memory = float64(*bytes) / (1 << 30)
			}
		}
	}
	if taken := w.Server.Baseline.GPUs; taken != nil {
		gpus = *taken
	}
	w.facts["cpu"] = cpu
	w.facts["amd"] = amdName.MatchString(name) || strings.EqualFold(labels["vendor"], host.AMD)
	w.facts["nvidia"] = !w.facts["amd"] && (nvidiaName.MatchString(name) || strings.EqualFold(labels["vendor"], host.NVIDIA))
	w.facts["vendor"] = w.facts["amd"] || w.facts["nvidia"]
	w.facts["hopper"], w.facts["blackwell"] = hopperName.MatchString(name), blackwellName.MatchString(name)
	w.facts["no_fp8"] = withoutFP8.MatchString(name)
	w.numbers["gpus"], w.numbers["gpu_gib"] = float64(gpus), memory
	w.numbers["cores"], w.numbers["threads"] = float64(cores), float64(threads)
}

func (w *world) readWorkload() {
	load, g := w.Workload, w.Grading
	concurrency := slices.Max(append([]int{load.Concurrency}, g.Ladder...))
	prompt, context := 0, 0
	if load.Kind == events.KindSynthetic {
		prompt = load.InputTokens.Max
		reply := load.MaxOutputTokens
		if load.OutputTokens != nil {
			reply = load.OutputTokens.Max
		}
		context = contextFor(max(prompt+reply, w.questionTokens()))
	}
	w.numbers["concurrency"], w.numbers["context"] = float64(concurrency), float64(context)
	w.numbers["prompt"], w.numbers["prefill"] = float64(prompt), float64(prompt*concurrency)
	w.facts["lengths"] = context > 0
	w.facts["text"] = !workload.Textless(load)
	w.facts["shared_prefix"] = load.SharedPrefixTokens > 0 || load.Kind != events.KindSynthetic
	w.facts["throughput"] = strings.HasSuffix(g.Objective, "_throughput") && len(g.Limits) == 0 && len(load.Goodput) == 0
}

// questionTokens is about the most that a question and its answer take.
func (w *world) questionTokens() int {
	// The length of a task's prompts is known only where the plan sets it.
	const recallTokens, otherTokens = 1536, 4096
	switch a := w.Accuracy; {
	case a == nil:
		return recallTokens
	case a.Task != "recall":
		return otherTokens + a.MaxTokens
	case a.ContextTokens != nil && *a.ContextTokens > 0:
		return *a.ContextTokens + a.MaxTokens
	case a.Keys != nil:
		const tokensPerKey = 12
		return max(recallTokens, *a.Keys*tokensPerKey) + a.MaxTokens
	default:
		return recallTokens + a.MaxTokens
	}
}

// contextFor leaves room for a chat template, and for a tokeniser that counts more than was aimed at.
func contextFor(tokens int) int {
	const step, template, overcount = 1024, 256, 1.125
	return step * int(math.Ceil((float64(tokens)*overcount+template)/step))
}

// name returns the main name of a flag.
func (w *world) name(flag string) string {
	_, flags := w.engine.Spelling.Flags([]string{flag})
	return flags[0].Name
}

func (w *world) has(flag string) bool {
	return slices.ContainsFunc(w.baseline, func(f argv.Flag) bool { return f.Name == w.name(flag) })
}
