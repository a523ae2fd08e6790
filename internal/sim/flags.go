package sim

import (
	"flag"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
)

// options adds to Config the settings that only apply when the simulator runs as its own process.
type options struct {
	Config
	host, journal, answers, childLock string
	port, seed                        int
	noise, drift                      float64
	oom, crashAtBoot, outliveCrash    bool
	ignoreTerm, childSession          bool
	allowUnknown                      bool
	allowed                           []string
	effects                           []effect
}

// flagSet is the simulator's own flags, in the order of its help.
type flagSet struct {
	*flag.FlagSet
	// order holds flag names and headings.
	order []string
}

func newFlags(o *options) *flagSet {
	f := &flagSet{FlagSet: flag.NewFlagSet("simulate", flag.ContinueOnError)}
	f.heading("Server")
	f.text(&o.host, "host", "127.0.0.1", "listen on `HOST`")
	f.count(&o.port, "port", 8000, "listen on port `N`; 0 picks a free one")
	f.text(&o.Model, "model", defaultModel, "serve the model called `NAME`")
	f.text(&o.APIKey, "api-key", "", "demand `KEY` as a bearer token under /v1")
	f.count(&o.Context, "context", 0, "refuse a prompt and reply of more than `N` tokens")
	f.count(&o.TemplateTokens, "template-tokens", 8, "the chat template adds `N` tokens")
	f.count(&o.ReplyTokens, "reply-tokens", defaultReplyTokens, "a reply ends by itself after `N` tokens")
	f.text(&o.journal, "journal", "", "append a JSON line to `FILE` for each launch and request")
	f.toggle(&o.JournalTimes, "journal-times", "also journal when each reply's first and last tokens were due and sent")
	f.text(new(string), "label", "", "`TEXT` that changes nothing")

	f.heading("Speed")
	f.duration(&o.Boot, "boot", 0, "become ready after `TIME`")
	f.duration(&o.TTFT, "ttft", 20*time.Millisecond, "`TIME` to the first token")
	f.duration(&o.Gap, "gap", 5*time.Millisecond, "`TIME` between tokens")
	f.duration(&o.Prefill, "prefill", 0, "extra `TIME` to the first token for each uncached prompt token")
	f.number(&o.Speed, "speed", 1, 1e-6, 1e6, "run `X` times as fast")
	f.count(&o.Slots, "slots", 0, "run `N` requests at once and queue the rest")
	f.count(&o.KVTokens, "kv-tokens", 0, "queue a request until its prompt and reply fit in a KV cache of `N` tokens")
	f.number(&o.Slowdown, "slowdown", 0, 0, 100, "each other running request lengthens the gap by the share `X`")
	f.toggle(&o.PrefixCache, "prefix-cache", "skip the prefill of 16-token blocks seen before")
	f.share(&o.noise, "noise", "vary speed between launches, with `SHARE` as the standard deviation of its logarithm")
	f.number(&o.drift, "drift", 0, -0.5, 0.5, "make each launch in the journal slower than the last by the share `X`")
	f.count(&o.seed, "seed", 0, "draw noise and flips from `N` and the launch's number in the journal")

	f.heading("Other flags and variables")
	f.Func(f.name("effect"), "apply `RULE`, as described below; may be repeated", o.addEffects)
	f.Func(f.name("effects"), "read rules from `FILE`, one a line", o.readEffects)
	f.Func(f.name("allow"), "accept and ignore the flags in `LIST`, such as threads,seed", func(list string) error {
		for name := range strings.SplitSeq(list, ",") {
			o.allowed = append(o.allowed, flagName(name))
		}
		return nil
	})
	f.toggle(&o.allowUnknown, "allow-unknown", "accept and ignore every other argument")

	f.heading("Wire")
	f.text(&o.Dialect, "dialect", "vllm", "speak as `ENGINE` does: vllm, vllm-rust, sglang, atom, llamacpp, mlx or ollama")
	f.count(&o.Reasoning, "reasoning", 0, "begin each chat reply with `N` tokens of reasoning")
	f.count(&o.ChunkTokens, "chunk-tokens", 1, "send `N` tokens in each event")
	f.duration(&o.KeepAlive, "keep-alive", 0, "send a comment after `TIME` of silence")
	f.toggle(&o.EarlyRole, "early-role", "send the role chunk at once, ahead of the first token")
	f.toggle(&o.NoUsage, "no-usage", "report no token counts")
	f.toggle(&o.IgnoreEcho, "ignore-echo", "give no log-probabilities for the prompt")

	f.heading("Answers")
	f.text(&o.answers, "answers", "", "know the prompts and answers in `FILE` (JSON Lines or CSV)")
	f.share(&o.Wrong, "wrong", "answer a `SHARE` of prompts wrongly, the same ones in every launch")
	f.share(&o.Flip, "flip", "swap right and wrong on a `SHARE` of prompts, other ones in every launch")
	f.share(&o.Empty, "empty", "always give an empty reply to a `SHARE` of prompts")
	f.share(&o.EmptyFirst, "empty-first", "give an empty reply to the first try of a `SHARE` of prompts")
	f.share(&o.Truncated, "truncated", "run into max_tokens, with no answer, on a `SHARE` of prompts")
	f.duration(&o.AnswerDelay, "answer-delay", 0, "take `TIME` longer over each answer")
	f.count(&o.HangAfterAnswers, "hang-after-answers", 0, "leave evaluation requests hanging after the first `N`")
	f.toggle(&o.RefuseEval, "refuse-eval", "refuse evaluation requests, and still serve load and readiness")

	f.heading("Greedy replies")
	f.number(&o.Divergence, "divergence", 0, 0, 10, "move the token distributions by `X` nats a token; --wrong adds its share")
	f.count(&o.DivergenceFrom, "divergence-from", 0, "apply --divergence only to prompts of at least `N` tokens")
	f.number(&o.SelfDivergence, "self-divergence", 0.001, 0, 10, "two launches diverge by `X` nats a token")
	f.oneOf(&o.LogProbs, "logprobs", "log-probabilities are `KIND`", "true", LogProbsNone, LogProbsHollow, LogProbsRefused)
	f.share(&o.BadToolCalls, "bad-tool-calls", "give a `SHARE` of tool calls arguments that do not parse")
	f.share(&o.OtherTool, "other-tool", "call another tool on a `SHARE` of prompts")
	f.share(&o.BadJSON, "bad-json", "add text after a `SHARE` of JSON replies")
	f.share(&o.Looping, "looping", "repeat a phrase up to max_tokens on a `SHARE` of prompts")

	f.heading("Faults")
	f.toggle(&o.oom, "oom", "run out of GPU memory while booting")
	f.toggle(&o.crashAtBoot, "crash-at-boot", "crash while booting")
	f.toggle(&o.NeverReady, "never-ready", "listen, but never finish booting")
	f.count(&o.CrashAfter, "crash-after", 0, "crash at the request after the first `N`")
	f.toggle(&o.outliveCrash, "outlive-crash", "answer 503 after such a crash, and keep running")
	f.count(&o.CrashAbove, "crash-above", 0, "crash when more than `N` load requests are open")
	f.count(&o.SlowFirst, "slow-first", 0, "be slow on the first `N` requests")
	f.share(&o.Slow, "slow", "be slow on a `SHARE` of load requests")
	f.number(&o.SlowFactor, "slow-factor", defaultSlowFactor, 1e-6, 1e6, "a slow request takes `X` times as long")
	f.share(&o.Fail, "fail", "answer a `SHARE` of load requests with HTTP 500")
	f.share(&o.StreamError, "stream-error", "fail a `SHARE` of load requests inside a 200, after two tokens")
	f.share(&o.Drop, "drop", "cut the connection of a `SHARE` of load requests after two tokens")
	f.share(&o.Stall, "stall", "send no more to a `SHARE` of load requests after two tokens")
	f.share(&o.Endless, "endless", "never end a `SHARE` of load replies")
	f.count(&o.CutReplies, "cut-replies", 0, "end every load reply after `N` tokens")
	f.count(&o.CutPrompts, "cut-prompts", 0, "read only `N` tokens of a longer prompt, and answer all the same")
	f.count(&o.HoldBack, "hold-back", 0, "send empty deltas for the first `N` tokens of each load reply, and their text with the next")
	f.toggle(&o.Buffer, "buffer", "keep each stream's events until its end")
	f.count(&o.GiantEvent, "giant-event", 0, "put `N` bytes of text in each load reply's second event")
	f.toggle(&o.ignoreTerm, "ignore-sigterm", "keep serving until SIGKILL")
	f.text(&o.childLock, "child-lock", "", "fork a child that ignores SIGTERM and locks `FILE`; refuse to boot while it is locked")
	f.toggle(&o.childSession, "child-setsid", "put that child in a session of its own")
	return f
}

func (f *flagSet) heading(title string) { f.order = append(f.order, title+":") }

func (f *flagSet) name(name string) string {
	f.order = append(f.order, name)
	return name
}

func (f *flagSet) text(p *string, name, value, usage string) {
	f.StringVar(p, f.name(name), value, usage)
}

// oneOf adds a flag that takes one of the values, the first by default.
func (f *flagSet) oneOf(p *string, name, usage string, values ...string) {
	*p = values[0]
	f.Func(f.name(name), usage+": "+strings.Join(values, ", "), func(s string) error {
		if !slices.Contains(values, s) {
			return errors.Newf("want one of %s, not %q", strings.Join(values, ", "), s)
		}
		*p = s
		return nil
	})
	f.Lookup(name).DefValue = values[0]
}

func (f *flagSet) toggle(p *bool, name, usage string) { f.BoolVar(p, f.name(name), false, usage) }

func (f *flagSet) share(p *float64, name, usage string) { f.number(p, name, 0, 0, 1, usage) }

func (f *flagSet) count(p *int, name string, value int, usage string) {
	bounded(f, p, name, value, 0, math.MaxInt32, strconv.Atoi, "a whole number, 0 or more", usage)
}

func (f *flagSet) duration(p *time.Duration, name string, value time.Duration, usage string) {
	bounded(f, p, name, value, 0, 1000*time.Hour, time.ParseDuration, "a time such as 50ms", usage)
}

func (f *flagSet) number(p *float64, name string, value, low, high float64, usage string) {
	parse := func(s string) (float64, error) { return strconv.ParseFloat(s, 64) }
	bounded(f, p, name, value, low, high, parse, fmt.Sprintf("a number from %g to %g", low, high), usage)
}

func bounded[T int | float64 | time.Duration](f *flagSet, p *T, name string, value, low, high T, parse func(string) (T, error), want, usage string) {
	*p = value
	f.Func(f.name(name), usage, func(s string) error {
		if v, err := parse(s); err == nil && v >= low && v <= high {
			*p = v
			return nil
		}
		return errors.Newf("want %s, not %q", want, s)
	})
	if value != 0 {
		f.Lookup(name).DefValue = fmt.Sprint(value)
	}
}

func isToggle(f *flag.Flag) bool {
	b, ok := f.Value.(interface{ IsBoolFlag() bool })
	return ok && b.IsBoolFlag()
}

// Help writes the help page of `gainsay simulate`.
func Help(w io.Writer) {
	fmt.Fprint(w, `Serve an OpenAI-compatible API with a known speed, known answers and faults on demand.
It runs no model. Whatever is measured on it is labelled simulated.

Usage:
  gainsay simulate [flags]

Examples:
  gainsay simulate --port 8000 --ttft 50ms --gap 10ms
  gainsay simulate --port 8000 --noise 0.02 --effect 'kv-cache-dtype=fp8:speed=1.3,wrong=0.2' --kv-cache-dtype fp8
`)
	f := newFlags(&options{})
	for _, name := range f.order {
		fl := f.Lookup(name)
		if fl == nil {
			fmt.Fprintf(w, "\n%s\n", name)
			continue
		}
		value, usage := flag.UnquoteUsage(fl)
		if fl.DefValue != "" && !isToggle(fl) {
			usage += " (default " + fl.DefValue + ")"
		}
		fmt.Fprintf(w, "  %-24s %s\n", "--"+name+" "+value, usage)
	}
	fmt.Fprint(w, `
A token is a word. Token i of a reply, from 0, is due this long after its request gets a slot:
  (ttft + prefill * uncached prompt tokens + i * gap * (1 + slowdown * other running requests)) / speed
A load request is streamed or has ignore_eos, a probe has max_tokens 1 and meets no fault, and any
other is an evaluation request. It answers recall from the prompt, and qa from --answers. A request at
temperature 0 that does not stream gets a greedy reply from a toy model with five tokens at each position.
One with tools or a response_format gets a call or JSON that fits the schema, pattern and format aside.

Each line of the journal has kind, launch, pid and time_ns. The kind launch adds argv and its true speed.
The kinds probe, load and eval add prompt (a hash), prompt_tokens and cached_tokens, and reply also adds
output_tokens, first_due_ns, first_sent_ns, last_due_ns and last_sent_ns. A count of 0 is left out.

A count of 0 turns its limit or fault off. Faults count load requests as they arrive, so 0.2 is every fifth.
A SHARE runs from 0 to 1. A RULE is CONDITION[&CONDITION...]:FLAG[=VALUE][,FLAG[=VALUE]...],
and ';' separates rules. When its conditions hold, it sets those flags from the list above.
Speeds multiply, divergences add, and * stands for the value of the first condition's flag.
  async-scheduling:speed=1.1      the flag is given
  kv-cache-dtype=fp8:wrong=0.2    the flag has this value
  max-num-seqs>256&tp<2:oom       numbers compare with < and >
  max-num-seqs:slots=*            the flag stands for --slots
  USE_AITER=1:speed=1.2           a name in capitals is a variable
  launch>4:crash-at-boot          launch is this launch's number in the journal, from 1
A flag that is not listed, named in a rule or allowed is an error.
`)
}
