package colibri

import (
	"bytes"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
)

const (
	startupLines = 2
	// maxLine is far above the longest line of the grammar.
	maxLine = 4096
)

// Step is one accepted line of stdout, or the error for a refused one.
type Step struct {
	Line Line
	// Answer is set on the score of a question's last choice.
	Answer *events.ItemAnswered
	// Refusal names the line and what is wrong with it. No step follows it.
	Refusal error
}

// Stream takes the stdout of the engine that scores a batch: one banner, one
// load record, and then a score for each request. Writes never block or fail,
// so the engine is not held up while answers are synced.
type Stream struct {
	steps chan Step
	// left holds the unanswered questions, and scores holds the scores so far for the first of them.
	left     []question
	scores   []Score
	since    time.Time
	requests int
	accepted int
	partial  []byte
	refused  bool
}

// Stream returns a reader for the batch's scores.
func (b *Batch) Stream() *Stream {
	// There is room for every line that can be accepted, and one refusal.
	return &Stream{steps: make(chan Step, startupLines+b.requests+1), left: b.questions, requests: b.requests}
}

// Steps yields each line in order, and is closed by Close.
func (s *Stream) Steps() <-chan Step { return s.steps }

func (s *Stream) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		if s.refused {
			break
		}
		s.partial = append(s.partial, piece...)
		if len(s.partial) > maxLine {
			s.refuse(string(s.partial), errors.Newf("it is over %d bytes long", maxLine))
		} else if line, whole := bytes.CutSuffix(s.partial, []byte("\n")); whole {
			s.take(strings.TrimSuffix(string(line), "\r"))
			s.partial = s.partial[:0]
		}
	}
	return len(p), nil
}

// Close must be called after the last write. A last line without a line feed may have lost digits, so it is refused.
func (s *Stream) Close() {
	if !s.refused && len(s.partial) > 0 {
		s.refuse(string(s.partial), errors.New("it ends without a line feed"))
	}
	close(s.steps)
}

// Progress says how far the engine got. Call it after Close.
func (s *Stream) Progress() (loaded bool, scored, requests int) {
	return s.accepted >= startupLines, max(s.accepted-startupLines, 0), s.requests
}

func (s *Stream) take(text string) {
	line, err := Classify(text)
	if err == nil {
		err = s.checkOrder(line)
	}
	if err != nil {
		s.refuse(text, err)
		return
	}
	step := Step{Line: line}
	if score, ok := line.(Score); !ok {
		s.since = time.Now()
	} else if s.scores = append(s.scores, score); len(s.scores) == len(s.left[0].lengths) {
		reply := Reply(s.scores)
		reply.Duration = time.Since(s.since)
		step.Answer = &events.ItemAnswered{Question: s.left[0].number, ItemID: s.left[0].id, Tries: []events.Reply{reply}}
		s.left, s.scores, s.since = s.left[1:], nil, time.Now()
	}
	s.accepted++
	s.steps <- step
}

func (s *Stream) checkOrder(line Line) error {
	order := []Line{Banner{}, Loaded{}, Score{}}
	if due := order[min(s.accepted, len(order)-1)]; line.name() != due.name() {
		return errors.Newf("it is %s, where %s belongs", line.name(), due.name())
	}
	score, ok := line.(Score)
	if !ok {
		return nil
	}
	if len(s.left) == 0 {
		return errors.Newf("all %d requests already have their scores", s.requests)
	}
	if q, choice := s.left[0], len(s.scores); score.Tokens != q.lengths[choice] {
		return errors.Newf("it scores %d tokens, but choice %d of item %s has %d", score.Tokens, choice, q.id, q.lengths[choice])
	}
	return nil
}

func (s *Stream) refuse(text string, why error) {
	s.refused = true
	s.steps <- Step{Refusal: errors.Wrapf(why, "line %d of colibri's stdout, %.160q, is refused", s.accepted+1, text)}
}
