package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/minio/highwayhash"

	"gainsay/events/mark"
)

// This file is the only code that knows the layout of a NATS server's files. A block file is a series of records:
//
//	length(4) sequence(8) time(8) subject length(2) subject [header length(4) header] body checksum(8)
const (
	recordHead   = 22
	recordSum    = 8
	hasHeaderBit = 1 << 31
	// The server marks the records that it writes to undo others with these bits of the sequence.
	tombstoneBits = 3 << 62
)

// subjectStarts says how every subject of a stream begins, which is how the next record is found after a bad one.
var subjectStarts = map[mark.Stream]string{mark.Events: "gainsay.", mark.Blobs: "$O.GAINSAY."}

// record is a message in a block file, or with a zero seq a stretch of bytes that are none.
type record struct {
	path   string
	offset int
	seq    uint64
	// subject and body are valid until the next record is read. The body starts at byte bodyAt of the file.
	subject, body []byte
	bodyAt        int
}

// records yields all that a stream's block files hold, in order. A file that cannot be read to its end seems cut short.
func (f folder) records(stream mark.Stream) iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		dir := f.streamPath(stream, "msgs")
		blocks, err := listBlocks(dir)
		if err != nil {
			yield(record{}, err)
			return
		}
		var buf bytes.Buffer
		for _, block := range blocks {
			path := filepath.Join(dir, strconv.Itoa(block)+".blk")
			if err := readInto(&buf, path); err != nil {
				yield(record{}, err)
				return
			}
			digest := newDigest(fmt.Sprintf("%s-%d", stream, block))
			for data, offset := buf.Bytes(), 0; offset < len(data); {
				r, length := parseRecord(data[offset:], digest)
				if length == 0 {
					length = nextRecord(data[offset:], subjectStarts[stream], digest)
					r.body = data[offset : offset+length]
				}
				r.path, r.offset, r.bodyAt = path, offset, offset+r.bodyAt
				if r.seq&tombstoneBits == 0 && !yield(r, nil) {
					return
				}
				offset += length
			}
		}
	}
}

func newDigest(name string) hash.Hash {
	key := sha256.Sum256([]byte(name))
	digest, _ := highwayhash.New64(key[:]) // It fails only for a key of another size.
	return digest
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
	_, _ = buf.ReadFrom(file) // What a bad sector hides is found to be missing.
	return nil
}

// parseRecord returns the record that data starts with and its length, which is zero if it is not intact.
func parseRecord(data []byte, digest hash.Hash) (r record, length int) {
	if len(data) < recordHead {
		return record{}, 0
	}
	word := binary.LittleEndian.Uint32(data)
	length = int(word &^ hasHeaderBit)
	subjectEnd := recordHead + int(binary.LittleEndian.Uint16(data[20:]))
	content, contentEnd := subjectEnd, length-recordSum
	if word&hasHeaderBit != 0 {
		content += 4
	}
	if length > len(data) || content > contentEnd {
		return record{}, 0
	}
	// The checksum leaves out the header's length, but a header ends at its first blank line.
	body := content
	if content > subjectEnd {
		const blankLine = "\r\n\r\n"
		body += bytes.Index(data[content:contentEnd], []byte(blankLine)) + len(blankLine)
		if int(binary.LittleEndian.Uint32(data[subjectEnd:])) != body-content || body > contentEnd {
			return record{}, 0
		}
	}
	digest.Reset()
	digest.Write(data[4:20])
	digest.Write(data[recordHead:subjectEnd])
	digest.Write(data[content:contentEnd])
	if !bytes.Equal(digest.Sum(nil), data[contentEnd:length]) {
		return record{}, 0
	}
	return record{seq: binary.LittleEndian.Uint64(data[4:]), subject: data[recordHead:subjectEnd], body: data[body:contentEnd], bodyAt: body}, length
}

// nextRecord returns where the first intact record after the start of data begins, or else data's length.
func nextRecord(data []byte, subjectStart string, digest hash.Hash) int {
	for at := 1; at+recordHead < len(data); at++ {
		skip := bytes.Index(data[at+recordHead:], []byte(subjectStart))
		if skip < 0 {
			break
		}
		at += skip
		if _, length := parseRecord(data[at:], digest); length > 0 {
			return at
		}
	}
	return len(data)
}

// hasSettings reports whether the file with a stream's settings is there and matches its checksum.
func (f folder) hasSettings(stream mark.Stream) bool {
	settings, err := os.ReadFile(f.streamPath(stream, "meta.inf"))
	sum, _ := os.ReadFile(f.streamPath(stream, "meta.sum"))
	digest := newDigest(string(stream))
	digest.Write(settings)
	return err == nil && hex.EncodeToString(digest.Sum(nil)) == string(sum)
}

// index is what the server noted about the event stream when it last stopped, or up to two minutes before it died.
type index struct {
	last uint64
	// lengths counts each subject's messages, up to the one numbered last.
	lengths map[string]uint64
}

// readIndex returns the zero index if the file is missing, damaged or of another version. After two bytes that give the version, it has these varints:
//
//	messages bytes first-sequence first-time last-sequence last-time subjects {length subject messages first-block last-block}
func (f folder) readIndex() index {
	const version = "\x0b\x04"
	data, _ := os.ReadFile(filepath.Join(f.streamPath(mark.Events, "msgs"), "index.db"))
	if len(data) < len(version)+recordSum || !bytes.HasPrefix(data, []byte(version)) {
		return index{}
	}
	end, digest := len(data)-recordSum, newDigest(string(mark.Events))
	if digest.Write(data[:end]); !bytes.Equal(digest.Sum(nil), data[end:]) {
		return index{}
	}
	rest := bytes.NewBuffer(data[len(version):end])
	number := func() uint64 {
		n, _ := binary.ReadUvarint(rest) // The checksum holds, so the file is as the server wrote it.
		return n
	}
	var head [7]uint64
	for i := range head {
		head[i] = number()
	}
	found := index{last: head[4], lengths: map[string]uint64{}}
	for n := head[6]; n > 0 && rest.Len() > 0; n-- {
		subject := string(rest.Next(int(min(number(), uint64(end)))))
		found.lengths[subject], _, _ = number(), number(), number()
	}
	return found
}
