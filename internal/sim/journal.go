package sim

import (
	"bufio"
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/cockroachdb/errors"
)

// Kind says what a journal entry is about.
type Kind string

// The kinds of entry. A request is journalled when it arrives, as Probe, Load or Eval.
const (
	Launch Kind = "launch"
	// Probe is a request for one token, such as a check of readiness. No fault touches it.
	Probe Kind = "probe"
	// Eval is a question whose answer is known, or any other request that neither streams nor sets ignore_eos.
	Eval Kind = "eval"
	// Load is every other request.
	Load Kind = "load"
	// Reply is the end of a request, under Config.JournalTimes.
	Reply Kind = "reply"
)

// Entry is one line of the journal. Times are Unix nanoseconds.
type Entry struct {
	Kind Kind `json:"kind"`
	// Launch numbers the journal's launches from 1.
	Launch int `json:"launch"`
	PID    int `json:"pid"`
	// Time is when the launch began or the request arrived.
	Time int64 `json:"time_ns"`

	Argv []string `json:"argv,omitempty"`
	// Speed is the launch's true speed, noise and drift included.
	Speed float64 `json:"speed,omitempty"`

	// Prompt is a hash of the prompt's text.
	Prompt       string `json:"prompt,omitempty"`
	PromptTokens int    `json:"prompt_tokens,omitempty"`
	CachedTokens int    `json:"cached_tokens,omitempty"`

	OutputTokens int   `json:"output_tokens,omitempty"`
	FirstDue     int64 `json:"first_due_ns,omitempty"`
	FirstSent    int64 `json:"first_sent_ns,omitempty"`
	LastDue      int64 `json:"last_due_ns,omitempty"`
	LastSent     int64 `json:"last_sent_ns,omitempty"`
}

// ReadJournal returns a journal's entries, less a last line that is still being written.
func ReadJournal(path string) ([]Entry, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, errors.Wrap(err, "reading the simulator's journal")
	}
	var entries []Entry
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
		var e Entry
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, errors.Wrapf(err, "%s:%d", path, len(entries)+1)
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// journal is a file that several launches append to, one write a line.
type journal struct {
	file        *os.File
	launch, pid int
}

// openJournal gives this launch the next number, and appends the entry that describe returns for it. With no path the launch
// is number 1, and the journal is nil.
func openJournal(path string, describe func(launch int) (Entry, error)) (*journal, error) {
	if path == "" {
		_, err := describe(1)
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return nil, errors.Wrap(err, "argument --journal: invalid value")
	}
	j := &journal{file: file, launch: 1, pid: os.Getpid()}
	if err := j.begin(describe); err != nil {
		_ = file.Close()
		return nil, err
	}
	return j, nil
}

func (j *journal) begin(describe func(launch int) (Entry, error)) error {
	// The lock keeps launches that start together from taking one number.
	if err := syscall.Flock(int(j.file.Fd()), syscall.LOCK_EX); err != nil {
		return errors.Wrap(err, "locking the journal")
	}
	lines := bufio.NewScanner(j.file)
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		if bytes.HasPrefix(lines.Bytes(), []byte(`{"kind":"launch"`)) {
			j.launch++
		}
	}
	if err := lines.Err(); err != nil {
		return errors.Wrap(err, "reading the journal")
	}
	entry, err := describe(j.launch)
	if err != nil {
		return err
	}
	entry.Kind, entry.Time = Launch, time.Now().UnixNano()
	return errors.Wrap(errors.Join(j.append(entry), syscall.Flock(int(j.file.Fd()), syscall.LOCK_UN)), "writing the journal")
}

func (j *journal) append(e Entry) error {
	e.Launch, e.PID = j.launch, j.pid
	return json.NewEncoder(j.file).Encode(e)
}

// write fails the request if it cannot be journalled, since a gap in the journal would read as work not done.
func (j *journal) write(e Entry) {
	if err := j.append(e); err != nil && !errors.Is(err, os.ErrClosed) {
		panic(errors.Wrap(err, "writing the journal"))
	}
}

// withoutKey hides the API key in a command line.
func withoutKey(args []string, key string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		if key != "" && (arg == key || strings.Contains(arg, "="+key)) {
			args[i] = strings.ReplaceAll(arg, key, "***")
		}
	}
	return args
}
