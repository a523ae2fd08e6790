package launcher

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/diskcache"
	"gainsay/internal/launch/container"
)

// berth is a container that may exist. Its file is on disk from before the container is made until it is gone.
type berth struct {
	Runtime runtime `json:"runtime"`
	Token   string  `json:"token"`
	// File is where it was written, which tells a copy of the folder from the folder.
	File string `json:"file"`
}

func (s *slot) containers() string { return filepath.Join(s.dir, "containers") }

func (s *slot) newBerth(r runtime) (berth, error) {
	b := berth{Runtime: r, Token: strings.ToLower(rand.Text())}
	b.File = filepath.Join(s.containers(), b.Token+".json")
	err := os.MkdirAll(s.containers(), 0o700)
	if err == nil {
		err = diskcache.WriteAtomic(b.File, func(w io.Writer) error { return json.NewEncoder(w).Encode(b) })
	}
	return b, errors.Wrap(err, "noting the container")
}

// remove ends the container and deletes it with its anonymous volumes. It goes on when the attempt has been stopped.
func (b berth) remove(grace time.Duration) (found int, err error) {
	ctx := context.Background()
	ids, err := b.Runtime.list(ctx, b.Token)
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	// If it will not stop, the removal kills it or says why not.
	_, _ = b.Runtime.call(ctx, callLimit, append([]string{"stop", "-t", strconv.Itoa(int(grace.Seconds()))}, ids...)...)
	_, err = b.Runtime.call(ctx, callLimit, append([]string{"rm", "--force", "--volumes"}, ids...)...)
	return len(ids), err
}

// oomKilled reports whether the kernel has ended a process of the container for want of memory.
func (b berth) oomKilled() bool {
	out, _ := b.Runtime.call(context.Background(), callLimit, "container", "inspect", "--format", "{{.State.OOMKilled}}", container.Name(b.Token))
	return strings.TrimSpace(string(out)) == "true"
}

// clearContainers removes those that the slot has started and not seen go, and counts them.
func (s *slot) clearContainers() (found int, err error) {
	entries, _ := os.ReadDir(s.containers()) // Most slots have never had one.
	for _, entry := range entries {
		var b berth
		file := filepath.Join(s.containers(), entry.Name())
		if text, err := os.ReadFile(file); err == nil && json.Unmarshal(text, &b) == nil && !isCopy(file, b.File) {
			n, err := b.remove(abortGrace)
			if found += n; err != nil {
				return found, errors.Wrap(err, "removing a trial's container")
			}
		}
		_ = os.Remove(file) // If it stays, it costs another look.
	}
	return found, nil
}

func isCopy(file, original string) bool {
	here, err := os.Stat(file)
	there, missing := os.Stat(original)
	return err == nil && missing == nil && !os.SameFile(here, there)
}
