package dossier

import (
	"context"
	"regexp"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/session/sessions"
)

// The bounds on what a page quotes, in bytes or in answers.
const (
	logTail       = 1500
	failedLogTail = 6000
	allLogs       = 300_000
	promptTail    = 400
	replyHead     = 1200
	flipsEach     = 10
	allFlips      = 120
)

// Excerpts is what a page quotes from blobs and answers.
type Excerpts struct {
	// Logs holds the end of each output stream that fits within the page's limit, by hash.
	Logs map[string]string
	// Contrasts compares each later pass through the task with the baseline's.
	Contrasts []Contrast
	// Misses are the baseline's first few failed answers. Only a session that just evaluates has them.
	Misses []Flip
	// Changes holds how each variant's replies differ from the baseline's, by its name.
	Changes map[string]Changes
}

// Quote reads the excerpts for the session as it stands.
func (d *Dossier) Quote(ctx context.Context, blobs sessions.Blobs) (*Excerpts, error) {
	x := &Excerpts{Logs: map[string]string{}}
	if err := d.quoteLogs(ctx, blobs, x); err != nil {
		return nil, errors.Wrap(err, "reading a server's output")
	}
	if err := d.quoteReplies(ctx, blobs, x); err != nil {
		return nil, errors.Wrap(err, "reading the requests of the fidelity check")
	}
	return x, errors.Wrap(d.quoteAnswers(ctx, blobs, x), "reading the task")
}

// Output is one output stream of a trial, or of its outside client.
type Output struct {
	Name string
	Blob events.Blob
}

// Outputs lists the streams of a trial that are not empty.
func Outputs(ended *events.TrialEnded, measured []*events.LoadMeasured) []Output {
	var all []Output
	add := func(name string, blob *events.Blob) {
		if blob != nil && blob.Bytes > 0 {
			all = append(all, Output{name, *blob})
		}
	}
	if ended != nil {
		add("stdout", ended.Stdout)
		add("stderr", ended.Stderr)
	}
	for _, m := range measured {
		if m.Client != nil {
			add("client’s stdout", m.Client.Stdout)
			add("client’s stderr", m.Client.Stderr)
		}
	}
	return all
}

// overwritten matches what a progress bar has drawn over: a line up to its last carriage return that more text follows.
var overwritten = regexp.MustCompile(`(?m)^.*\r([^\r\n])|\r+`)

// Clean returns a program's output as a terminal would leave it, without colours and other escape sequences.
func Clean(output string) string {
	return strings.TrimRight(overwritten.ReplaceAllString(ansi.Strip(strings.ToValidUTF8(output, "\uFFFD")), "$1"), "\n")
}

// lastLines returns the clean end of an output, in at most n bytes. It starts with a whole line if there is more than one.
func lastLines(output string, n int) string {
	// Cleaning makes the text shorter, so it starts from more than is needed.
	text := tail(Clean(tail(output, 16*n)), n-len("…\n"))
	if _, rest, more := strings.Cut(text, "\n"); more && strings.HasPrefix(text, "…") {
		return "…\n" + rest
	}
	return text
}

// quoteLogs takes the logs of failed trials first, so that they are kept when there is no room for all.
func (d *Dossier) quoteLogs(ctx context.Context, blobs sessions.Blobs, x *Excerpts) error {
	if d.Redacted {
		return nil
	}
	room := allLogs
	for _, size := range []int{failedLogTail, logTail} {
		for _, a := range d.State.Attempts {
			for _, t := range a.Trials {
				if failed := t.Ended.Known() && t.Ended.Data.Failure != nil; failed != (size == failedLogTail) {
					continue
				}
				for _, out := range Outputs(t.Ended.Data, t.Measured) {
					if room < size {
						break
					}
					text, err := blobs.GetBlob(ctx, out.Blob)
					if err != nil {
						return err
					}
					room -= min(len(text), size)
					if _, quoted := x.Logs[out.Blob.SHA256]; !quoted {
						x.Logs[out.Blob.SHA256] = lastLines(string(text), size)
					}
				}
			}
		}
	}
	return nil
}

// share returns how many quotations each of a group gets, and takes them out of room. None gets more than most, and
// even with no room left each gets two, since a count of changes with no example explains nothing.
func share(room *int, group, most int) int {
	each := min(max(*room/max(group, 1), 2), most)
	*room -= each * group
	return each
}

// head returns the first n bytes of s, in whole characters, and marks a cut.
func head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return strings.ToValidUTF8(s[:n], "") + "…"
}

// tail is [head] for the last n bytes.
func tail(s string, n int) string {
	if len(s) <= n {
		return strings.ToValidUTF8(s, "\uFFFD")
	}
	return "…" + strings.ToValidUTF8(s[len(s)-n:], "")
}
