//go:build e2e

package store_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/events/credentials"
	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/dev/clustertest"
	"gainsay/internal/dev/testenv"
)

// The steps are those of docs/install.md.
func TestClusterIsRestoredFromABackupOfItsNodes(t *testing.T) {
	t.Parallel()
	ctx, cluster, backups := t.Context(), clustertest.Start(t, clustertest.Options{}), t.TempDir()
	whileStopped := func(script string) {
		for _, n := range cluster.Nodes {
			n.Kill()
		}
		for _, n := range cluster.Nodes {
			if out, err := exec.Command("sh", "-ec", script, "sh", n.Store, filepath.Join(backups, n.Name+".tar.gz")).CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
		}
		for _, n := range cluster.Nodes {
			n.Start()
		}
	}
	gate, launcher := cluster.Open(credentials.Gate), cluster.Open(credentials.Launcher)
	head := testenv.Must(extend(ctx, gate.Log(), "s", nil, 20))
	blob := testenv.Must(launcher.Log().PutBlob(ctx, strings.NewReader("a server's output")))
	testenv.Check(t, launcher.Close())

	whileStopped(`tar -czf "$2" -C "$1" jetstream`)
	testenv.Must(extend(ctx, gate.Log(), "s", head, 5))
	testenv.Check(t, gate.Close())
	whileStopped(`rm -r "$1/jetstream"; tar -xzf "$2" -C "$1"`)

	state := filepath.Join(cluster.Dir, "state")
	cluster.Leader()
	wantDamage(t, "a machine that saw later events", openErr(t, store.Options{
		URL: cluster.URL(), Credentials: cluster.Creds(credentials.Gate), StateHome: state, Wait: true,
	}))
	for _, marks := range testenv.Must(filepath.Glob(filepath.Join(state, "gainsay", "*", "acknowledged"))) {
		testenv.Check(t, os.Remove(marks))
	}
	log := cluster.Open(credentials.Gate).Log()
	if n := testenv.Must(count(t, log.Reader(eventlog.Filter{}))); n != 20 {
		t.Errorf("the restored log has %d events", n)
	}
	testenv.Must(log.GetBlob(ctx, blob))
	testenv.Must(extend(ctx, log, "s", testenv.Must(log.Head(ctx, events.Decisions("s"))), 1))
}
