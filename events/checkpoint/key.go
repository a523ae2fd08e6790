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
	if key, err := ReadKey(dir); !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	private, public := credentials.GenerateKey("store")
	if err := writeKey(dir, private+"\n"+public+"\n"); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, errors.Wrap(err, "making the store's signing key")
	}
	return ReadKey(dir)
}

// OneOffKey returns a new key that is kept nowhere.
func OneOffKey() (Signer, error) {
	private, _ := credentials.GenerateKey("store")
	return credentials.ParseKey(private)
}

// CopyKey gives a folder that has no key the key of another.
func CopyKey(from, to string) error {
	text, err := os.ReadFile(filepath.Join(from, keyFile))
	if err == nil {
		err = writeKey(to, string(text))
	}
	return errors.Wrap(err, "copying the store's signing key")
}

// ReadKey returns the key kept in a folder, and makes none.
func ReadKey(dir string) (Signer, error) {
	path := filepath.Join(dir, keyFile)
	text, err := os.ReadFile(path)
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

// writeKey writes a temporary file and links it into place, so it fails if another process has made the key first.
func writeKey(dir, text string) error {
	f, err := os.CreateTemp(dir, keyFile+".*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.WriteString(text)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Link(f.Name(), filepath.Join(dir, keyFile))
}
