package checkpoint_test

import (
	"crypto/ed25519"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/note"

	"gainsay/events/checkpoint"
)

type fixedKey struct {
	note.Signer
	public string
}

func (k fixedKey) Public() string { return k.public }

func FuzzNoEditChangesWhatANoteSays(f *testing.F) {
	// Every process of the fuzzer must have the same key.
	private, public, err := note.GenerateKey(strings.NewReader(strings.Repeat("k", ed25519.SeedSize)), "fuzz")
	if err != nil {
		f.Fatal(err)
	}
	signer, _ := note.NewSigner(private)
	signed, _ := treeOf("a", "b").Sign("s", fixedKey{signer, public})
	want, err := checkpoint.Open(signed)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(signed)
	f.Fuzz(func(t *testing.T, edited []byte) {
		if got, err := checkpoint.Open(edited); err == nil && got != want {
			t.Errorf("it opens as %+v", got)
		}
	})
}
