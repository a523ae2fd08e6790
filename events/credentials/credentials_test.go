package credentials_test

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/events/credentials"
	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/testenv"
)

func generate(t *testing.T) (dir string, paths []string) {
	dir = filepath.Join(t.TempDir(), "new folder")
	return dir, testenv.Must(credentials.Generate(dir, []string{"nats1.example.com", "*.nats", "10.0.0.1", "::1"}, nil))
}

func secretsOf(path string) (seed, signingKey string) {
	var f struct {
		Seed string `json:"nats_seed"`
		Key  string `json:"signing_key"`
	}
	testenv.Must(0, json.Unmarshal(testenv.Must(os.ReadFile(path)), &f))
	return f.Seed, f.Key[len(f.Key)-40:]
}

func TestEachSecretIsInOnePrivateFile(t *testing.T) {
	dir, paths := generate(t)
	homes := map[string]string{"BEGIN PRIVATE KEY": filepath.Join(dir, "server", "server.key")}
	system := filepath.Join(dir, "system.nk")
	homes[strings.TrimSpace(string(testenv.Must(os.ReadFile(system))))] = system
	for _, role := range credentials.Roles() {
		path := filepath.Join(dir, role.File())
		seed, key := secretsOf(path)
		homes[seed], homes[key] = path, path
		if got := testenv.Must(credentials.Load(path)).Role; got != role {
			t.Errorf("%s is the %s's", path, got)
		}
	}
	for secret, home := range homes {
		if mode := testenv.Must(os.Stat(home)).Mode().Perm(); mode != 0o600 {
			t.Errorf("%s has mode %o", home, mode)
		}
		for _, path := range paths {
			if got := strings.Contains(string(testenv.Must(os.ReadFile(path))), secret); got != (path == home) {
				t.Errorf("%s holds the secret of %s: got %t, want %t", path, home, got, !got)
			}
		}
	}
}

func TestTheCertificateNamesTheHostsAndNoOthers(t *testing.T) {
	dir, _ := generate(t)
	leaf := testenv.Must(tls.LoadX509KeyPair(filepath.Join(dir, "server", "server.pem"), filepath.Join(dir, "server", "server.key"))).Leaf
	for host, want := range map[string]bool{"nats1.example.com": true, "nats-0.nats": true, "10.0.0.1": true, "::1": true, "localhost": false} {
		if err := leaf.VerifyHostname(host); (err == nil) != want {
			t.Errorf("%s: got %v", host, err)
		}
	}
	for _, hosts := range [][]string{nil, {""}, {"nats1:4222"}, {"tls://nats1"}, {"a b"}, {"ok", "ünï"}} {
		dir := filepath.Join(t.TempDir(), "creds")
		if _, err := credentials.Generate(dir, hosts, nil); !badinput.Is(err) {
			t.Errorf("%q: got %v", hosts, err)
		}
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("%q left a folder behind", hosts)
		}
	}
}

func TestNothingIsOverwrittenOrLeftHalfMade(t *testing.T) {
	dir := t.TempDir()
	mine := filepath.Join(dir, credentials.TrustFile)
	testenv.Check(t, os.WriteFile(mine, []byte("mine"), 0o600))
	if _, err := credentials.Generate(dir, []string{"nats1"}, nil); !badinput.Is(err) || !strings.Contains(err.Error(), mine) {
		t.Errorf("got %v", err)
	}
	if entries := testenv.Must(os.ReadDir(dir)); len(entries) != 1 || string(testenv.Must(os.ReadFile(mine))) != "mine" {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestNewCredentialsTrustOldEventsOnlyWhenTold(t *testing.T) {
	load := func(dir string) *credentials.Credentials {
		return testenv.Must(credentials.Load(filepath.Join(dir, credentials.Gate.File())))
	}
	oldDir, _ := generate(t)
	unrelated, _ := generate(t)
	old, successor := load(oldDir), t.TempDir()
	testenv.Must(credentials.Generate(successor, []string{"nats1"}, old.Trust))
	e := &events.Event{ID: "1", Chain: events.Decisions("s"), Data: &events.NoteRecorded{}}
	testenv.Check(t, e.Seal())
	testenv.Check(t, old.Sign(e))
	if with, without := load(successor).Check(e), load(unrelated).Check(e); with != nil || without == nil {
		t.Errorf("with the old keys: %v; without: %v", with, without)
	}
}

func TestABadFileIsRefusedAndNeverQuoted(t *testing.T) {
	dir, _ := generate(t)
	original := filepath.Join(dir, credentials.Launcher.File())
	text := string(testenv.Must(os.ReadFile(original)))
	seed, key := secretsOf(original)
	load := func(text string) error {
		path := filepath.Join(t.TempDir(), "x.creds")
		testenv.Check(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := credentials.Load(path)
		return err
	}
	_, asPath := credentials.Load(text)
	_, missing := credentials.Load(filepath.Join(dir, "nobody.creds"))
	for want, err := range map[string]error{
		"not a path":                    asPath,
		"nobody.creds":                  missing,
		"is not a Gainsay credentials":  load(text[:len(text)/2]),
		"not a Gainsay credentials":     load(seed),
		"format 2":                      load(strings.Replace(text, `credentials": 1`, `credentials": 2`, 1)),
		"role is unknown":               load(strings.Replace(text, `"launcher"`, `"root"`, 1)),
		"not a trusted key of the gate": load(strings.Replace(text, `"launcher"`, `"gate"`, 1)),
		"nats_seed is malformed":        load(strings.Replace(text, seed, seed+"A", 1)),
		"signing key is malformed":      load(strings.Replace(text, key, key+"A", 1)),
		"no certificate":                load(strings.Replace(text, "BEGIN", "", 1)),
	} {
		said := fmt.Sprintf("%+v", err)
		if !badinput.Is(err) || !strings.Contains(said, want) {
			t.Errorf("got %v, want bad input with %q", err, want)
		}
		if strings.Contains(said, seed) || strings.Contains(said, key) {
			t.Errorf("the error %q quotes a secret", want)
		}
	}
	if err := load("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")); err != nil {
		t.Errorf("after a Windows editor: %v", err)
	}
}
