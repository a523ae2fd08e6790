package cli

import (
	"context"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/cli/console"
	"gainsay/internal/session/sessions"
)

// completionTimeout is how long a press of Tab waits for the store.
const completionTimeout = 2 * time.Second

// Choices returns those of list's choices that start with typed. A choice is a word, and perhaps a tab and its description.
// It never creates a store or prints, and returns nothing if the store fails or is slow.
func Choices(ctx context.Context, at Location, typed string, list func(context.Context, *eventlog.Log) []string) []string {
	if at.Warnings = io.Discard; at.Resolve() != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	found, _ := unlessInterrupted(ctx, func() (choices []string, err error) {
		err = at.withStore(ctx, func(s *store.Store) error {
			choices = list(ctx, s.Log())
			return nil
		})
		return choices, err
	})
	return slices.DeleteFunc(found, func(choice string) bool { return !strings.HasPrefix(choice, typed) })
}

// plainWord matches the names that need no quoting in any shell. Names come from plans, which anyone may have written.
var plainWord = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.+-]*$`)

// SessionChoices offers each session by its name, or by its id if a later session has that name or the name needs quoting.
func SessionChoices(ctx context.Context, log *eventlog.Log) (choices []string) {
	all, _ := sessions.List(ctx, log)
	taken := map[string]bool{}
	for _, h := range slices.Backward(all) {
		if !taken[h.Name] && plainWord.MatchString(h.Name) {
			choices = append(choices, h.Name+"\t"+h.ID)
		} else {
			choices = append(choices, h.ID+"\t"+console.OneLine(h.Name))
		}
		taken[h.Name] = true
	}
	return choices
}

// VerdictChoices offers what trace can follow in the latest session.
func VerdictChoices(ctx context.Context, log *eventlog.Log) (choices []string) {
	id, err := sessions.Find(ctx, log, "")
	if err != nil {
		return nil
	}
	view, err := sessions.Read(ctx, log, id)
	if err != nil {
		return nil
	}
	s := view.Session()
	for _, v := range s.Verdicts {
		if plainWord.MatchString(v.Variant) {
			choices = append(choices, v.Variant+"\t"+string(v.Outcome))
		}
	}
	if s.Validation.ID != nil {
		choices = append(choices, "validation")
	}
	return choices
}
