package store

import (
	"cmp"
	"context"
	"crypto/tls"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go"

	"gainsay/events/credentials"
	"gainsay/events/eventlog"
	"gainsay/events/mark"
	"gainsay/internal/base/badinput"
)

// waitPause is how long a waiting service leaves between tries to open the log.
const waitPause = 500 * time.Millisecond

func (s *Store) openOutside(ctx context.Context, o Options) error {
	name, err := withoutCredentials(o.URL)
	if err != nil {
		return err
	}
	logger := cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	config := eventlog.Config{Create: o.Create, Wait: o.Wait, Logger: logger}
	config.MarkFile = func(identity string) (string, error) { return s.outsideMarkFile(o.StateHome, identity) }
	// With these pings, a server that the network has cut off is noticed in under ten seconds.
	options := connectOptions(nats.ReconnectWait(100*time.Millisecond), nats.ReconnectJitter(100*time.Millisecond, 500*time.Millisecond),
		nats.Timeout(5*time.Second), nats.PingInterval(3*time.Second), nats.MaxPingsOutstanding(2))
	if o.Wait {
		options = append(options, nats.IgnoreAuthErrorAbort(), nats.NoCallbacksAfterClientClose(),
			nats.DisconnectErrHandler(func(*nats.Conn, error) { logger.Warn("lost the connection to NATS") }),
			nats.ReconnectHandler(func(nc *nats.Conn) { logger.Info("reconnected to NATS", "server", nc.ConnectedServerName()) }))
	}
	if o.Credentials != "" {
		creds, err := credentials.Load(o.Credentials)
		if err != nil {
			return err
		}
		options = append(options, creds.ConnectOptions()...)
		config.Identity, config.API, config.Create = creds, creds.Role.API(), o.Create && creds.Role == credentials.Operator
	}

	err = retryWhile(ctx, o.Wait, logger, func(err error) bool { return !badinput.Is(err) }, func() (err error) {
		s.conn, err = nats.Connect(o.URL, options...)
		return explainConnect(errors.Wrapf(err, "connecting to %s", name))
	})
	if err != nil {
		return err
	}
	switch {
	case !s.conn.AuthRequired():
		logger.Warn("the NATS server has no authentication: whoever can reach it can forge results and run commands on its launchers", "server", name)
	case o.Credentials == "":
		logger.Warn("without credentials from `gainsay credentials`, events are neither signed nor checked", "server", name)
	}
	err = retryWhile(ctx, o.Wait, logger, func(err error) bool { return errors.Is(err, eventlog.ErrNoLog) }, func() (err error) {
		s.log, err = eventlog.Open(ctx, s.conn, config)
		return err
	})
	return errors.Wrapf(err, "opening the store at %s", name)
}

// retryWhile runs try once or, if wait is set, for as long as its error is temporary. It logs each new error.
func retryWhile(ctx context.Context, wait bool, logger *slog.Logger, temporary func(error) bool, try func() error) error {
	for said := ""; ; {
		err := try()
		if err == nil || !wait || !temporary(err) {
			return err
		}
		if err.Error() != said {
			said = err.Error()
			logger.Warn("waiting for NATS", "reason", said, "hint", errors.FlattenHints(err))
		}
		select {
		case <-time.After(waitPause):
		case <-ctx.Done():
			return errors.CombineErrors(ctx.Err(), err)
		}
	}
}

// explainConnect marks the failures that retrying cannot fix as bad input, and adds a hint.
func explainConnect(err error) error {
	var certificate *tls.CertificateVerificationError
	switch {
	case errors.Is(err, nats.ErrAuthorization):
		return badinput.Mark(err, "Give --creds a file that was made with this server's accounts. A password goes in the address: nats://USER:PASSWORD@HOST.")
	case errors.As(err, &certificate):
		return badinput.Mark(err, "Give --creds a file that was made with this server's certificate, and use a name that was given to `gainsay credentials --host`.")
	case errors.IsAny(err, nats.ErrSecureConnWanted, nats.ErrNkeysNotSupported):
		return badinput.Mark(err, "This server was not set up with `gainsay credentials`. Leave out --creds and GAINSAY_CREDS, or see docs/fleet.md.")
	}
	return errors.WithHint(err, "Check the address, and that nats-server is running there.")
}

// outsideMarkFile keys the mark by the log's identity, because one log may have many addresses.
func (s *Store) outsideMarkFile(home, identity string) (string, error) {
	if identity == "" {
		return "", nil
	}
	const hint = "Set XDG_STATE_HOME to a folder that you can write to."
	base := cmp.Or(home, os.Getenv("XDG_STATE_HOME"))
	if !filepath.IsAbs(base) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", badinput.Mark(errors.Wrap(err, "finding your state folder"), hint)
		}
		base = filepath.Join(home, ".local", "state")
	}
	dir := folder(filepath.Join(base, "gainsay", identity))
	if s.scratch != "" {
		marks, err := os.ReadFile(dir.path(markFile))
		dir = folder(s.scratch)
		if err == nil {
			return dir.path(markFile), dir.write(markFile, marks, false)
		}
	}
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
			// If the URL has credentials, this part may be the rest of a password that contains a comma.
			if len(parts) > 1 && strings.Contains(urls, "@") {
				return "", errBadURL
			}
			part = "nats://" + part
		}
		u, err := url.Parse(part)
		if err != nil || u.Hostname() == "" || strings.Contains(u.Path, "@") || strings.ContainsAny(part, "?#") ||
			!slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) {
			return "", errBadURL
		}
		names = append(names, u.Scheme+"://"+u.Host)
	}
	return strings.Join(names, ","), nil
}

var errBadURL = badinput.Errorf("Write it as nats://HOST:PORT or tls://USER:PASSWORD@HOST:PORT, with punctuation in a password percent-encoded.",
	"the NATS address is not a valid URL")
