package eventlog

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

var (
	// ErrConflict means that someone else appended to the chain first. Read it again and decide again.
	ErrConflict = errors.New("another writer appended to the chain first")
	// ErrDamaged means that stored data has been lost or changed. Retrying does not help.
	ErrDamaged = errors.New("the store is damaged")
	// ErrForged means that an event lacks its writer's signature, or was copied to the wrong position.
	// It also matches [ErrDamaged], but affects only that session.
	ErrForged = errors.New("an event is forged")
	// ErrFull means that the store has no room for a write. All that was acknowledged is kept, and can be read.
	ErrFull = errors.New("the store's disk is full")
	// ErrNoLog means that the server has no log yet, and that this client may not make it.
	ErrNoLog = errors.New("the NATS server holds no Gainsay log")
	// ErrStop is what a callback returns to [Reader.Read] when it has seen enough. Read then returns nil.
	ErrStop = errors.New("stop reading")
)

var (
	errClosed   = errors.New("the log is closed")
	errTryAgain = errors.New("the server's reply was incomplete")
)

func damaged(format string, args ...any) error {
	return errors.WithHint(errors.NewWithDepthf(1, "%w: %s", ErrDamaged, fmt.Sprintf(format, args...)),
		"For a folder, `gainsay recover --to DIR` copies the sound sessions to a new store. Restore a NATS server from a backup, as docs/install.md says.")
}

func forged(m *stored, cause error) error {
	err := errors.Newf("%w: message %d, on %s: %s", ErrForged, m.Seq, m.Subject, cause.Error())
	return errors.WithHint(errors.Mark(err, ErrDamaged),
		"Other sessions are unharmed. If the session is older than your credentials, they lack its keys: see docs/security.md.")
}

// JetStream's error codes that the client library has no name for.
const (
	codeAccountLimit   jetstream.ErrorCode = 10002
	codeServerLimit    jetstream.ErrorCode = 10023
	codeStoreFailed    jetstream.ErrorCode = 10077
	codeUnavailable    jetstream.ErrorCode = 10008
	codeStreamOffline  jetstream.ErrorCode = 10118
	codeWrongSequence  jetstream.ErrorCode = 10164 // 10071, while the other write is still being replicated
	codeBatchAbandoned jetstream.ErrorCode = 10176
	codeTooManyBatches jetstream.ErrorCode = 10210
)

func hasCode(err error, codes ...jetstream.ErrorCode) bool {
	var api *jetstream.APIError
	return errors.As(err, &api) && slices.Contains(codes, api.ErrorCode)
}

// explainLimit turns a server's storage limit error into [ErrFull].
func explainLimit(err error) error {
	if hasCode(err, codeAccountLimit, codeServerLimit) || hasCode(err, codeStoreFailed) && strings.Contains(err.Error(), "maximum") {
		return errors.WithHint(errors.Newf("%w: NATS has reached its storage limit: %s", ErrFull, err.Error()),
			"Make room on the server's disk, or raise max_file_store or the account's or stream's limit, and restart the server.")
	}
	return err
}

func transient(err error) bool {
	var network *net.OpError
	return errors.IsAny(err, errTryAgain, context.Canceled, context.DeadlineExceeded,
		nats.ErrTimeout, nats.ErrNoResponders, nats.ErrReconnectBufExceeded, nats.ErrConnectionReconnecting,
		nats.ErrDisconnected, nats.ErrSlowConsumer, jetstream.ErrNoStreamResponse) ||
		hasCode(err, codeUnavailable, codeStreamOffline, codeBatchAbandoned, codeTooManyBatches) ||
		errors.As(err, &network)
}

func isStale(err error) bool {
	return hasCode(err, jetstream.JSErrCodeStreamWrongLastSequence, codeWrongSequence)
}
