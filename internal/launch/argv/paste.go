package argv

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"mvdan.cc/sh/v3/syntax"

	"gainsay/internal/base/badinput"
)

// Pasted is the launch in something that a person has pasted.
type Pasted struct {
	Command
	// Dir is where cd has led. It may be relative, and is empty without one.
	Dir string
	// Notes say what was left out or mended.
	Notes []string
}

// SplitPasted finds the launch in text from a terminal, a web page or a short
// script. Beyond [SplitCommand], it follows the export, unset and cd before the
// launch, and leaves out prompts and whatever only detaches the server or
// collects its output. Any other command is bad input.
func SplitPasted(text string, environ []string) (Pasted, error) {
	if err := checkLength(text); err != nil {
		return Pasted{}, err
	}
	text, curled := tidy(text)
	file, err := parseFile(text)
	if err != nil {
		return Pasted{}, err
	}
	s := &script{Pasted: Pasted{Command: Command{Env: map[string]string{}}}, vars: variablesOf(environ), exported: map[string]bool{}}
	for name := range s.vars {
		s.exported[name] = true
	}
	if curled {
		s.notef("typographic quotes were read as plain ones")
	}
	for _, stmt := range file.Stmts {
		if err := s.statement(stmt); err != nil {
			return Pasted{}, err
		}
	}
	var words, assigns []string
	if s.launch != nil {
		if words, assigns, err = s.expand(s.launch); err != nil {
			return Pasted{}, err
		}
	}
	if len(s.missing) == 1 {
		return Pasted{}, unsetError(s.missing[0])
	} else if len(s.missing) > 1 {
		return Pasted{}, badinput.Errorf("Export them, or write their values out. Write ${NAME:-} for one that may be empty, and {port} for a port.",
			"the line uses $%s, which are not set", strings.Join(s.missing, ", $"))
	}
	err = s.start(append(assigns, words...))
	return s.Pasted, err
}

// PastedWords is [SplitPasted] for a line that a shell has split already.
func PastedWords(words []string) (Pasted, error) {
	words = slices.Clone(words)
	if len(words) > 0 && words[0] == "$" {
		words = words[1:]
	}
	if n := len(words); n > 0 {
		if words[n-1] = strings.TrimSuffix(words[n-1], "\r"); words[n-1] == "&" {
			words = words[:n-1]
		}
	}
	for _, word := range words {
		_, value, _ := strings.Cut(word, "=")
		if strings.IndexAny(word, "‘“") == 0 || IsFlag(word) && strings.IndexAny(value, "‘“") == 0 || strings.IndexAny(word, "–—") == 0 {
			return Pasted{}, badinput.Errorf("Retype it, or give the line on standard input, where typographic quotes are read as plain ones.",
				"the line has a typographic quote or a long dash, which the shell has taken for text")
		}
	}
	p := Pasted{Command: Command{Env: map[string]string{}}}
	err := p.start(words)
	return p, err
}

// detachers only keep a server running or time it. They are left out, because the launcher has to be the server's parent.
var detachers = []string{"nohup", "setsid", "exec", "time"}

// start takes the launch from words, past any variables and detachers.
func (p *Pasted) start(words []string) error {
	for {
		c := CommandOf(words)
		for _, name := range c.Unset {
			p.unset(name)
		}
		maps.Copy(p.Env, c.Env)
		if p.Words = c.Words; len(c.Words) == 0 || c.Words[0] == "" {
			return badinput.Errorf("Give the line that starts the server, such as: llama-server -m model.gguf", "the line starts no program")
		}
		if len(c.Words) == 1 || !slices.Contains(detachers, path.Base(c.Words[0])) || strings.HasPrefix(c.Words[1], "-") {
			p.Unset = slices.DeleteFunc(p.Unset, func(name string) bool { _, set := p.Env[name]; return set })
			return nil
		}
		p.notef("%s is left out, because Gainsay starts and stops the server", path.Base(c.Words[0]))
		words = c.Words[1:]
	}
}

func (p *Pasted) unset(name string) {
	delete(p.Env, name)
	if !slices.Contains(p.Unset, name) {
		p.Unset = append(p.Unset, name)
	}
}

func (p *Pasted) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.Notes, note) {
		p.Notes = append(p.Notes, note)
	}
}

// script follows the statements around a launch as a shell would, without running any.
type script struct {
	Pasted
	vars     variables
	exported map[string]bool
	// exportAll is set -a.
	exportAll bool
	// missing names the variables that are used while unset.
	missing []string
	launch  *syntax.CallExpr
	// open says that a line of flags would still belong to the launch.
	open bool
}

var (
	// preparations may come before the launch, besides assignments and activations.
	preparations = strings.Fields("cd set source . unset")
	// logReaders may stand at the other end of a pipe.
	logReaders = strings.Fields("cat grep less logger tail tee ts")
	// followUps may follow the launch, because they only wait for the server or try it.
	followUps = strings.Fields("curl disown echo sleep tail wait")
)

const outputNote = "the redirection or pipe is left out, because Gainsay records the server's output"

func (s *script) statement(stmt *syntax.Stmt) error {
	if stmt.Semicolon.IsValid() {
		defer func() { s.open = false }()
	}
	if err := s.redirections(stmt.Redirs); err != nil {
		return err
	}
	switch cmd := stmt.Cmd.(type) {
	case nil:
		return nil
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			return s.statement(cmd.Stmt)
		}
	case *syntax.BinaryCmd:
		return s.joined(cmd)
	case *syntax.DeclClause:
		if cmd.Variant.Value == "export" && s.launch == nil {
			return s.assign(cmd.Args, true)
		}
	case *syntax.CallExpr:
		return s.call(cmd)
	}
	return badinput.Errorf(scriptHint, "line %d is not a plain command", stmt.Pos().Line())
}

func (s *script) redirections(all []*syntax.Redirect) error {
	for _, r := range all {
		reads := strings.HasPrefix(r.Op.String(), "<")
		if reads && r.Word.Lit() != "/dev/null" {
			return badinput.Errorf("Fill in any <placeholder>, and put a value that holds < in quotes. "+scriptHint, "the line has the redirection %s", r.Op)
		}
		s.notef(outputNote)
	}
	return nil
}

func (s *script) joined(cmd *syntax.BinaryCmd) error {
	if err := s.statement(cmd.X); err != nil {
		return err
	}
	s.open = false
	if cmd.Op == syntax.AndStmt {
		return s.statement(cmd.Y)
	}
	if reader, simple := cmd.Y.Cmd.(*syntax.CallExpr); cmd.Op == syntax.OrStmt || !simple || !slices.Contains(logReaders, programOf(reader)) {
		return badinput.Errorf(scriptHint, "the line joins commands with %s", cmd.Op)
	}
	s.notef(outputNote)
	return nil
}

func programOf(call *syntax.CallExpr) string {
	if len(call.Args) == 0 {
		return ""
	}
	return call.Args[0].Lit()
}

func (s *script) call(call *syntax.CallExpr) error {
	program := programOf(call)
	switch {
	case s.open && continues(call):
		s.launch.Args = append(s.launch.Args, call.Args...)
	case s.launch != nil && (len(call.Args) == 0 || slices.Contains(followUps, program)):
		s.open = false
		s.notef("what follows the server's own command is left out")
	case s.launch != nil:
		return badinput.Errorf(scriptHint+continueHint, "the line holds more than one command, on lines %d and %d", s.launch.Pos().Line(), call.Pos().Line())
	case len(call.Args) == 0:
		return s.assign(call.Assigns, s.exportAll)
	case program == "echo":
	case slices.Contains(preparations, program) || program != "" && len(call.Args) > 1 && call.Args[1].Lit() == "activate":
		words, _, err := s.expand(&syntax.CallExpr{Args: call.Args})
		if err != nil || len(s.missing) > 0 {
			return err
		}
		return s.builtin(program, words[1:], call.Pos().Line())
	default:
		s.launch, s.open = call, true
	}
	return nil
}

func (s *script) builtin(name string, args []string, line uint) error {
	switch {
	case name == "unset":
		for _, name := range slices.DeleteFunc(args, IsFlag) {
			delete(s.vars, name)
			delete(s.exported, name)
			s.unset(name)
		}
	case name == "set":
		if len(args) > 0 && strings.Contains(args[0], "a") {
			s.exportAll = args[0][0] == '-'
		}
	case name == "cd" && len(args) == 1 && path.IsAbs(args[0]):
		s.Dir, s.vars["PWD"] = args[0], path.Clean(args[0])
	case name == "cd" && len(args) == 1 && args[0] != "-":
		s.Dir, s.vars["PWD"] = path.Join(s.Dir, args[0]), path.Join(s.vars["PWD"], args[0])
	case len(args) > 0 && path.Base(args[0]) == "activate":
		s.notef("line %d activates an environment and is left out: activate it before you run the plan", line)
	default:
		return badinput.Errorf("Run it in your shell first, and leave it out. "+scriptHint, "line %d has a %s that cannot be followed", line, name)
	}
	return nil
}

// assign sets variables. One that is not exported only serves the expansions after it.
func (s *script) assign(assigns []*syntax.Assign, export bool) error {
	for _, a := range assigns {
		if a.Name == nil {
			return badinput.Errorf("Write export NAME=value.", "line %d has an export of something other than a name", a.Pos().Line())
		}
		name := a.Name.Value
		if !a.Naked {
			if _, _, err := s.expand(&syntax.CallExpr{Assigns: []*syntax.Assign{a}}); err != nil {
				return err
			}
		}
		s.exported[name] = s.exported[name] || export
		if value, set := s.vars[name]; set && s.exported[name] {
			s.Env[name] = value
		}
	}
	return nil
}

// expand goes on past an unset variable, so that one error can name them all.
func (s *script) expand(call *syntax.CallExpr) (words, assigns []string, err error) {
	if err := checkExpansions(call); err != nil {
		return nil, nil, err
	}
	for {
		vars := maps.Clone(s.vars)
		words, assigns, err = vars.expand(call)
		var name unsetVariable
		if !errors.As(err, &name) || slices.Contains(s.missing, string(name)) {
			s.vars = vars
			return words, assigns, err
		}
		s.missing, s.vars[string(name)] = append(s.missing, string(name)), ""
	}
}
