package launcher

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/internal/launch/container"
)

// containerRecord names a container that may exist. It is saved before the container is
// created and deleted once that is gone, so that a launcher can remove the container after a crash.
type containerRecord struct {
	Runtime runtime `json:"runtime"`
	Token   string  `json:"token"`
	// File is where the record was saved. A copy of the folder must not remove the original's containers.
	File string `json:"file"`
}

func (s *slot) containers() string { return filepath.Join(s.dir, "containers") }

func (s *slot) recordContainer(r runtime) (containerRecord, error) {
	c := containerRecord{Runtime: r, Token: strings.ToLower(rand.Text())}
	c.File = filepath.Join(s.containers(), c.Token+".json")
	err := os.MkdirAll(s.containers(), 0o700)
	if err == nil {
		err = saveJSON(c.File, c)
	}
	return c, errors.Wrap(err, "noting the container")
}

// remove stops the container and deletes it with its anonymous volumes. It runs even if the attempt has been stopped.
func (c containerRecord) remove(grace time.Duration) (found int, err error) {
	ctx := context.Background()
	ids, err := c.Runtime.list(ctx, c.Token)
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	// If this fails, the forced removal kills the container or reports why it cannot.
	_, _ = c.Runtime.call(ctx, callTimeout, append([]string{"stop", "-t", strconv.Itoa(int(grace.Seconds()))}, ids...)...)
	_, err = c.Runtime.call(ctx, callTimeout, append([]string{"rm", "--force", "--volumes"}, ids...)...)
	return len(ids), err
}

// oomKilled reports whether the kernel's OOM killer ended one of the container's processes.
func (c containerRecord) oomKilled() bool {
	out, _ := c.Runtime.call(context.Background(), callTimeout, "container", "inspect", "--format", "{{.State.OOMKilled}}", container.Name(c.Token))
	return strings.TrimSpace(string(out)) == "true"
}

// removeContainers removes the containers that the slot has records of, and returns how many it found.
func (s *slot) removeContainers() (found int, err error) {
	entries, _ := os.ReadDir(s.containers()) // Most slots have never had one.
	for _, entry := range entries {
		var c containerRecord
		file := filepath.Join(s.containers(), entry.Name())
		if text, err := os.ReadFile(file); err == nil && json.Unmarshal(text, &c) == nil && !isCopy(file, c.File) {
			n, err := c.remove(abortGrace)
			if found += n; err != nil {
				return found, errors.Wrap(err, "removing a trial's container")
			}
		}
		_ = os.Remove(file) // A record that stays is only checked again next time.
	}
	return found, nil
}

func isCopy(file, original string) bool {
	here, err := os.Stat(file)
	there, missing := os.Stat(original)
	return err == nil && missing == nil && !os.SameFile(here, there)
}
