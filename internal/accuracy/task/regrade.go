package task

import (
	"cmp"
	"context"
	"io"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"gainsay/events"
	"gainsay/internal/accuracy/humaneval"
	"gainsay/internal/base/ptr"
)

// extractBatch is how many replies share the cost of one process to extract their code.
const extractBatch = 32

// Regrader grades a complete set of replies to humaneval+. It gives the same grades as the task, but faster, because it can
// choose the order of the work.
type Regrader struct {
	Set  *humaneval.Set
	task *code
}

// NewRegrader starts a sandbox and reads the problems at path, or the published
// ones where that is empty.
func NewRegrader(ctx context.Context, path string, unsandboxed bool, progress io.Writer) (*Regrader, error) {
	r := &Regrader{task: &code{suite: humaneval.Plus, unsandboxed: unsandboxed, results: map[solutionKey]humaneval.Result{}}}
	// Without a sandbox there is no point in finishing a download.
	group, reading := errgroup.WithContext(ctx)
	group.Go(func() error {
		_, err := r.task.start(ctx)
		return err
	})
	group.Go(func() (err error) {
		r.Set, err = readCode(reading, humaneval.Plus, path, 0, progress)
		return err
	})
	if err := group.Wait(); err != nil {
		r.Close()
		return nil, err
	}
	r.task.problems = r.Set.Problems
	return r, nil
}

// Close ends the sandbox.
func (r *Regrader) Close() { _ = r.task.Close() }

// pending is an answer whose code has yet to be run.
type pending struct {
	answer *events.GradedAnswer
	item   int
	reply  events.Reply
	// solution is nil until it has been extracted.
	solution *string
}

// Grade fills in the grade of each answer that has a Text. The answers are in
// rounds, each with one for every problem in order. It fails only when ctx ends.
func (r *Regrader) Grade(ctx context.Context, answers []events.GradedAnswer) error {
	var work []pending
	var thinking ThinkingParser
	for q := range answers {
		if a := &answers[q]; a.Text != nil {
			var reply events.Reply
			if reply, a.Status, a.Detail = lastTry([]events.Reply{thinking.Parse(events.Reply{Text: a.Text})}); a.Status == "" {
				work = append(work, pending{answer: a, item: q % r.task.Len(), reply: reply})
			}
		}
	}
	r.slowestFirst(work)
	onEveryCore(ctx, slices.Collect(slices.Chunk(work, extractBatch)), func(batch []pending) { r.extract(ctx, batch) })
	grade := func(p pending) {
		p.answer.Status, p.answer.Detail, p.answer.Marks = r.task.grade(ctx, p.item, p.reply, p.solution)
	}
	// Duplicate solutions go last, so that they find the first one's result in the cache.
	originals, copies := splitCopies(work)
	onEveryCore(ctx, originals, grade)
	onEveryCore(ctx, copies, grade)
	return ctx.Err()
}

// splitCopies separates the answers that repeat an earlier solution to the same problem.
func splitCopies(work []pending) (originals, copies []pending) {
	type key struct {
		item     int
		solution string
	}
	seen := map[key]bool{}
	for _, p := range work {
		if k := (key{p.item, *cmp.Or(p.solution, p.reply.Text)}); seen[k] {
			copies = append(copies, p)
		} else {
			seen[k], originals = true, append(originals, p)
		}
	}
	return originals, copies
}

// slowestFirst sorts the work so that no slow problem starts last and leaves the other cores idle. A handful of problems
// take most of the time.
func (r *Regrader) slowestFirst(work []pending) {
	times := make([]time.Duration, r.task.Len())
	for item := range times {
		times[item] = r.task.grader.CanonicalTime(&r.task.problems[item])
	}
	slices.SortStableFunc(work, func(a, b pending) int { return cmp.Compare(times[b.item], times[a.item]) })
}

// extract extracts the solutions of a batch. If that fails it sets none, and each reply is later tried alone, so that only
// the one at fault is errored.
func (r *Regrader) extract(ctx context.Context, batch []pending) {
	replies := make([]humaneval.Reply, len(batch))
	for i, p := range batch {
		replies[i] = humaneval.Reply{Problem: &r.task.problems[p.item], Text: ptr.Value(p.reply.Text)}
	}
	if solutions, err := r.task.grader.SanitizeAll(ctx, replies); err == nil {
		for i := range solutions {
			batch[i].solution = &solutions[i]
		}
	}
}

// onEveryCore starts the jobs in order, until ctx ends, and waits for them.
func onEveryCore[T any](ctx context.Context, jobs []T, do func(T)) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, job := range jobs {
		group.Go(func() error {
			if ctx.Err() == nil {
				do(job)
			}
			return nil
		})
	}
	_ = group.Wait()
}
