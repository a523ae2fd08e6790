package catalogue

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/engine"
	"gainsay/internal/launch/gpuenv"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/load/workload"
	"gainsay/internal/machine/host"
)

// narrower selects the levers for a situation. It holds the facts and numbers that the catalogue's conditions refer to.
type narrower struct {
	Situation
	engine   engine.Engine
	baseline []argv.Flag
	// A fact that is unknown is false.
	facts map[string]bool
	// A number that is unknown is 0.
	numbers map[string]float64
	// partlyUnseen says that a script or a file may set what the baseline's flags and variables leave out.
	partlyUnseen bool
}

var (
	nvidiaName    = regexp.MustCompile(`(?i)\b(nvidia|tesla|geforce|rtx|g?[abhltv]\d{1,3}[gs]?)\b`)
	hopperName    = regexp.MustCompile(`(?i)\bg?h(20|[128]00)\b`)
	blackwellName = regexp.MustCompile(`(?i)\bg?b[123]00\b`)
	withoutFP8    = regexp.MustCompile(`(?i)\b(a(2|10g?|16|[34]0|[18]00|\d{4})|t4|v100s?|rtx [23]0\d0|mi(100|2\d0x?))\b`)
	wideCacheType = regexp.MustCompile(`(?i)^(auto|.*16|.*32)?$`)
)

func newNarrower(s Situation, e engine.Engine) *narrower {
	launch := s.Server.Baseline
	nw := &narrower{Situation: s, engine: e, baseline: recipe.Flags(s.Server, launch), partlyUnseen: recipe.PartlyUnseen(s.Server, launch)}
	nw.facts = map[string]bool{
		"speculates": recipe.Speculates(s.Server, launch),
	}
	// Older versions of vLLM take a value for the switch.
	nw.facts["unchunked"] = nw.has("--no-enable-chunked-prefill") || nw.holds("--enable-chunked-prefill = false")
	nw.facts["wide_cache"] = wideCacheType.MatchString(nw.value("--kv-cache-dtype"))
	nw.numbers = map[string]float64{}
	nw.readHardware()
	nw.readWorkload()
	nw.readModel()
	return nw
}

func (nw *narrower) readHardware() {
	labels := nw.Server.Requires.Labels
	name := labels["gpu"]
	var gpus, cores, threads int
	var memory float64
	var cpu bool
	if h := nw.Host; h != nil {
		gpus, cores, threads = len(h.GPUs), min(cmp.Or(nw.PhysicalCores, h.Cores), h.Cores), h.Cores
		// Apple's GPU is part of the processor, and is not among the devices.
		cpu = gpus == 0 && (h.OS != "darwin" || h.Arch != "arm64")
		if gpus > 0 {
			name = h.GPUs[0].Name
			if bytes := h.GPUs[0].MemoryBytes; bytes != nil {
				memory = float64(*bytes) / (1 << 30)
			}
		}
	}
	if taken := nw.Server.Baseline.GPUs; taken != nil {
		gpus = *taken
	}
	nw.facts["cpu"] = cpu
	nw.facts["amd"] = gpuenv.IsAMD(name) || strings.EqualFold(labels["vendor"], host.AMD)
	nw.facts["nvidia"] = !nw.facts["amd"] && (nvidiaName.MatchString(name) || strings.EqualFold(labels["vendor"], host.NVIDIA))
	nw.facts["vendor"] = nw.facts["amd"] || nw.facts["nvidia"]
	nw.facts["hopper"], nw.facts["blackwell"] = hopperName.MatchString(name), blackwellName.MatchString(name)
	nw.facts["no_fp8"] = withoutFP8.MatchString(name)
	nw.numbers["gpus"], nw.numbers["gpu_gib"] = float64(gpus), memory
	nw.numbers["cores"], nw.numbers["threads"] = float64(cores), float64(threads)
}

// These estimate how many requests an open loop keeps in flight.
const (
	usualReply        = 256
	usualTokenSeconds = 0.03
	mostInFlight      = 1024
	// inFlightAtCapacity is as many as a GPU may hold when only the limits bound the load.
	inFlightAtCapacity = 512
)

func (nw *narrower) readWorkload() {
	load, g := nw.Workload, nw.Grading
	concurrency := slices.Max(append([]int{load.Concurrency}, g.Ladder...))
	reply, longest := usualReply, load.MaxOutputTokens
	if load.OutputTokens != nil {
		reply, longest = load.OutputTokens.Max, load.OutputTokens.Max
	}
	// Nothing bounds the requests in flight of an open loop without a cap, so their usual number has to be estimated.
	bound, prompt, sequence := concurrency, workload.LongestPrompt(load, nw.Data), 0
	if g.Objective == events.ObjectiveCapacity && load.Uncapped && !nw.facts["cpu"] {
		bound, concurrency = 0, max(concurrency, inFlightAtCapacity)
	} else if load.Uncapped {
		inFlight := ptr.Value(load.Rate) * float64(reply) * usualTokenSeconds
		bound, concurrency = 0, max(concurrency, int(math.Exp2(math.Ceil(math.Log2(min(inFlight, mostInFlight))))))
	}
	if load.Kind == events.KindSynthetic {
		sequence = prompt + longest
	}
	nw.numbers["concurrency"], nw.numbers["load"] = float64(concurrency), float64(bound)
	nw.numbers["prompt"], nw.numbers["sequence"], nw.numbers["prefill"] = float64(prompt), float64(sequence), float64(prompt*bound)
	nw.facts["text"] = !workload.Textless(load)
	nw.facts["shared_prefix"] = load.SharedPrefixTokens > 0 || load.Kind != events.KindSynthetic
	nw.facts["throughput"] = strings.HasSuffix(g.Objective, "_throughput") && len(g.Limits) == 0 && len(load.Goodput) == 0
}

// name returns the main name of a flag.
func (nw *narrower) name(flag string) string {
	_, flags := nw.engine.Spelling.Flags([]string{flag})
	return flags[0].Name
}

func (nw *narrower) has(flag string) bool {
	return slices.ContainsFunc(nw.baseline, func(f argv.Flag) bool { return f.Name == nw.name(flag) })
}

// sets reports whether the baseline has a flag, or a variable that is not empty.
func (nw *narrower) sets(name string) bool {
	if argv.IsFlag(name) {
		return nw.has(name)
	}
	return nw.Server.Baseline.Env[name] != ""
}
