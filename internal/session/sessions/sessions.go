// Package sessions does what a user does to the log: it starts, finds, lists and reads sessions, and sends them
// requests such as to stop.
package sessions

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"os/user"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/google/uuid"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/accuracy/task"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/buildinfo"
	"gainsay/internal/base/secret"
	"gainsay/internal/launch/engine"
	"gainsay/internal/session/summary"
)

// Start stores the blobs that a plan cites, then the plan, and returns the new session's id.
func Start(ctx context.Context, log *eventlog.Log, plan events.Plan, blobs [][]byte) (string, error) {
	if err := RefuseCredential(&plan); err != nil {
		return "", err
	}
	for _, blob := range blobs {
		if _, err := log.PutBlob(ctx, bytes.NewReader(blob)); err != nil {
			return "", errors.Wrap(err, "storing the plan's data")
		}
	}
	id, err := uuid.NewV7()
	if err != nil {
		return "", errors.Wrap(err, "naming the session")
	}
	plan.Server.Syntax = cmp.Or(plan.Server.Syntax, engine.Syntax())
	started := &events.SessionStarted{Plan: plan, Rules: events.RulesVersion, Owner: User()}
	started.Version, started.Commit = buildinfo.Read()
	_, err = log.Append(ctx, events.Control(id.String()), nil, events.Draft{Data: started})
	return id.String(), errors.Wrap(err, "starting the session")
}

// RefuseCredential refuses something that a user wrote, by whatever flag or file it came, if it holds a credential. The log
// can never be edited. It takes a pointer to a struct.
func RefuseCredential(written any) error {
	if key, found := secret.Locate(written, secret.ValuesIn(os.Environ())); found {
		return badinput.Errorf("Leave it out. Where a server needs it, export it as a variable and write ${secret:NAME} in its place.",
			"%s holds a literal credential, which would be stored for good", key)
	}
	return nil
}

// User names whoever runs this process.
func User() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return cmp.Or(os.Getenv("USER"), "unknown")
}

// Request appends to a session's control chain.
func Request(ctx context.Context, log *eventlog.Log, id string, data events.Payload) error {
	_, err := request(ctx, log, id, data)
	return err
}

// Propose offers variants to a session, and returns the event that the gate will cite when it queues them.
func Propose(ctx context.Context, log *eventlog.Log, id string, proposal *events.VariantsProposed) (events.Ref, error) {
	return request(ctx, log, id, proposal)
}

func request(ctx context.Context, log *eventlog.Log, id string, data events.Payload) (events.Ref, error) {
	if err := RefuseCredential(data); err != nil {
		return events.Ref{}, err
	}
	chain, err := requestChain(ctx, log, id, data)
	if err != nil {
		return events.Ref{}, err
	}
	for {
		head, err := log.Head(ctx, chain)
		if err != nil {
			return events.Ref{}, err
		}
		// A conflict means that someone else's request was appended first. Some writer always succeeds, so retrying
		// cannot spin.
		switch appended, err := log.Append(ctx, chain, head, events.Draft{Data: data}); {
		case err == nil:
			return appended[0].Ref(), nil
		case !errors.Is(err, eventlog.ErrConflict):
			return events.Ref{}, err
		}
	}
}

// requestChain returns the chain that a request is appended to. A session from a bundle can only be withdrawn, and
// that goes on a separate chain, because an event on the control chain would wake the services.
func requestChain(ctx context.Context, log *eventlog.Log, id string, data events.Payload) (events.Chain, error) {
	if _, withdraws := data.(*events.SessionWithdrawn); !withdraws {
		return events.Control(id), RefuseImported(ctx, log, id)
	}
	imported, err := log.BundleHead(ctx, id)
	if imported == nil {
		return events.Control(id), err
	}
	return events.Chain{Session: id, Writer: events.Operator, Name: "after-" + imported.ID}, nil
}

// RefuseImported returns a bad-input error for a session that came in a bundle. Such a session is only a record, and
// never runs.
func RefuseImported(ctx context.Context, log *eventlog.Log, id string) error {
	imported, err := log.BundleHead(ctx, id)
	if err != nil || imported == nil {
		return err
	}
	return badinput.Errorf("'gainsay rerun "+summary.ShortID(id)+"' measures its claim again, as a new session", "session %s was imported, so it is a record and never runs here", id)
}

// ErrRedacted marks the error of [RefuseRedacted].
var ErrRedacted = errors.New("the session is redacted")

// RefuseRedacted returns a bad-input error for a session that came in a redacted bundle, and so lacks what is named.
func RefuseRedacted(view *summary.View, what string) error {
	if !view.Redacted {
		return nil
	}
	return errors.Mark(badinput.Errorf("ask for a bundle that was exported without --redact", "session %s is redacted, so it lacks its %s", view.State.Session, what), ErrRedacted)
}

// Identity is a session's id and name, which its first event gives.
type Identity struct{ ID, Name string }

// List returns the sessions, oldest first.
func List(ctx context.Context, log *eventlog.Log) ([]Identity, error) {
	var all []Identity
	err := log.Reader(eventlog.Filter{Writer: events.Operator}).Read(ctx, func(e *events.Event) error {
		switch data := e.Data.(type) {
		case *events.SessionStarted:
			all = append(all, Identity{ID: e.Chain.Session, Name: data.Plan.Name})
		case *events.SessionImported:
			all = append(all, Identity{ID: e.Chain.Session, Name: data.Name})
		case *events.BundleImported:
			if e.Index == 0 { // a later one extends the same session
				all = append(all, Identity{ID: e.Chain.Session, Name: data.Name})
			}
		}
		return nil
	})
	// A session whose opening event is damaged has lost its name, but must not pass the place of the latest on to another.
	for _, id := range log.Damaged() {
		if !slices.ContainsFunc(all, func(h Identity) bool { return h.ID == id }) {
			at := len(all)
			for at > 0 && all[at-1].ID > id { // Ids sort by time.
				at--
			}
			all = slices.Insert(all, at, Identity{ID: id})
		}
	}
	return all, err
}

// Find returns the id of the session that ref names: an id, the latest of that
// name, or a unique prefix of an id. An empty ref is the latest session.
func Find(ctx context.Context, log *eventlog.Log, ref string) (string, error) {
	all, err := List(ctx, log)
	if err != nil {
		return "", err
	}
	if len(all) == 0 {
		return "", badinput.Errorf("start one with 'gainsay run PLAN' or 'gainsay demo', or name another store with --store", "the store holds no session")
	}
	var prefixed []string
	for _, h := range slices.Backward(all) {
		switch {
		case ref == "" || ref == h.ID || ref == h.Name:
			return h.ID, nil
		case strings.HasPrefix(h.ID, ref):
			prefixed = append(prefixed, h.ID)
		}
	}
	switch len(prefixed) {
	case 0:
		if at := slices.IndexFunc(all, func(h Identity) bool { return h.Name == "" && slices.Contains(log.Damaged(), h.ID) }); at >= 0 {
			_, err := log.Head(ctx, events.Control(all[at].ID))
			return "", errors.Wrapf(err, "no sound session has the id, prefix or name %q, and one name is lost", ref)
		}
		return "", badinput.Errorf("'gainsay sessions' lists them", "no session has the id, prefix or name %q", ref)
	case 1:
		return prefixed[0], nil
	}
	return "", badinput.Errorf("give more of the id; 'gainsay sessions' lists them", "%d sessions start with %q", len(prefixed), ref)
}

// Read folds a whole session.
func Read(ctx context.Context, log *eventlog.Log, id string) (*summary.View, error) {
	view := &summary.View{}
	if err := log.Reader(eventlog.Filter{Session: id}).Skimming().Read(ctx, view.Apply); err != nil {
		return nil, errors.Wrapf(err, "reading session %s", id)
	}
	if !view.State.Started.Known() {
		return nil, errors.Newf("session %s has no events", id)
	}
	return view, errors.Wrapf(gradeInMemory(ctx, log, view), "reading session %s", id)
}

// gradeInMemory grades the answers of an unfinished evaluation that its scorer has not graded. Reading a session must
// never run code that a model wrote, so answers that would need it stay ungraded.
func gradeInMemory(ctx context.Context, log *eventlog.Log, view *summary.View) error {
	plan, sitting := view.State.Plan(), view.Sitting("")
	if view.State.Ended.Known() || view.Redacted || plan.Workload != nil || sitting == nil || len(sitting.Ungraded()) == 0 {
		return nil
	}
	t, _, err := OpenTask(ctx, log, plan.Accuracy)
	if err != nil {
		return err
	}
	runsCode := task.RunsCode(plan.Accuracy.Task)
	view.Provisional = map[events.Ref]events.Grade{}
	for _, a := range sitting.Ungraded() {
		if n := len(a.Tries); runsCode && n > 0 {
			if silent, _ := task.Unanswered(a.Tries[n-1]); silent == "" {
				continue
			}
		}
		if view.Provisional[a.Ref], err = task.GradeAnswer(ctx, t, a.Ref, a.ItemAnswered); err != nil {
			return err
		}
	}
	return nil
}

// Blobs is where the blobs that events cite are found.
type Blobs interface {
	GetBlob(context.Context, events.Blob) ([]byte, error)
}

// OpenTask opens a session's accuracy task. It also returns the task's stored data, which a generated task lacks.
func OpenTask(ctx context.Context, blobs Blobs, spec *events.Accuracy) (t task.Task, data []byte, err error) {
	if spec.Data != nil {
		if data, err = blobs.GetBlob(ctx, *spec.Data); err != nil {
			return nil, nil, errors.Wrap(err, "reading the task's data")
		}
	}
	t, err = task.Open(*spec, data)
	return t, data, err
}
