package colibri

import (
	"fmt"
	"strings"

	"gainsay/events"
)

// Reply records a question's scores, one for each choice, with the engine's own lines as its text. A score that is not
// finite makes it an error, since picking the best of the other choices would look like a real answer.
func Reply(scores []Score) events.Reply {
	var reply events.Reply
	var text strings.Builder
	for choice, s := range scores {
		fmt.Fprintln(&text, s)
		reply.LogProbs = append(reply.LogProbs, s.LogProb)
		if !s.Finite() && reply.Error == nil {
			reply.Error = new(fmt.Sprintf("colibri scored choice %d as %s", choice, s.Text))
		}
	}
	reply.Text = new(text.String())
	if reply.Error != nil {
		reply.LogProbs = nil
	}
	return reply
}

// Scores undoes [Reply]. It returns nil for a reply that did not come from colibri.
func Scores(reply events.Reply) (scores []Score) {
	if reply.Text == nil {
		return nil
	}
	for text := range strings.Lines(*reply.Text) {
		line, _ := Classify(strings.TrimSuffix(text, "\n"))
		score, ok := line.(Score)
		if !ok {
			return nil
		}
		scores = append(scores, score)
	}
	return scores
}

// String is the score's line, without its line feed.
func (s Score) String() string {
	greedy := 0
	if s.Greedy {
		greedy = 1
	}
	return fmt.Sprintf("%s %d %d", s.Text, s.Tokens, greedy)
}
