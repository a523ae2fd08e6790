// Package checkpoint signs and checks statements about a session's events.
//
// A checkpoint is a signed note (golang.org/x/mod/sumdb/note) of four lines:
//
//	gainsay/session/SESSION
//	NUMBER OF EVENTS
//	BASE64 ROOT HASH
//	signer VERIFIER KEY
//
// The root is that of the RFC 6962 Merkle tree whose leaves are the stored bytes
// of the session's first events, in log order. It therefore covers two things that the
// chains' own hashes do not: where each chain ends, and how the chains interleave.
//
// A note names its own signer, so [Open] shows only that the holder of that key
// signed it. The caller has to decide whether to trust the key.
package checkpoint

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

const (
	origin      = "gainsay/session/"
	signerLabel = "signer "
)

// Checkpoint is what a note says.
type Checkpoint struct {
	Session string
	// Root is the hash of the tree of the first Events events.
	Events int
	Root   tlog.Hash
	// Signer is the verifier key that signed it.
	Signer string
}

// Signer is a signing key that knows its verifier key.
type Signer interface {
	note.Signer
	Public() string
}

func (c Checkpoint) text() string {
	return fmt.Sprintf("%s%s\n%d\n%s\n%s%s\n", origin, c.Session, c.Events, c.Root, signerLabel, c.Signer)
}

// Open reads a note, and checks its signature against the key that it names.
func Open(signed []byte) (Checkpoint, error) {
	lines := strings.SplitN(string(signed), "\n", 5)
	if len(lines) < 5 || !strings.HasPrefix(lines[0], origin) {
		return Checkpoint{}, errors.New("it is not a checkpoint of a session")
	}
	c := Checkpoint{Session: strings.TrimPrefix(lines[0], origin), Signer: strings.TrimPrefix(lines[3], signerLabel)}
	var errCount, errRoot error
	c.Events, errCount = strconv.Atoi(lines[1])
	c.Root, errRoot = tlog.ParseHash(lines[2])
	key, errKey := note.NewVerifier(c.Signer)
	if errCount != nil || errRoot != nil || errKey != nil || c.Events < 1 {
		return Checkpoint{}, errors.New("its count, root hash or key is malformed")
	}
	if n, err := note.Open(signed, note.VerifierList(key)); err != nil || n.Text != c.text() {
		return Checkpoint{}, errors.New("it does not match its signature")
	}
	return c, nil
}

// Tree is the Merkle tree of a session's events. It keeps 64 bytes for each. The zero Tree is empty.
type Tree struct {
	hashes []tlog.Hash
	size   int
}

func (t *Tree) readHashes(indexes []int64) ([]tlog.Hash, error) {
	out := make([]tlog.Hash, len(indexes))
	for i, at := range indexes {
		out[i] = t.hashes[at]
	}
	return out, nil
}

// Add takes the stored bytes of the next event.
func (t *Tree) Add(raw []byte) {
	hashes, _ := tlog.StoredHashes(int64(t.size), raw, tlog.HashReaderFunc(t.readHashes)) // It fails only if readHashes does.
	t.hashes, t.size = append(t.hashes, hashes...), t.size+1
}

// Len returns the number of events.
func (t *Tree) Len() int { return t.size }

func (t *Tree) root(events int) tlog.Hash {
	root, _ := tlog.TreeHash(int64(events), tlog.HashReaderFunc(t.readHashes)) // It fails only if readHashes does.
	return root
}

// Matches reports whether the tree starts with the events that c covers.
func (t *Tree) Matches(c Checkpoint) bool {
	return c.Events > 0 && c.Events <= t.size && t.root(c.Events) == c.Root
}

// Sign returns the note that covers the whole tree.
func (t *Tree) Sign(session string, key Signer) ([]byte, error) {
	c := Checkpoint{Session: session, Events: t.size, Root: t.root(t.size), Signer: key.Public()}
	signed, err := note.Sign(&note.Note{Text: c.text()}, key)
	return signed, errors.Wrap(err, "signing a checkpoint")
}
