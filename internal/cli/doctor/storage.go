package doctor

import (
	"context"
	"log/slog"
	"net"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events/eventlog"
	"gainsay/events/store"
)

// lowDiskBytes is about what a long session stores if its servers log a lot.
const lowDiskBytes = 500 << 20

func checkStorage(ctx context.Context, o store.Options) []Check {
	if o.URL != "" {
		return checkNATSServer(ctx, o)
	}
	return []Check{checkFolder(ctx, o), checkLoopback()}
}

func checkFolder(ctx context.Context, o store.Options) Check {
	check := Check{Area: "store", Name: "folder"}
	found, err := store.Inspect(ctx, o)
	if err != nil {
		return check.failed(Broken, err, "Name another folder with --store DIR.")
	}
	detail := found.Where + " will be made by the first session"
	if found.Exists {
		detail = found.Where + " holds " + formatBytes(found.Bytes) + ", and its checksums hold"
	}
	if found.FreeBytes == nil {
		return check.ok(detail)
	}
	if detail += "; " + formatBytes(*found.FreeBytes) + " free"; *found.FreeBytes < lowDiskBytes {
		return check.problem(Warning, detail, "Make room, or name a folder on another disk with --store DIR. A session stops when the disk is full.")
	}
	return check.ok(detail)
}

// checkLoopback checks what the embedded NATS server needs, which is that 127.0.0.1 accepts connections.
func checkLoopback() Check {
	check := Check{Area: "bus", Name: "embedded"}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		defer listener.Close()
		var conn net.Conn
		if conn, err = net.DialTimeout("tcp", listener.Addr().String(), probeTimeout); err == nil {
			defer conn.Close()
			return check.ok("NATS runs inside gainsay, and loopback works")
		}
	}
	return check.failed(Broken, err, "Bring the loopback interface up (`ip link set lo up`), and let the firewall pass 127.0.0.1.")
}

func checkNATSServer(ctx context.Context, o store.Options) []Check {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	warned := &warnings{Handler: slog.DiscardHandler}
	o.Logger = slog.New(warned)
	found, err := store.Inspect(ctx, o)

	log, bus := Check{Area: "store", Name: "streams"}, Check{Area: "bus", Name: "nats"}
	switch {
	case err != nil && !errors.Is(err, eventlog.ErrDamaged):
		const remedy = "Check that the server runs JetStream, and that two of a cluster's three nodes are up."
		return []Check{log.problem(Warning, "not checked", "Put the bus right first."), bus.failed(Broken, err, remedy)}
	case err != nil:
		log = log.failed(Broken, err, "Restore a backup.")
	case found.Exists:
		log = log.ok("they have safe settings, no gap, and all that this machine has seen")
	default:
		log = log.problem(Absent, "the server holds no log yet", "An operator makes it with `gainsay create-log`.")
	}
	if len(warned.messages) > 0 {
		return []Check{log, bus.problem(Warning, found.Where+": "+strings.Join(warned.messages, "; "), "docs/fleet.md sets up a server with roles.")}
	}
	return []Check{log, bus.ok(found.Where + " accepts the credentials")}
}

// warnings is a log handler that collects the warnings of a store as it opens.
type warnings struct {
	slog.Handler
	messages []string
}

func (*warnings) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

func (w *warnings) Handle(_ context.Context, r slog.Record) error {
	w.messages = append(w.messages, r.Message)
	return nil
}
