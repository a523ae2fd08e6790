package store

import (
	"fmt"
	"os"
	"regexp"

	"github.com/cockroachdb/errors"
	"mvdan.cc/sh/v3/syntax"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/events/mark"
)

func (f folder) damaged(format string, args ...any) error {
	from, _ := syntax.Quote(string(f), syntax.LangBash) // It fails only for a zero byte, which no path has.
	to, _ := syntax.Quote(string(f)+"-recovered", syntax.LangBash)
	return errors.WithHint(errors.NewWithDepthf(1, "%w: %s", eventlog.ErrDamaged, fmt.Sprintf(format, args...)),
		"Its files have been left as they are, and its sound sessions can be read. To copy those to a new store, where work can go on:\n"+
			"gainsay recover --store "+from+" --to "+to)
}

// acknowledged returns the number of a stream's last acknowledged message.
func (f folder) acknowledged(stream mark.Stream) (uint64, error) {
	at, err := mark.Read(f.path(markFile), stream)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return 0, f.damaged("%s is missing", f.path(markFile))
	case errors.Is(err, mark.ErrCorrupt):
		return 0, f.damaged("%s has a wrong checksum", f.path(markFile))
	}
	return at.Seq, err
}

// checkFiles makes sure that every acknowledged message is on disk and intact. It comes before a server is started, since
// one that finds a bad record truncates its block file there, which turns one flipped bit into megabytes of lost events.
func (f folder) checkFiles() error {
	used := false
	for _, stream := range []mark.Stream{mark.Events, mark.Blobs} {
		last, err := f.acknowledged(stream)
		if err == nil {
			err = f.checkStream(stream, last)
		}
		if err != nil {
			return err
		}
		if used = used || last > 0; used && !f.hasSettings(stream) {
			return f.damaged("%s is missing, or does not match meta.sum", f.streamPath(stream, "meta.inf"))
		}
	}
	return nil
}

// checkStream stops at the last acknowledged message. A torn record beyond it is
// what a crash leaves, and the server is right to drop that.
func (f folder) checkStream(stream mark.Stream, acknowledged uint64) error {
	if acknowledged == 0 {
		return nil
	}
	var seen uint64
	for r, err := range f.records(stream) {
		switch {
		case err != nil:
			return err
		case r.seq == 0:
			return f.damaged("message %d of %d is cut short or changed, at byte %d of %s", seen+1, acknowledged, r.offset, r.path)
		case r.seq != seen+1:
			return f.damaged("message %d of %d is missing before byte %d of %s", seen+1, acknowledged, r.offset, r.path)
		case r.seq == acknowledged:
			return nil
		}
		seen = r.seq
	}
	return f.damaged("%d messages were acknowledged, but only %d are in %s", acknowledged, seen, f.streamPath(stream, "msgs"))
}

// loss is a run of messages that are missing from a stream.
type loss struct {
	first, last uint64
	// named are the sessions whose ids can still be read in the bytes that are in their place.
	named []string
}

// An event names its session twice, in its subject and in its envelope, so one flipped bit cannot hide it.
var sessionInBytes = regexp.MustCompile(`gainsay\.([\w-]+)\.(?:operator|gate|launcher|scorer|report)\.|"session":"([\w-]+)","writer":`)

func sessionsNamedIn(data []byte) (ids []string) {
	for _, match := range sessionInBytes.FindAllSubmatch(data, -1) {
		ids = append(ids, string(match[1])+string(match[2]))
	}
	return ids
}

// blame returns the sessions that lack an event, or may. It is exact as far as the server's index goes, and for a single
// message that can still be made out. Any other loss is held against every session that was unfinished at the time.
func blame(intact []eventlog.Message, losses []loss, idx index) (sessions map[string]bool, exact bool) {
	sessions = map[string]bool{}
	if len(losses) == 0 {
		return sessions, true
	}
	for _, m := range intact {
		if m.Seq <= idx.last && idx.lengths[m.Subject] > 0 {
			idx.lengths[m.Subject]--
		}
	}
	for subject, missing := range idx.lengths {
		if missing > 0 {
			sessions[eventlog.SessionOf(subject)] = true
		}
	}
	var unexplained []uint64
	for _, l := range losses {
		if l.last <= idx.last {
			continue
		}
		for _, id := range l.named {
			sessions[id] = true
		}
		if l.first < l.last || len(l.named) == 0 {
			unexplained = append(unexplained, l.last)
		}
	}
	if len(unexplained) > 0 {
		blameUnfinished(intact, unexplained, sessions)
	}
	return sessions, len(unexplained) == 0
}

// blameUnfinished adds the sessions that were unfinished at any of the lost messages, and those whose chains have a hole.
func blameUnfinished(intact []eventlog.Message, lost []uint64, sessions map[string]bool) {
	opened, ended, unfinished, lengths := map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]int{}
	blameAll := func() {
		for id := range unfinished {
			sessions[id] = true
		}
	}
	for _, m := range intact {
		for ; len(lost) > 0 && lost[0] < m.Seq; lost = lost[1:] {
			blameAll()
		}
		id := eventlog.SessionOf(m.Subject)
		data, _ := m.Read() // Without them, it does not decode.
		e, err := events.Skim(data)
		if err != nil || e.Index != lengths[m.Subject] || !opened[id] && !e.Opens() {
			sessions[id] = true
			continue
		}
		opened[id], lengths[m.Subject] = true, e.Index+1
		switch e.Data.(type) {
		case *events.SessionStarted:
			unfinished[id] = true
		case *events.SessionEnded:
			ended[id] = true
		case *events.ReportWritten: // It is the last event that a session is sure to get.
			if ended[id] {
				delete(unfinished, id)
			}
		}
	}
	if len(lost) > 0 {
		blameAll()
	}
}
