package checkpoint_test

import (
	"bytes"
	"crypto/sha256"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"gainsay/events/checkpoint"
)

func treeOf(leaves ...string) *checkpoint.Tree {
	var tree checkpoint.Tree
	for _, leaf := range leaves {
		tree.Add([]byte(leaf))
	}
	return &tree
}

func TestACheckpointFixesTheFirstEventsAndTheirOrder(t *testing.T) {
	key, err := checkpoint.FolderKey(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	note, err := treeOf("a", "b").Sign("s", key)
	if err != nil {
		t.Fatal(err)
	}
	c, err := checkpoint.Open(note)
	a, b := sha256.Sum256([]byte("\x00a")), sha256.Sum256([]byte("\x00b"))
	want := checkpoint.Checkpoint{Session: "s", Events: 2, Root: sha256.Sum256(bytes.Join([][]byte{{1}, a[:], b[:]}, nil)), Signer: key.Public()}
	if err != nil || c != want {
		t.Fatalf("%+v, %v; want %+v", c, err, want)
	}
	for leaves, want := range map[string]bool{"a b c": true, "a": false, "b a": false} {
		if got := treeOf(strings.Fields(leaves)...).Matches(c); got != want {
			t.Errorf("the tree of %s matches a checkpoint of a b: got %t, want %t", leaves, got, want)
		}
	}
	for i := range bytes.Index(note, []byte("\n\n")) {
		changed := bytes.Clone(note)
		changed[i] ^= 1
		if _, err := checkpoint.Open(changed); err == nil {
			t.Errorf("it opens with byte %d changed", i)
		}
	}
}

func TestConcurrentCallersGetTheSamePrivateFolderKey(t *testing.T) {
	dir, keys := t.TempDir(), make([]string, 8)
	var makers sync.WaitGroup
	for i := range keys {
		makers.Go(func() {
			if key, err := checkpoint.FolderKey(dir); err == nil {
				keys[i] = key.Public()
			}
		})
	}
	makers.Wait()
	for _, key := range keys {
		if key == "" || key != keys[0] {
			t.Fatalf("%q", keys)
		}
	}
	path := filepath.Join(dir, "signing.key")
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("%v, %v", info, err)
	}
	if err := os.Truncate(path, 40); err != nil {
		t.Fatal(err)
	}
	if _, err := checkpoint.FolderKey(dir); err == nil {
		t.Error("a damaged key was used or replaced")
	}
}
