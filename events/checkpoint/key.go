package checkpoint

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events/credentials"
)

const keyFile = "signing.key"

// FolderKey returns the key kept in a private folder, and makes it on first use.
// Processes that race to make it all get the same one.
func FolderKey(dir string) (Signer, error) {
	path := filepath.Join(dir, keyFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = makeKey(path); err == nil || errors.Is(err, fs.ErrExist) {
			text, err = os.ReadFile(path)
		}
	}
	if err != nil {
		return nil, errors.Wrap(err, "getting the store's signing key")
	}
	private, public, _ := strings.Cut(strings.TrimSpace(string(text)), "\n")
	key, err := credentials.ParseKey(private)
	if err != nil || key.Public() != public {
		return nil, errors.WithHint(errors.Newf("%s is not a signing key", path),
			"Restore it from a backup, or delete it to get a new key. Old checkpoints still verify under the old public key.")
	}
	return key, nil
}

// makeKey writes a temporary file and links it to path, so it fails if another process has made the key first.
func makeKey(path string) error {
	private, public := credentials.GenerateKey("store")
	f, err := os.CreateTemp(filepath.Dir(path), keyFile+".*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.WriteString(private + "\n" + public + "\n")
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Link(f.Name(), path)
}
