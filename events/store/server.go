package store

import (
	"fmt"
	"net"
	"sync/atomic"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats-server/v2/server"
)

const (
	loopback   = "127.0.0.1"
	maxPayload = 8 << 20
)

// startServer runs NATS on the folder, and returns it with its port.
func startServer(dir, token string) (*server.Server, int, error) {
	s, err := server.NewServer(&server.Options{
		ServerName: "gainsay", Host: loopback, Port: server.RANDOM_PORT, Authorization: token,
		JetStream: true, StoreDir: dir, SyncAlways: true, MaxPayload: maxPayload,
		NoSigs: true, DisableJetStreamBanner: true,
		// A machine that is being benchmarked may be slow to schedule a client.
		AuthTimeout: 10,
	})
	if err != nil {
		return nil, 0, errors.Wrap(err, "configuring its server")
	}
	var log fatalLog
	s.SetLogger(&log, false, false)
	s.Start() // returns once the streams are recovered and the port is open
	addr, listening := s.Addr().(*net.TCPAddr)
	if fatal := log.first.Load(); fatal != nil || !listening {
		s.Shutdown()
		if fatal == nil {
			return nil, 0, errors.New("starting its server: it does not listen")
		}
		return nil, 0, errors.Newf("starting its server: %s", *fatal)
	}
	return s, addr.Port, nil
}

// fatalLog keeps the reason why the server gave up, and does not exit as the usual logger would.
type fatalLog struct{ first atomic.Pointer[string] }

func (l *fatalLog) Fatalf(format string, args ...any) {
	l.first.CompareAndSwap(nil, new(fmt.Sprintf(format, args...)))
}

func (*fatalLog) Errorf(string, ...any)  {}
func (*fatalLog) Warnf(string, ...any)   {}
func (*fatalLog) Noticef(string, ...any) {}
func (*fatalLog) Debugf(string, ...any)  {}
func (*fatalLog) Tracef(string, ...any)  {}
