package proc

import (
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/cockroachdb/errors"
)

// identity names one process for as long as the machine is up.
type identity struct {
	PID int `json:"pid"`
	// Start is in the platform's own unit.
	Start int64 `json:"start"`
}

// process is a row of the process table.
type process struct {
	identity
	name            string
	parent, session int
	// dead is true for a zombie, which holds nothing but its id.
	dead bool
	// exiting is true from when the kernel begins to end it, which is before it releases its locks.
	exiting bool
	// handlesTerm says that it has a handler for SIGTERM.
	handlesTerm bool
}

// alive returns the process's row, unless it has died or its id has gone to another.
func (id identity) alive() (process, bool) {
	p, ok := inspect(id.PID)
	return p, ok && p.identity == id && !p.dead
}

func (id identity) running() bool {
	_, alive := id.alive()
	return alive
}

// carriesOn reports whether the process is running and will go on doing so.
func (id identity) carriesOn() bool {
	p, alive := id.alive()
	return alive && !p.exiting
}

func (id identity) signal(signals ...syscall.Signal) {
	// On Linux the handle is a pidfd, so the process that is checked is the one signalled.
	handle, err := os.FindProcess(id.PID)
	if err != nil {
		return
	}
	if id.running() {
		for _, s := range signals {
			_ = handle.Signal(s) // A process that survives is reported by membership.end.
		}
	}
	_ = handle.Release()
}

// membership works out which processes belong to a tree.
type membership struct {
	marker *marker
	// watched says that this process started the tree, so the leader's session id
	// cannot have been reused without our noticing.
	watched bool
	mu      sync.Mutex
	// known remembers the members found so far, because an exiting process loses its environment and pipes.
	known map[identity]bool
}

// members lists the tree's live processes.
func (r *membership) members() ([]process, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// A process that forks and exits during one scan can hide its child from that scan.
	members, err := r.scan()
	if err == nil && len(members) == 0 {
		return r.scan()
	}
	return members, err
}

// table is the latest reading of the process table.
var table struct {
	sync.Mutex
	began time.Time
	rows  []process
	err   error
}

// snapshot returns a reading of the process table that began after the call. Concurrent callers
// share one, or the cost would grow with the square of the number of slots.
func snapshot() ([]process, error) {
	asked := time.Now()
	table.Lock()
	defer table.Unlock()
	if !table.began.After(asked) {
		table.began = time.Now()
		table.rows, table.err = processes()
	}
	return table.rows, table.err
}

func (r *membership) scan() ([]process, error) {
	all, err := snapshot()
	if err != nil {
		return nil, errors.Wrap(err, "listing processes")
	}
	m := r.marker
	parents, sessions := map[int]bool{}, map[int]bool{m.Leader.PID: r.watched}
	var members, others []process
	// A Unix session that has a process older than the tree's owner was not started by the tree.
	foreign := map[int]bool{}
	for _, p := range all {
		if p.PID == m.Leader.PID && p.identity != m.Leader {
			sessions[p.PID] = false
		}
		if p.Start < m.Owner.Start || p.PID == os.Getpid() {
			foreign[p.session] = true
		} else if !p.dead {
			others = append(others, p)
		}
	}
	admit := func(belongs func(process) bool) bool {
		before := len(members)
		others = slices.DeleteFunc(others, func(p process) bool {
			if !belongs(p) {
				return false
			}
			members = append(members, p)
			r.known[p.identity], parents[p.PID], sessions[p.session] = true, true, !foreign[p.session]
			return true
		})
		return len(members) > before
	}
	admit(func(p process) bool {
		return r.known[p.identity] || p.identity == m.Leader ||
			p.Start >= m.Leader.Start && (hasVariable(p.PID, m.variable()) || writesTo(p.PID, m.Pipes))
	})
	for grew := true; grew; {
		grew = admit(func(p process) bool { return parents[p.parent] || p.session > 0 && sessions[p.session] })
	}
	return members, nil
}
