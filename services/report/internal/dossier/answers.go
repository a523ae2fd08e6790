package dossier

import (
	"cmp"
	"context"
	"io"
	"slices"

	"gainsay/events"
	"gainsay/internal/audit/redact"
	"gainsay/internal/session/sessions"
	"gainsay/projections/scorecard"
)

// Contrast is how a pass through the task differs from the baseline's.
type Contrast struct {
	scorecard.Key
	Card events.Scorecard
	// Test is the comparison that a variant's verdict rests on. It is nil until there is one, and for the baseline.
	Test *events.AccuracyTest
	// Refused says that the variant was not kept because of its answers.
	Refused bool
	// Flips holds the first few, losses before wins. More says that there are others.
	Flips []Flip
	More  bool
}

// Flip is a question that one side got right and the other did not.
type Flip struct {
	Item, Prompt  string
	Before, After Reply
	// Unsteady says that the baseline's passes disagree on it themselves.
	Unsteady bool
}

// Reply is the last try at a question, with its grade.
type Reply struct {
	Status       events.Status
	Text, Detail string
	// Event is the id of the event that holds the whole answer.
	Event string
}

func (d *Dossier) quoteAnswers(ctx context.Context, blobs sessions.Blobs, x *Excerpts) error {
	baseline := d.Answers.First("")
	if baseline == nil {
		return nil
	}
	prompt := func(int) string { return redact.Placeholder }
	if !d.Redacted {
		questions, _, err := sessions.OpenTask(ctx, blobs, d.Answers.Spec)
		if err != nil {
			return err
		}
		if closer, ok := questions.(io.Closer); ok {
			defer closer.Close()
		}
		prompt = func(item int) string { return tail(questions.Question(item).Prompt, promptTail) }
	}
	quote := func(f flipped) Flip {
		return Flip{f.before.ItemID, prompt(f.before.Item), replyOf(f.before), replyOf(f.after), f.unsteady}
	}

	reference := []*scorecard.Sitting{baseline}
	var flips [][]flipped
	groups := map[bool]int{}
	for _, key := range d.Answers.Keys() {
		c := d.contrast(key)
		// There are many probes, so only one that lost accuracy is shown.
		if key == baseline.Key || d.IsProbe(key.Variant) && !c.Refused {
			continue
		}
		sitting := d.Answers.Sitting(key)
		c.Card = sitting.Sheet().Card()
		found := differ(reference, sitting)
		if x.Contrasts, flips = append(x.Contrasts, c), append(flips, found); len(found) > 0 {
			groups[c.Refused]++
		}
		if key.Variant == "" {
			reference = append(reference, sitting)
		}
	}
	room := allFlips
	each := map[bool]int{true: share(&room, groups[true], flipsEach)}
	each[false] = share(&room, groups[false], flipsEach)
	for i := range x.Contrasts {
		c := &x.Contrasts[i]
		for _, f := range flips[i][:min(len(flips[i]), each[c.Refused])] {
			c.Flips = append(c.Flips, quote(f))
		}
		c.More = len(c.Flips) < len(flips[i])
	}
	if d.State.Plan().Workload == nil {
		for _, a := range baseline.Answers {
			if graded(a) && !correct(a) && len(x.Misses) < 2*flipsEach {
				x.Misses = append(x.Misses, quote(flipped{before: a, after: a}))
			}
		}
	}
	return nil
}

func (d *Dossier) contrast(key scorecard.Key) Contrast {
	c := Contrast{Key: key}
	for _, verdict := range d.State.Verdicts {
		if v := verdict.Data; v.Variant == key.Variant {
			c.Test, c.Refused = v.AccuracyTest, v.Reason == events.AccuracyDrop || v.Reason == events.AccuracyUnproven && !d.IsProbe(v.Variant)
		}
	}
	return c
}

func graded(a *scorecard.Answer) bool { return a != nil && a.Grade != nil }

func correct(a *scorecard.Answer) bool { return a.Grade.Status == events.Correct }

// flipped is an answer, with one of the baseline's to the same question that was graded the other way.
type flipped struct {
	before, after *scorecard.Answer
	unsteady      bool
}

// differ returns the answers that are right where one of the reference's is wrong, or the reverse. Losses come first,
// and among them those that every pass of the reference got right. As in the verdict, a request that failed on the
// reference says nothing.
func differ(reference []*scorecard.Sitting, sitting *scorecard.Sitting) (all []flipped) {
	for q, after := range sitting.Answers {
		f := flipped{after: after}
		for _, pass := range reference {
			switch before := pass.Answers[q]; {
			case !graded(after) || !graded(before) || before.Grade.Status == events.Errored:
			case correct(before) == correct(after):
				f.unsteady = true
			default:
				f.before = cmp.Or(f.before, before)
			}
		}
		if f.before != nil {
			all = append(all, f)
		}
	}
	rank := func(f flipped) (n int) {
		if correct(f.after) {
			n += 2
		}
		if f.unsteady {
			n++
		}
		return n
	}
	slices.SortStableFunc(all, func(a, b flipped) int { return cmp.Compare(rank(a), rank(b)) })
	return all
}

func replyOf(a *scorecard.Answer) Reply {
	r := Reply{Status: a.Grade.Status, Detail: head(a.Grade.Detail, maxError), Event: a.Ref.ID}
	if n := len(a.Tries); n > 0 && a.Tries[n-1].Text != nil {
		r.Text = head(*a.Tries[n-1].Text, replyHead)
	}
	return r
}
