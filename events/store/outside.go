package store

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go"

	"gainsay/events/eventlog"
	"gainsay/internal/badinput"
	"gainsay/internal/mark"
)

func (s *Store) openOutside(ctx context.Context, o Options) error {
	name, err := withoutCredentials(o.URL)
	if err != nil {
		return err
	}
	s.conn, err = nats.Connect(o.URL, connectOptions(nats.ReconnectWait(100*time.Millisecond), nats.Timeout(5*time.Second))...)
	if errors.Is(err, nats.ErrAuthorization) {
		return badinput.Mark(errors.Wrapf(err, "connecting to %s", name), "Give credentials as nats://USER:PASSWORD@HOST or nats://TOKEN@HOST.")
	}
	if err != nil {
		return errors.WithHint(errors.Wrapf(err, "connecting to %s", name), "Check the address, and that nats-server is running there.")
	}
	s.log, err = eventlog.Open(ctx, s.conn, eventlog.Config{Create: o.Create, MarkFile: s.outsideMarkFile})
	return errors.Wrapf(err, "opening the store at %s", name)
}

// outsideMarkFile keys the mark by the log's identity, because one log may have many addresses.
func (s *Store) outsideMarkFile(identity string) (string, error) {
	if identity == "" {
		return "", nil
	}
	const hint = "Set XDG_STATE_HOME to a folder that you can write to."
	base := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(base) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", badinput.Mark(errors.Wrap(err, "finding your state folder"), hint)
		}
		base = filepath.Join(home, ".local", "state")
	}
	dir := folder(filepath.Join(base, "gainsay", identity))
	s.stateDir = dir.path(stateDir)
	if err := os.MkdirAll(s.stateDir, 0o700); err != nil {
		return "", badinput.Mark(errors.Wrap(err, "making your state folder"), hint)
	}
	return dir.path(markFile), mark.Create(dir.path(markFile))
}

// withoutCredentials returns the servers' addresses in a form that may be shown.
// It quotes no part of a bad URL, where a password could be anywhere.
func withoutCredentials(urls string) (string, error) {
	var names []string
	parts := strings.Split(urls, ",")
	for _, part := range parts {
		part = strings.TrimSpace(part)
		if !strings.Contains(part, "://") {
			// Beside credentials, this may be a piece of a password that has a comma.
			if len(parts) > 1 && strings.Contains(urls, "@") {
				return "", errBadURL()
			}
			part = "nats://" + part
		}
		u, err := url.Parse(part)
		if err != nil || u.Hostname() == "" || strings.Contains(u.Path, "@") || strings.ContainsAny(part, "?#") ||
			!slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) {
			return "", errBadURL()
		}
		names = append(names, u.Scheme+"://"+u.Host)
	}
	return strings.Join(names, ","), nil
}

func errBadURL() error {
	return badinput.Errorf("Write it as nats://HOST:PORT or tls://USER:PASSWORD@HOST:PORT, with punctuation in a password percent-encoded.",
		"the NATS address is not a valid URL")
}
