package eventlog

import (
	"context"
	"crypto/sha256"
	"slices"
	"strconv"

	"github.com/cockroachdb/errors"
	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"gainsay/internal/badinput"
	"gainsay/internal/mark"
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
	// Blobs are stored only when both streams exist, so they too show that a log was here.
	if blobs, err := l.js.Stream(ctx, string(mark.Blobs)); err == nil && blobs.CachedInfo().State.LastSeq > 0 {
		_, err := l.info(ctx, mark.Events, "") // it succeeds if another process has just made both
		return err
	}
	if !l.config.Create {
		return badinput.Mark(errors.WithStack(ErrNoLog), "Check the address. An operator makes the log with `gainsay create-log`, or by starting a session.")
	}
	const hint = "Gainsay needs NATS 2.12 or later, three servers if they are clustered, and no other stream on its subjects."
	// Without roles, whoever first posts a bulletin makes their stream.
	if l.config.Identity != nil {
		if err := l.createFleet(ctx); err != nil {
			return errors.WithHint(err, hint)
		}
	}
	// The events come last, so that whoever finds them finds the rest too.
	for _, s := range []mark.Stream{mark.Blobs, mark.Events} {
		config := streamConfig(s)
		config.Replicas = 1
		if l.nc.ConnectedClusterName() != "" {
			config.Replicas = 3
		}
		if _, err := l.js.CreateStream(ctx, config); err != nil && !errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			return errors.WithHint(errors.Wrapf(err, "creating the stream %s", s), hint)
		}
	}
	return nil
}

// checkNeverUsed keeps a new, empty stream from taking the place of one that the server has lost.
func (l *Log) checkNeverUsed() error {
	marks, err := l.openMarks()
	if marks == nil {
		return err
	}
	defer marks.Close()
	for _, s := range []mark.Stream{mark.Events, mark.Blobs} {
		if at, err := getMark(marks, s); err != nil {
			return err
		} else if at.Seq > 0 {
			return damaged("the stream %s is missing or unreadable", mark.Events)
		}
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

// verifyOnce compares the streams with the marks, once for each connection: the
// server at the other end may have restarted from damaged files.
func (l *Log) verifyOnce(ctx context.Context, now *epoch) error {
	l.verifying.Lock()
	defer l.verifying.Unlock()
	if l.verified == now {
		return nil
	}
	for _, s := range []mark.Stream{mark.Events, mark.Blobs} {
		if err := l.verify(ctx, s); err != nil {
			return l.remember("", err)
		}
	}
	l.verified = now
	return nil
}

func (l *Log) verify(ctx context.Context, s mark.Stream) error {
	// The mark is read first, because other processes advance it.
	at, err := getMark(l.marks, s)
	if err != nil {
		return err
	}
	info, err := l.info(ctx, s, "")
	if err != nil {
		return err
	}
	if err := checkConfig(s, info.Config); err != nil {
		return err
	}
	if s == mark.Events && info.Config.Metadata[identityKey] != l.identity {
		return damaged("the stream %s has been replaced by another", s)
	}
	last := info.State.LastSeq
	if last < at.Seq {
		return l.short("the stream %s ends at message %d, but message %d was acknowledged", s, last, at.Seq)
	}
	if at.Seq > 0 {
		if found, err := l.position(ctx, s, at.Seq); err != nil {
			return err
		} else if found != at {
			return damaged("message %d of the stream %s is not the one that was acknowledged", at.Seq, s)
		}
	}
	if last == at.Seq {
		return nil
	}
	// Advancing here protects a machine that only reads.
	if at, err = l.position(ctx, s, last); err != nil {
		return err
	}
	return l.advance(s, at)
}

func (l *Log) position(ctx context.Context, s mark.Stream, seq uint64) (mark.Position, error) {
	m, err := l.get(ctx, s, query{Seq: seq})
	if err != nil {
		return mark.Position{}, err
	}
	if m == nil {
		return mark.Position{}, l.short("message %d of the stream %s cannot be read", seq, s)
	}
	return m.position(), nil
}

func (m *stored) position() mark.Position {
	return mark.Position{Seq: m.Seq, Sum: sha256.Sum256(m.Data)}
}

func getMark(marks *mark.File, s mark.Stream) (mark.Position, error) {
	at, err := marks.Get(s)
	if errors.Is(err, mark.ErrCorrupt) {
		return at, damaged("%s has a wrong checksum", marks.Path())
	}
	return at, err
}

func (l *Log) advance(s mark.Stream, at mark.Position) error {
	return errors.Wrap(l.marks.Advance(s, at), "saving the log's position")
}

// info describes a stream that has no gap, with the size of each subject that matches filter.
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
