package store_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"

	"gainsay/events/credentials"
	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/testenv"
)

const password = "s3cret"

// startNATS runs a server in another process, and returns it with its URL.
func startNATS(t testing.TB, listen, settings string) (*child, string) {
	path := filepath.Join(t.TempDir(), "nats.conf")
	config := fmt.Sprintf("listen: %q\nauthorization {user: me, password: %q}\n%s\n", listen, password, settings)
	testenv.Check(t, os.WriteFile(path, []byte(config), 0o600))
	c := startChild(t, "nats", path)
	return c, "nats://me:" + password + "@" + c.greeting
}

const anyPort = "127.0.0.1:-1"

func jetStream(dir string) string {
	return fmt.Sprintf("jetstream {store_dir: %q, sync_interval: always}", dir)
}

func TestAnOutsideServerHoldsTheLogAcrossItsRestart(t *testing.T) {
	state, dir, ctx := t.TempDir(), t.TempDir(), t.Context()
	t.Setenv("XDG_STATE_HOME", state)
	server, url := startNATS(t, anyPort, jetStream(dir))
	if err := openErr(t, store.Options{URL: url}); !badinput.Is(err) {
		t.Fatalf("without Create: got %v, want bad input", err)
	}
	if made := testenv.Must(os.ReadDir(state)); len(made) > 0 {
		t.Fatalf("without Create, the state folder got %v", made)
	}
	s := testenv.Must(store.Open(ctx, store.Options{URL: url, Create: true}))
	defer s.Close()
	if !strings.HasPrefix(s.StateDir(), state) {
		t.Errorf("the state folder is %s", s.StateDir())
	}
	head := testenv.Must(extend(ctx, s.Log(), "s", nil, 3))

	server.kill()
	server, _ = startNATS(t, server.greeting, jetStream(dir))
	testenv.Must(extend(ctx, s.Log(), "s", head, 1))
	second := testenv.Must(store.Open(ctx, store.Options{URL: url}))
	defer second.Close()
	if n := testenv.Must(count(t, second.Log().Reader(eventlog.Filter{}))); n != 4 || second.StateDir() != s.StateDir() {
		t.Errorf("a second client has %d events and the state folder %s", n, second.StateDir())
	}

	server.kill()
	flip(eventBlock, 0.5)(dir)
	startNATS(t, server.greeting, jetStream(dir))
	_, err := extend(ctx, s.Log(), "t", nil, 1)
	wantDamage(t, "appending after a restart from damaged files", err)
}

func TestDamageOnAnOutsideServerIsReportedAndNotReadAsFewerEvents(t *testing.T) {
	state := t.TempDir()
	t.Setenv("XDG_STATE_HOME", state)
	for ending, end := range endings {
		original := t.TempDir()
		server, url := startNATS(t, anyPort, jetStream(original))
		s := testenv.Must(store.Open(t.Context(), store.Options{URL: url, Create: true}))
		fill(t.Context(), s.Log(), "s")
		testenv.Check(t, s.Close())
		end(server, t)

		for name, spoil := range blockFaults {
			t.Run(ending+", then "+name, func(t *testing.T) {
				t.Parallel()
				dir := copyOf(t, original)
				spoil(dir)
				_, url := startNATS(t, anyPort, jetStream(dir))
				for range 2 {
					// A server that was shut down cleanly looks at a block only when it is read.
					s, err := store.Open(t.Context(), store.Options{URL: url, Create: true})
					if err == nil {
						_, err = count(t, s.Log().Reader(eventlog.Filter{Session: "s"}))
						testenv.Check(t, s.Close())
					}
					wantDamage(t, name, err)
				}
			})
		}
	}
}

func TestALogThatWasRolledBackAndGrewAgainIsDamage(t *testing.T) {
	dir, ours, theirs := t.TempDir(), t.TempDir(), t.TempDir()
	visit := func(dir, state, session string, n int) error {
		t.Setenv("XDG_STATE_HOME", state)
		server, url := startNATS(t, anyPort, jetStream(dir))
		defer server.kill()
		s, err := store.Open(t.Context(), store.Options{URL: url, Create: true})
		if err != nil {
			return err
		}
		testenv.Must(extend(t.Context(), s.Log(), session, nil, n))
		return s.Close()
	}
	testenv.Check(t, visit(dir, ours, "a", 1))
	backup := copyOf(t, dir)
	testenv.Check(t, visit(dir, ours, "b", 1))
	testenv.Check(t, visit(backup, theirs, "c", 5))
	wantDamage(t, "opening", visit(backup, ours, "d", 1))
}

func TestErrorsNeverShowAURLsCredentials(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	server, url := startNATS(t, anyPort, "")
	check := func(url, want string) {
		t.Helper()
		err := openErr(t, store.Options{URL: url, Create: true})
		text := fmt.Sprintf("%+v", err)
		if !strings.Contains(text, want) {
			t.Errorf("%s: got %v, want %q", url, err, want)
		}
		if strings.Contains(text, password) {
			t.Errorf("%s: the error shows the password: %s", url, text)
		}
		if errors.FlattenHints(err) == "" {
			t.Errorf("%s: %v has no hint", url, err)
		}
	}
	check(url, "has no JetStream")
	check("nats://"+password+"@"+server.greeting, "connecting to nats://"+server.greeting)
	for _, odd := range []string{password + "%zz", password + "/x", "1/" + password, "1?" + password, "1#" + password, "1," + password, password + " x"} {
		check("nats://me:"+odd+"@"+server.greeting, "not a valid URL")
	}
	check("http://me:"+password+"@"+server.greeting, "not a valid URL")
	server.kill()
	check(url, "connecting to nats://"+server.greeting)
}

func TestAServerWithNoAuthenticationWorksWithOneWarning(t *testing.T) {
	path := filepath.Join(t.TempDir(), "nats.conf")
	testenv.Check(t, os.WriteFile(path, fmt.Appendf(nil, "listen: %q\n%s\n", anyPort, jetStream(t.TempDir())), 0o600))
	var warnings strings.Builder
	options := store.Options{URL: startChild(t, "nats", path).greeting, Create: true, StateHome: t.TempDir(), Logger: slog.New(slog.NewTextHandler(&warnings, nil))}
	s := testenv.Must(store.Open(t.Context(), options))
	defer s.Close()
	testenv.Must(extend(t.Context(), s.Log(), "s", nil, 3))
	if text := warnings.String(); strings.Count(text, "\n") != 1 || !strings.Contains(text, "no authentication") {
		t.Errorf("the warnings are %q", text)
	}

	// Credentials never fall back to a server that cannot prove who it is.
	dir := t.TempDir()
	testenv.Must(credentials.Generate(dir, []string{"127.0.0.1"}, nil))
	options.Credentials = filepath.Join(dir, credentials.Gate.File())
	if err := openErr(t, options); !badinput.Is(err) {
		t.Errorf("with credentials: got %v", err)
	}
}
