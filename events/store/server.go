package store

import (
	"fmt"
	"net"
	"strings"
	"sync/atomic"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats-server/v2/server"
)

const (
	loopback   = "127.0.0.1"
	maxPayload = 8 << 20
)

// startServer runs NATS on the folder, and returns it with its port.
func startServer(dir, token string, log *serverLog) (*server.Server, int, error) {
	s, err := server.NewServer(&server.Options{
		ServerName: "gainsay", Host: loopback, Port: server.RANDOM_PORT, Authorization: token,
		JetStream: true, StoreDir: dir, SyncAlways: true, MaxPayload: maxPayload,
		// The default is a share of the space that is free at startup, and would not grow if more were freed.
		JetStreamMaxStore: 1 << 60,
		NoSigs:            true, DisableJetStreamBanner: true,
		// A machine that is being benchmarked may be slow to schedule a client.
		AuthTimeout: 10,
	})
	if err != nil {
		return nil, 0, errors.Wrap(err, "configuring its server")
	}
	s.SetLogger(log, false, false)
	s.Start() // returns once the streams are recovered and the port is open
	addr, listening := s.Addr().(*net.TCPAddr)
	if fatal := log.fatal.Swap(nil); fatal != nil || !listening {
		s.Shutdown()
		if fatal == nil {
			return nil, 0, errors.New("starting its server: it does not listen")
		}
		return nil, 0, errors.Newf("starting its server: %s", *fatal)
	}
	return s, addr.Port, nil
}

// serverLog captures the failures that the server reports only to its logger. Unlike
// the default logger, it does not exit on a fatal one.
type serverLog struct{ fatal, writeFailure atomic.Pointer[string] }

func (l *serverLog) Fatalf(format string, args ...any) {
	l.fatal.CompareAndSwap(nil, new(fmt.Sprintf(format, args...)))
}

// Errorf looks for a failed write, after which the server leaves appends unanswered until it restarts.
func (l *serverLog) Errorf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if lower := strings.ToLower(text); strings.Contains(lower, "critical write error") || strings.Contains(lower, "jetstream out of") {
		l.writeFailure.CompareAndSwap(nil, &text)
	}
}

func (*serverLog) Warnf(string, ...any)   {}
func (*serverLog) Noticef(string, ...any) {}
func (*serverLog) Debugf(string, ...any)  {}
func (*serverLog) Tracef(string, ...any)  {}
