package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/minio/highwayhash"

	"gainsay/events/eventlog"
	"gainsay/events/mark"
)

// A NATS server that finds a bad record truncates its block file there, which turns one
// flipped bit into megabytes of lost events. So the blocks are checked before a server
// is started on them. This is the only code that knows their layout:
//
//	length(4) sequence(8) time(8) subject length(2) subject [header length(4) header] body checksum(8)
const (
	recordHead   = 22
	recordSum    = 8
	hasHeaderBit = 1 << 31
	// The server marks the records that it writes to undo others with these bits of the sequence.
	tombstoneBits = 3 << 62
)

func damaged(format string, args ...any) error {
	return errors.WithHint(errors.NewWithDepthf(1, "%w: %s", eventlog.ErrDamaged, fmt.Sprintf(format, args...)),
		"Its files have been left as they are. Restore the folder from a backup, or go on in a new one with --store DIR. "+
			"docs/install.md says what can be saved.")
}

// checkBlocks makes sure that every acknowledged message is on disk and intact.
func (f folder) checkBlocks() error {
	marks, err := mark.Open(f.path(markFile))
	if errors.Is(err, os.ErrNotExist) {
		return damaged("%s is missing", f.path(markFile))
	}
	if err != nil {
		return err
	}
	defer marks.Close()
	for _, stream := range []mark.Stream{mark.Events, mark.Blobs} {
		at, err := marks.Get(stream)
		if errors.Is(err, mark.ErrCorrupt) {
			return damaged("%s has a wrong checksum", marks.Path())
		}
		if err != nil {
			return err
		}
		if err := checkStream(f.streamPath(stream, "msgs"), stream, at.Seq); err != nil {
			return err
		}
	}
	return nil
}

// checkStream stops at the last acknowledged message. A torn record beyond it is
// what a crash leaves, and the server is right to drop that.
func checkStream(dir string, stream mark.Stream, acknowledged uint64) error {
	blocks, err := listBlocks(dir)
	if err != nil {
		return err
	}
	var seen uint64
	var buf bytes.Buffer
	for _, block := range blocks {
		if seen >= acknowledged {
			break
		}
		path := filepath.Join(dir, strconv.Itoa(block)+".blk")
		if err := readInto(&buf, path); err != nil {
			return err
		}
		key := sha256.Sum256(fmt.Appendf(nil, "%s-%d", stream, block))
		digest, _ := highwayhash.New64(key[:]) // It fails only for a key of another size.
		for offset := 0; offset < buf.Len() && seen < acknowledged; {
			seq, length := parseRecord(buf.Bytes()[offset:], digest)
			switch {
			case length == 0:
				return damaged("message %d of %d is cut short or changed, at byte %d of %s", seen+1, acknowledged, offset, path)
			case seq&tombstoneBits != 0:
			case seq != seen+1:
				return damaged("message %d of %d is missing before byte %d of %s", seen+1, acknowledged, offset, path)
			default:
				seen = seq
			}
			offset += length
		}
	}
	if seen < acknowledged {
		return damaged("%d messages were acknowledged, but only %d are in %s", acknowledged, seen, dir)
	}
	return nil
}

func listBlocks(dir string) ([]int, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, errors.WithStack(err)
	}
	var blocks []int
	for _, entry := range entries {
		name, isBlock := strings.CutSuffix(entry.Name(), ".blk")
		if n, err := strconv.Atoi(name); isBlock && err == nil {
			blocks = append(blocks, n)
		}
	}
	slices.Sort(blocks)
	return blocks, nil
}

func readInto(buf *bytes.Buffer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return errors.WithStack(err)
	}
	defer file.Close()
	buf.Reset()
	if info, err := file.Stat(); err == nil {
		buf.Grow(int(info.Size()) + bytes.MinRead)
	}
	_, err = buf.ReadFrom(file)
	return errors.WithStack(err)
}

// parseRecord returns the sequence and length of the record that data starts with, or zeros if it is not intact.
func parseRecord(data []byte, digest hash.Hash) (seq uint64, length int) {
	if len(data) < recordHead {
		return 0, 0
	}
	word := binary.LittleEndian.Uint32(data)
	length = int(word &^ hasHeaderBit)
	subjectEnd := recordHead + int(binary.LittleEndian.Uint16(data[20:]))
	content, contentEnd := subjectEnd, length-recordSum
	if word&hasHeaderBit != 0 {
		content += 4
	}
	if length > len(data) || content > contentEnd {
		return 0, 0
	}
	// The checksum leaves out the header's length, but a header ends at its first blank line.
	if content > subjectEnd {
		const blankLine = "\r\n\r\n"
		want := bytes.Index(data[content:contentEnd], []byte(blankLine)) + len(blankLine)
		if int(binary.LittleEndian.Uint32(data[subjectEnd:])) != want {
			return 0, 0
		}
	}
	digest.Reset()
	digest.Write(data[4:20])
	digest.Write(data[recordHead:subjectEnd])
	digest.Write(data[content:contentEnd])
	if !bytes.Equal(digest.Sum(nil), data[contentEnd:length]) {
		return 0, 0
	}
	return binary.LittleEndian.Uint64(data[4:]), length
}
