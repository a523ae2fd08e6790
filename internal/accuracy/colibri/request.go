package colibri

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/accuracy/task"
	"gainsay/internal/base/badinput"
)

// Request asks for the log-likelihood of the Tokens after the first Context of them.
type Request struct {
	Context int
	Tokens  []int32
}

func (r Request) continuation() int { return len(r.Tokens) - r.Context }

// String is the request's line in the file, without its line feed.
func (r Request) String() string {
	line := fmt.Appendf(nil, "%d %d", r.Context, r.continuation())
	for _, id := range r.Tokens {
		line = strconv.AppendInt(append(line, ' '), int64(id), 10)
	}
	return string(line)
}

// Requests returns one request for each of a question's continuations.
func (m *Model) Requests(q task.Question) ([]Request, error) {
	if q.Form != task.Likelihood {
		return nil, badinput.Errorf("Set accuracy.task to choice.", "colibri scores choices and generates no text")
	}
	prompt := m.Prefix + q.Prompt
	alone := m.encode(prompt)
	requests := make([]Request, len(q.Continuations))
	for i, continuation := range q.Continuations {
		// A token that merges across the join belongs to the continuation.
		r := Request{Tokens: m.encode(prompt + continuation)}
		for r.Context < min(len(alone), len(r.Tokens)) && alone[r.Context] == r.Tokens[r.Context] {
			r.Context++
		}
		if r.Context == 0 || r.continuation() == 0 {
			r = Request{len(alone), slices.Concat(alone, m.encode(continuation))}
		}
		if r.Context == 0 || r.continuation() == 0 {
			return nil, badinput.Errorf("Use text that the tokenizer covers.", "the context or choice %d has no tokens", i)
		}
		requests[i] = r
	}
	return requests, nil
}

// maxFile is the largest request file that colibri's own harness writes.
const maxFile = 256 << 20

// Batch is the requests of one launch, in order.
type Batch struct {
	file      []byte
	questions []question
	requests  int
}

type question struct {
	number int
	id     string
	// lengths holds the number of tokens in each continuation.
	lengths []int
}

// Batch builds the requests for some of a task's questions. It checks every id
// against the model's vocabulary, because older engines read beyond it.
func (m *Model) Batch(ctx context.Context, t task.Task, ranges []events.Range) (*Batch, error) {
	if m.configErr != nil {
		return nil, m.configErr
	}
	b := &Batch{}
	for _, r := range ranges {
		for number := r.Min; number <= r.Max; number++ {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			item := number % t.Len()
			if err := b.add(m, question{number: number, id: t.ID(item)}, t.Question(item)); err != nil {
				return nil, errors.Wrapf(err, "item %s", t.ID(item))
			}
		}
	}
	return b, nil
}

func (b *Batch) add(m *Model, q question, asked task.Question) error {
	requests, err := m.Requests(asked)
	if err != nil {
		return err
	}
	for _, r := range requests {
		if id := slices.Max(r.Tokens); int(id) >= m.vocabulary {
			return badinput.Errorf("Use the tokenizer.json that came with the weights.",
				"tokenizer.json gives the id %d, but config.json has a vocab_size of %d", id, m.vocabulary)
		}
		b.file = append(append(b.file, r.String()...), '\n')
		q.lengths = append(q.lengths, r.continuation())
	}
	if len(b.file) > maxFile {
		return badinput.Errorf("Lower accuracy.limit or repeats.", "the requests so far exceed %d MiB", maxFile>>20)
	}
	b.questions, b.requests = append(b.questions, q), b.requests+len(requests)
	return nil
}

// WriteFile writes the request file into dir, readable only by its owner. The caller removes it.
func (b *Batch) WriteFile(dir string) (path string, err error) {
	f, err := os.CreateTemp(dir, "score-*.txt")
	if err != nil {
		return "", errors.Wrap(err, "making the request file")
	}
	_, err = f.Write(b.file)
	if err = errors.CombineErrors(err, f.Close()); err != nil {
		return "", errors.CombineErrors(errors.Wrap(err, "writing the request file"), os.Remove(f.Name()))
	}
	return f.Name(), nil
}
