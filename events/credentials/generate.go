package credentials

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nkeys"

	"gainsay/internal/base/badinput"
)

// The entries of a folder of credentials, besides each role's file.
const (
	// ServerDir is what every NATS server needs, and no client does.
	ServerDir = "server"
	// TrustFile is the public signing keys.
	TrustFile = "trusted.keys"
)

const (
	private fs.FileMode = 0o600
	public  fs.FileMode = 0o644
)

type output struct {
	name string
	mode fs.FileMode
	data []byte
}

// Generate fills dir with new credentials for NATS servers that are reached at
// hosts, and returns the paths of the files. Readers will also trust the earlier
// keys, which may be nil. It overwrites nothing, and writes all files or none.
func Generate(dir string, hosts []string, earlier *Trust) ([]string, error) {
	files, err := generate(hosts, earlier)
	if err != nil {
		return nil, err
	}
	const hint = "name a new folder that you can write to; to replace credentials, see docs/security.md"
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, badinput.Mark(errors.Wrap(err, "making the folder"), hint)
	}
	var paths []string
	for _, f := range files {
		path := filepath.Join(dir, f.name)
		if err := writeNew(path, f); err != nil {
			for _, written := range paths {
				err = errors.CombineErrors(err, os.Remove(written))
			}
			return nil, badinput.Mark(errors.Wrap(err, "writing the credentials"), hint)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func writeNew(path string, f output) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.mode)
	if err != nil {
		return err
	}
	_, err = file.Write(f.data)
	if err = errors.CombineErrors(err, file.Close()); err != nil {
		return errors.CombineErrors(err, os.Remove(path))
	}
	return nil
}

func generate(hosts []string, earlier *Trust) ([]output, error) {
	certs, err := newCertificates(hosts, time.Now())
	if err != nil {
		return nil, err
	}
	var trusted []string
	var roles []file
	users := map[Role]string{}
	for _, role := range Roles() {
		f := file{Format: format, Role: role, Authority: string(certs.authority)}
		var publicKey string
		f.SigningKey, publicKey = GenerateKey(string(role))
		if f.Seed, users[role], err = newUser(); err != nil {
			return nil, err
		}
		roles, trusted = append(roles, f), append(trusted, publicKey)
	}
	if earlier != nil {
		trusted = append(trusted, strings.Fields(earlier.String())...)
	}
	systemSeed, systemUser, err := newUser()
	if err != nil {
		return nil, err
	}

	var files []output
	for _, f := range roles {
		f.Trusted = trusted
		data, _ := json.MarshalIndent(f, "", "  ") // None of its fields can fail to encode.
		files = append(files, output{f.Role.File(), private, append(data, '\n')})
	}
	return append(files,
		output{"system.nk", private, []byte(systemSeed + "\n")},
		output{TrustFile, public, []byte(strings.Join(trusted, "\n") + "\n")},
		output{filepath.Join(ServerDir, "accounts.conf"), public, []byte(accounts(users, systemUser))},
		output{filepath.Join(ServerDir, "ca.pem"), public, certs.authority},
		output{filepath.Join(ServerDir, "server.pem"), public, certs.server},
		output{filepath.Join(ServerDir, "server.key"), private, certs.serverKey},
	), nil
}

// newUser makes a NATS user's key pair. The server gets only the public key, so its configuration cannot be used to log in.
func newUser() (seed, publicKey string, err error) {
	pair, err := nkeys.CreateUser()
	if err != nil {
		return "", "", errors.Wrap(err, "generating a NATS key")
	}
	raw, err1 := pair.Seed()
	publicKey, err2 := pair.PublicKey()
	return string(raw), publicKey, errors.Wrap(errors.Join(err1, err2), "encoding a NATS key")
}
