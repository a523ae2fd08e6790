package flaglist

import (
	"regexp"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/internal/launch/engine"
)

var (
	// An entry starts near the margin, and descriptions are indented further.
	entryStart = regexp.MustCompile(`^ {0,6}--?[A-Za-z0-9]`)
	// Two spaces end the names, except after a comma, where llama-server aligns them.
	headEnd  = regexp.MustCompile(`[^, ] {2}`)
	flagName = regexp.MustCompile(`(?:^|, +)(--?[A-Za-z][\w.-]*|--[0-9][\w.-]*)`)
	// The forms are {a,b}, ['a', 'b'], [a|b], <0|1> and a,b,c.
	enumeration   = regexp.MustCompile(`^(?:\{([^{}]+)\}(?:$|, -| \[)|\[('.+')\]|[\[<]((?:\w+\|)+\w+)[\]>]|((?:[a-z][\w-]*,)+[a-z][\w-]*)$)`)
	allowedValues = regexp.MustCompile(`allowed values: ((?:\w+, )*\w+)`)
	defaultNumber = regexp.MustCompile(`\(default: (-?[0-9.]+)\)`)
	removal       = regexp.MustCompile(`the argument has been removed[^(]*`)
	variableLine  = regexp.MustCompile(`(?m)^ +([A-Z][A-Z0-9_]+) {2}`)
)

// Parse reads an engine's help. Text that does not say how to set the server's address is not the whole help, and is an error.
func Parse(engineName, help string) (*List, error) {
	e, err := engine.Get(engineName)
	if err != nil {
		return nil, err
	}
	l := &List{help: e.Help, spelling: e.Spelling, flags: map[string]*Flag{}}
	var entries []string
	for line := range strings.Lines(help) {
		if entryStart.MatchString(line) {
			entries = append(entries, strings.TrimLeft(line, " "))
		} else if len(entries) > 0 {
			entries[len(entries)-1] += line
		}
	}
	for _, entry := range entries {
		l.add(readEntry(entry))
	}
	for _, match := range variableLine.FindAllStringSubmatch(help, -1) {
		l.variables = append(l.variables, match[1])
	}
	hasPort := slices.ContainsFunc(e.PortFlags, func(name string) bool { return l.flags[name] != nil })
	if !hasPort && !slices.Contains(l.variables, e.AddressVariable) {
		return nil, errors.New("its help does not list its flags")
	}
	return l, nil
}

func (l *List) add(f *Flag) {
	for _, name := range f.Names {
		if earlier := l.flags[name]; earlier == nil {
			l.flags[name] = f
		} else if !slices.Equal(earlier.Choices, f.Choices) {
			// One help can cover several servers, whose choices differ.
			earlier.Choices = nil
		}
	}
}

func readEntry(entry string) *Flag {
	head, _, _ := strings.Cut(entry, "\n")
	if end := headEnd.FindStringIndex(head); end != nil {
		head = head[:end[0]+1]
	}
	description := strings.Join(strings.Fields(entry[len(head):]), " ")
	f := &Flag{removal: strings.TrimSpace(removal.FindString(description))}
	operand := ""
	for _, at := range flagName.FindAllStringSubmatchIndex(head, -1) {
		if strings.HasPrefix(head[at[1]:], "=") {
			continue // an example in the prose
		}
		f.Names, operand = append(f.Names, head[at[2]:at[3]]), strings.TrimSpace(head[at[1]:])
	}
	f.TakesValue = operand != ""
	f.Choices = choices(operand, description)
	if match := defaultNumber.FindStringSubmatch(description); match != nil {
		f.Default = match[1]
	}
	// vLLM shows --enable-x with --disable-x, and still takes the older --no-enable-x.
	if len(f.Names) > 1 {
		swap := strings.NewReplacer("--enable-", "--disable-", "--disable-", "--enable-")
		if first := f.Names[0]; slices.Contains(f.Names[1:], swap.Replace(first)) {
			f.Names = append(f.Names, "--no"+first[1:])
		}
	}
	return f
}

func choices(operand, description string) []string {
	match := enumeration.FindStringSubmatch(operand)
	if match == nil {
		match = allowedValues.FindStringSubmatch(description)
	}
	if match == nil {
		return nil
	}
	values := strings.FieldsFunc(strings.Join(match[1:], ""), func(r rune) bool { return strings.ContainsRune(",|' ", r) })
	if slices.Contains(values, "on") && strings.Contains(operand, "|") {
		// llama-server takes these too.
		values = append(values, "1", "0", "true", "false", "enabled", "disabled")
	}
	return values
}
