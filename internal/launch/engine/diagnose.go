package engine

import (
	"slices"
	"strings"

	"gainsay/events"
)

// signature is text in a server's output that gives away why it failed. Letter case does not count.
type signature struct {
	text  string
	cause events.Cause
	// vague marks a general message that may only wrap the real error. It counts only when nothing more exact is found.
	vague bool
}

// anyServer holds what argument parsers, allocators and sockets say in every engine.
var anyServer = []signature{
	{text: "Address already in use", cause: events.PortTaken},
	{text: "couldn't bind HTTP server socket", cause: events.PortTaken},
	{text: "EADDRINUSE", cause: events.PortTaken},

	{text: "No space left on device", cause: events.HostError},
	{text: "Disk quota exceeded", cause: events.HostError},

	{text: "CUDA out of memory", cause: events.OutOfMemory},
	{text: "CUDA error: out of memory", cause: events.OutOfMemory},
	{text: "HIP out of memory", cause: events.OutOfMemory},
	{text: "OutOfMemoryError", cause: events.OutOfMemory},
	{text: "hipErrorOutOfMemory", cause: events.OutOfMemory},
	{text: "HSA_STATUS_ERROR_OUT_OF_RESOURCES", cause: events.OutOfMemory},
	{text: "std::bad_alloc", cause: events.OutOfMemory},
	{text: "Insufficient Memory", cause: events.OutOfMemory},
	{text: "out of memory", cause: events.OutOfMemory, vague: true},
	{text: "Cannot allocate memory", cause: events.OutOfMemory, vague: true},
	{text: "MemoryError", cause: events.OutOfMemory, vague: true},

	{text: "unrecognized arguments:", cause: events.BadArgument},
	{text: "error: argument ", cause: events.BadArgument},
	{text: "error: invalid argument:", cause: events.BadArgument},
	{text: "error: ambiguous option", cause: events.BadArgument},
	{text: "the following arguments are required", cause: events.BadArgument},
	{text: "flag provided but not defined", cause: events.BadArgument},
	{text: "flag needs an argument", cause: events.BadArgument},
	{text: "unknown flag", cause: events.BadArgument, vague: true},
	{text: "unknown shorthand flag", cause: events.BadArgument, vague: true},
	{text: "unknown option", cause: events.BadArgument, vague: true},
	{text: "unknown argument", cause: events.BadArgument, vague: true},
	{text: "unrecognized option", cause: events.BadArgument, vague: true},
	{text: "unexpected argument", cause: events.BadArgument, vague: true},
	{text: "no such option", cause: events.BadArgument, vague: true},
	{text: `" for flag -`, cause: events.BadArgument, vague: true},
	{text: `" for "-`, cause: events.BadArgument, vague: true},
}

const maxDetail = 400

// Diagnose reads the output of a launch that failed, and returns the cause with
// the line that shows it, or nil when it recognises none. The first exact match
// counts, since the last line is usually a general error that wraps the real one.
func (e Engine) Diagnose(output string) *events.Failure {
	signatures := slices.Concat(e.signatures, anyServer)
	for i := range signatures {
		signatures[i].text = strings.ToLower(signatures[i].text)
	}
	var fallback *events.Failure
	for line := range strings.Lines(output) {
		lower := strings.ToLower(line)
		warning := isWarning(line)
		for _, s := range signatures {
			at := strings.Index(lower, s.text)
			if at < 0 || warning && s.cause != events.PortTaken {
				continue
			}
			failure := &events.Failure{Cause: s.cause, Detail: excerpt(line, at)}
			if !s.vague {
				return failure
			}
			if fallback == nil || fallback.Cause == events.Crashed && s.cause != events.Crashed {
				fallback = failure
			}
		}
	}
	return fallback
}

// isWarning finds the lines that a server survives: one that warns of memory it could not
// pin goes on without it. SGLang raises an exception whose text begins like a warning.
func isWarning(line string) bool {
	before, _, found := strings.Cut(strings.ToLower(line), "warning")
	return found && !strings.HasSuffix(before, "error: ") || strings.Contains(line, " W ") || strings.Contains(line, "level=WARN")
}

// excerpt cuts a long line down to the part around an offset.
func excerpt(line string, at int) string {
	if len(line) > maxDetail {
		start := min(max(at-maxDetail/4, 0), len(line)-maxDetail)
		line = line[start : start+maxDetail]
	}
	return strings.ToValidUTF8(strings.TrimSpace(line), "")
}
