package eventlog

import (
	"context"
	"slices"
	"strconv"

	"github.com/cockroachdb/errors"
	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"gainsay/events/mark"
	"gainsay/internal/base/badinput"
)

const (
	// format is the version of the streams' layout. A reader refuses a later one.
	format      = 1
	formatKey   = "gainsay.format"
	identityKey = "gainsay.identity"

	eventPrefix  = "gainsay."
	noticePrefix = "gainsay-stored."
)

func streamConfig(s mark.Stream) jetstream.StreamConfig {
	config := jetstream.StreamConfig{
		Name: string(s), Storage: jetstream.FileStorage, Discard: jetstream.DiscardNew,
		DenyDelete: true, DenyPurge: true, AllowDirect: true,
		Metadata: map[string]string{formatKey: strconv.Itoa(format)},
	}
	if s == mark.Blobs {
		config.Description = "Gainsay's blobs, named by SHA-256"
		config.Subjects = []string{chunkPrefix + ">", objectPrefix + ">"}
		return config
	}
	config.Description = "Gainsay's events"
	config.Subjects = []string{eventPrefix + ">"}
	config.AllowAtomicPublish = true
	config.RePublish = &jetstream.RePublish{Source: eventPrefix + ">", Destination: noticePrefix + ">", HeadersOnly: true}
	config.Metadata[identityKey] = uuid.NewString()
	return config
}

// findStreams learns the log's identity, making the streams if there are none yet.
func (l *Log) findStreams(ctx context.Context) error {
	stream, err := l.js.Stream(ctx, string(mark.Events))
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		if err = l.createStreams(ctx); err == nil {
			stream, err = l.js.Stream(ctx, string(mark.Events))
		}
	}
	if errors.IsAny(err, jetstream.ErrJetStreamNotEnabled, jetstream.ErrJetStreamNotEnabledForAccount) ||
		errors.Is(err, nats.ErrNoResponders) && !l.hasJetStream() {
		return badinput.Errorf("Start nats-server with --jetstream, and enable JetStream for this account.",
			"the NATS server has no JetStream")
	}
	if err != nil {
		return errors.Wrap(err, "opening the log")
	}
	config := stream.CachedInfo().Config
	if err := checkConfig(mark.Events, config); err != nil {
		return err
	}
	l.identity = config.Metadata[identityKey]
	return nil
}

func (l *Log) hasJetStream() bool {
	enabled, _ := l.nc.ConnectedServerJetStream()
	return enabled || !l.nc.IsConnected()
}

func (l *Log) createStreams(ctx context.Context) error {
	if err := l.checkNeverUsed(); err != nil {
		return err
	}
	// Blobs are stored only once both streams exist, so any blob means that the event stream has been lost.
	if blobs, err := l.js.Stream(ctx, string(mark.Blobs)); err == nil && blobs.CachedInfo().State.LastSeq > 0 {
		_, err := l.info(ctx, mark.Events, "") // it succeeds if another process has just made both
		return err
	}
	if !l.config.Create {
		return badinput.Mark(errors.WithStack(ErrNoLog), "Check the address. An operator makes the log with `gainsay create-log`, or by starting a session.")
	}
	const hint = "Gainsay needs NATS 2.12 or later, three servers if they are clustered, and no other stream on its subjects."
	// With credentials, only the operator may create streams. Without them, the first bulletin creates its own.
	if l.config.Identity != nil {
		if err := l.createBulletins(ctx); err != nil {
			return errors.WithHint(err, hint)
		}
	}
	// The event stream is created last, so that a client that finds it finds the others too.
	for _, s := range []mark.Stream{mark.Blobs, mark.Events} {
		if err := l.createStream(ctx, streamConfig(s)); err != nil {
			return errors.WithHint(err, hint)
		}
	}
	return nil
}

// createStream makes a stream, on three servers if they are clustered, unless another process just has.
func (l *Log) createStream(ctx context.Context, config jetstream.StreamConfig) error {
	config.Replicas = 1
	if l.nc.ConnectedClusterName() != "" {
		config.Replicas = 3
	}
	if _, err := l.js.CreateStream(ctx, config); !errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return errors.Wrapf(err, "creating the stream %s", config.Name)
	}
	return nil
}

// checkConfig refuses a stream that could drop, change or delay what it has acknowledged.
func checkConfig(s mark.Stream, c jetstream.StreamConfig) error {
	version, err := strconv.Atoi(c.Metadata[formatKey])
	if err != nil || s == mark.Events && uuid.Validate(c.Metadata[identityKey]) != nil {
		return badinput.Errorf("Give Gainsay a NATS account of its own.", "the stream %s was not made by Gainsay", s)
	}
	if version > format {
		return badinput.Errorf("Upgrade gainsay to read this store.", "the store has format %d, and this version of gainsay knows only %d", version, format)
	}
	want := streamConfig(s)
	for _, rule := range []struct {
		holds bool
		needs string
	}{
		{slices.Equal(c.Subjects, want.Subjects) && c.SubjectTransform == nil, "its original subjects"},
		{c.Storage == jetstream.FileStorage, "file storage"},
		{c.PersistMode == jetstream.DefaultPersistMode, "the default persist_mode"},
		{c.Retention == jetstream.LimitsPolicy, "limits retention"},
		{c.MaxAge == 0 && !c.AllowMsgTTL, "no max_age and no allow_msg_ttl"},
		{c.MaxMsgsPerSubject <= 0, "no max_msgs_per_subject"},
		{c.Discard == jetstream.DiscardNew || c.MaxMsgs <= 0 && c.MaxBytes <= 0, "discard: new, if it has a size limit"},
		{c.DenyDelete && c.DenyPurge && !c.AllowRollup, "deny_delete and deny_purge"},
		{c.AllowDirect, "allow_direct"},
		{c.AllowAtomicPublish || !want.AllowAtomicPublish, "allow_atomic, from NATS 2.12 or later"},
		{want.RePublish == nil || c.RePublish != nil && *c.RePublish == *want.RePublish, "its original republish setting"},
	} {
		if !rule.holds {
			return badinput.Errorf("Put that right with `nats stream edit`. docs/events.md lists the settings.",
				"the stream %s cannot be relied on: it needs %s", s, rule.needs)
		}
	}
	return nil
}

// info returns a stream's state, with the number of messages on each subject that matches filter. A gap is damage.
func (l *Log) info(ctx context.Context, s mark.Stream, filter string) (*jetstream.StreamInfo, error) {
	stream, err := l.js.Stream(ctx, string(s))
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, l.remember("", damaged("the stream %s is missing or unreadable", s))
	}
	if err != nil {
		return nil, err
	}
	info := stream.CachedInfo()
	if filter != "" {
		if info, err = stream.Info(ctx, jetstream.WithSubjectFilter(filter)); err != nil {
			return nil, err
		}
	}
	if info.Config.Replicas > 1 && (info.Cluster == nil || info.Cluster.Leader == "") {
		return nil, errors.Wrapf(errTryAgain, "the stream %s has no leader", s) // a follower may lag
	}
	if state := info.State; state.Msgs != state.LastSeq {
		return nil, l.remember("", damaged("the stream %s has a gap: it holds %d of its %d messages", s, state.Msgs, state.LastSeq))
	}
	return info, nil
}
