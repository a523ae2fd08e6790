package argv

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gainsay/events"
)

// Spelling reads and edits one program's flags, knowing which ways of writing a flag mean the same to it.
type Spelling events.Spelling

// Flag is a flag with all of its operands.
type Flag struct {
	// Words are the flag and its operands as written.
	Words []string
	// Name is the flag's main name, followed by any dotted key.
	Name string
	// Values are the operands, with one that follows = among them.
	Values []string
}

var flagWord = regexp.MustCompile(`^(?:--[A-Za-z0-9]|-[A-Za-z])[A-Za-z0-9_.+-]*(?:=|$)`)

// IsFlag reports whether a word is a flag. A negative number is not, and
// neither is text such as "--force rarely".
func IsFlag(word string) bool { return flagWord.MatchString(word) && word != "-inf" }

// Written returns the flag's name as the user wrote it.
func (f Flag) Written() string {
	name, _, _ := strings.Cut(f.Words[0], "=")
	return name
}

// Flags groups words into flags. Any words before the first flag are returned apart.
func (s Spelling) Flags(words []string) (leading []string, flags []Flag) {
	next := func(from int) int {
		for from < len(words) && !IsFlag(words[from]) {
			from++
		}
		return from
	}
	first := next(0)
	for i := first; i < len(words); {
		end := next(i + 1)
		flags = append(flags, s.flag(slices.Clone(words[i:end])))
		i = end
	}
	return slices.Clone(words[:first]), flags
}

func (s Spelling) flag(words []string) Flag {
	f := Flag{Words: words}
	name, value, attached := strings.Cut(words[0], "=")
	if attached {
		f.Values = []string{value}
	}
	key := ""
	if dot := strings.IndexByte(name, '.'); dot >= 0 {
		name, key = name[:dot], name[dot:]
	}
	if strings.HasPrefix(name, "--") {
		name = strings.ReplaceAll(name, "_", "-")
	}
	if main, ok := s.mainName(name); ok {
		name = main
	} else if main, ok := s.Attached[name[:2]]; ok {
		if len(name) > 2 {
			f.Values = []string{name[2:]}
		}
		name = main
	}
	f.Name, f.Values = name+key, append(f.Values, words[1:]...)
	return f
}

// mainName returns the main name of the flag that a name stands for, as an alias, in full or shortened.
func (s Spelling) mainName(name string) (main string, known bool) {
	if _, listed := slices.BinarySearch(s.Names, name); listed || s.Aliases[name] != "" {
		return cmp.Or(s.Aliases[name], name), true
	}
	longer := s.longerNames(name)
	for _, ending := range s.Endings {
		if slices.Contains(longer, name+ending) {
			return cmp.Or(s.Aliases[name+ending], name+ending), true
		}
	}
	// Any other prefix of whole words may be a flag in its own right, in another version of the program.
	if s.Endings != nil && slices.ContainsFunc(longer, func(full string) bool { return full[len(name)] == '-' }) {
		return "", false
	}
	main = s.completion(name)
	return main, main != ""
}

// longerNames returns the names of long flags that begin with a prefix.
func (s Spelling) longerNames(prefix string) []string {
	first, _ := slices.BinarySearch(s.Names, prefix)
	end := first
	for strings.HasPrefix(prefix, "--") && end < len(s.Names) && strings.HasPrefix(s.Names[end], prefix) {
		end++
	}
	return s.Names[first:end]
}

// completion returns the main name of the only flag that begins with a prefix, or "".
func (s Spelling) completion(prefix string) (main string) {
	for _, full := range s.longerNames(prefix) {
		next := cmp.Or(s.Aliases[full], full)
		if main != "" && next != main {
			return ""
		}
		main = next
	}
	return main
}

// setting names what a flag sets. The switches --x and --no-x set the same
// thing, while --no-host has nothing to do with --host ADDRESS.
func (f Flag) setting() string {
	if name, negated := strings.CutPrefix(f.Name, "--no-"); negated && len(f.Values) == 0 {
		return "--" + name
	}
	return f.Name
}

// overrides reports whether giving f makes an earlier flag pointless.
func (s Spelling) overrides(f, earlier Flag) bool {
	switch {
	case s.accumulates(f):
		return f.meaning() == earlier.meaning()
	case f.Name == earlier.Name, s.Dotted && f.Name+"+" == earlier.Name:
		return true
	case s.Dotted && (strings.HasPrefix(earlier.Name, f.Name+".") || strings.HasPrefix(f.Name, earlier.Name+".")):
		return true
	}
	return len(f.Values) == 0 && len(earlier.Values) == 0 && f.setting() == earlier.setting()
}

func (s Spelling) accumulates(f Flag) bool {
	return slices.Contains(s.Accumulate, f.Name) || s.Dotted && strings.HasSuffix(f.Name, "+")
}

// meaning is the same for two ways of writing one flag with one value.
func (f Flag) meaning() string {
	parts := []string{f.Name}
	for _, v := range f.Values {
		parts = append(parts, normal(v))
	}
	return strings.Join(parts, "\x00")
}

// normal gives JSON one spacing and one order of keys, and leaves other values alone.
func normal(value string) string {
	if !isJSON(value) {
		return value
	}
	dec := json.NewDecoder(bytes.NewReader([]byte(value)))
	dec.UseNumber()
	var parsed any
	if dec.Decode(&parsed) != nil {
		return value
	}
	text, err := json.Marshal(parsed)
	if err != nil {
		return value
	}
	return string(text)
}

// Meaning returns a form of the flags that is equal for lists that differ only
// in spelling, in the order of different flags, or in overridden repeats.
func (s Spelling) Meaning(flags []Flag) []string {
	var live []Flag
	for _, f := range flags {
		if s.LastWins && !s.accumulates(f) {
			live = slices.DeleteFunc(live, func(earlier Flag) bool {
				return f.setting() == earlier.setting() && s.overrides(f, earlier)
			})
		}
		live = append(live, f)
	}
	slices.SortStableFunc(live, func(a, b Flag) int { return strings.Compare(a.group(), b.group()) })
	meanings := make([]string, len(live))
	for i, f := range live {
		meanings[i] = f.meaning()
	}
	return meanings
}

// group is equal for flags whose order among themselves can matter.
func (f Flag) group() string {
	if len(f.Values) == 0 {
		return f.setting() + " switch"
	}
	return f.Name
}

// Size reads a user's number, in which 8k is 8,000 and 8K is 8,192. Anything else is 0.
func Size(value string) float64 {
	unit := 1.0
	if i := strings.IndexAny(value, "kKmMgG"); i > 0 && i == len(value)-1 {
		value, unit = value[:i], map[byte]float64{'k': 1e3, 'K': 1 << 10, 'm': 1e6, 'M': 1 << 20, 'g': 1e9, 'G': 1 << 30}[value[i]]
	}
	n, _ := strconv.ParseFloat(value, 64)
	return n * unit
}
