package bundle

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/badinput"
	"gainsay/internal/base/limit"
)

const (
	blockBytes = 512
	againHint  = "Get the file again, or make it again with 'gainsay export --format bundle'."
)

// format is the version of the layout. Version 1 does not record its number. Every later version starts with an entry
// named formatName that holds it.
const (
	format     = 1
	formatName = "format"
)

var blobName = regexp.MustCompile(`^` + blobFolder + `/[0-9a-f]{64}$`)

// Bundle is an open bundle, whose layout has been checked and whose content has not.
type Bundle struct {
	file    *os.File
	entries map[string]extent
}

type extent struct{ offset, size int64 }

// Is reports whether the file starts like a tar file, gzipped or not.
func Is(name string) bool {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(name)
	if err != nil {
		return false
	}
	defer f.Close()
	var r io.Reader = io.NewSectionReader(f, 0, blockBytes)
	if unzipped, err := gzip.NewReader(f); err == nil {
		r = unzipped
	}
	const magicAt, magic = 257, "ustar"
	head := make([]byte, magicAt+len(magic))
	_, _ = io.ReadFull(r, head) // a short file leaves zeros
	return string(head[magicAt:]) == magic || strings.HasPrefix(string(head), checkpointName+"\x00")
}

// Open opens a bundle. One that is cut off, too large or holds anything else is bad input.
func Open(name string) (*Bundle, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, badinput.Mark(err, "")
	}
	b := &Bundle{file: f, entries: map[string]extent{}}
	if !Is(name) {
		err = badinput.Errorf("'gainsay export --format bundle' makes one.", "it is not a bundle, which is a tar file")
	} else if err = b.unzip(); err == nil {
		err = b.index()
	}
	if err != nil {
		return nil, errors.CombineErrors(errors.Wrapf(err, "%s", name), b.Close())
	}
	return b, nil
}

// Close releases the file.
func (b *Bundle) Close() error { return b.file.Close() }

// unzip replaces a gzipped file with a plain temporary copy. It checks the entries as it copies, so that an oversized
// one is refused before it takes any disk space.
func (b *Bundle) unzip() error {
	unzipped, notZipped := gzip.NewReader(b.file)
	if notZipped != nil {
		return nil
	}
	plain, err := scratchFile()
	if err != nil {
		return err
	}
	defer b.file.Close()
	b.file = plain
	bounded := &io.LimitedReader{R: unzipped, N: limit.BundleUnzippedBytes}
	copied := io.TeeReader(bounded, plain)
	tooLarge := badinput.Errorf("If you trust it, gunzip it first.", "it is too large: it unzips to more than %d GiB", limit.BundleUnzippedBytes>>30)
	err = walk(copied, func(_ string, h *tar.Header) error {
		if h.Size >= bounded.N {
			return tooLarge
		}
		return nil
	})
	if err == nil {
		// What follows the archive is read only for gzip's checksum.
		_, err = io.Copy(io.Discard, bounded)
		err = unreadable(err)
	}
	if bounded.N == 0 {
		return tooLarge
	}
	return err
}

func (b *Bundle) index() error {
	info, err := b.file.Stat()
	if err != nil {
		return errors.WithStack(err)
	}
	whole, end := io.NewSectionReader(b.file, 0, info.Size()), int64(0)
	err = walk(whole, func(name string, h *tar.Header) error {
		at, _ := whole.Seek(0, io.SeekCurrent) // cannot fail
		if _, twice := b.entries[name]; twice {
			return refusef("it holds %s twice", name)
		}
		if end = at + h.Size; end > info.Size() {
			return refusef("it is truncated: it ends %d bytes into %s, which has %d", info.Size()-at, name, h.Size)
		}
		if h.Typeflag == tar.TypeReg {
			b.entries[name] = extent{at, h.Size}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if padded := (end + blockBytes - 1) / blockBytes * blockBytes; padded+2*blockBytes > info.Size() {
		return refusef("it is truncated: the end of the archive is missing")
	}
	for _, name := range []string{eventsName, checkpointName} {
		if _, found := b.entries[name]; !found {
			return refusef("it is not a whole bundle: it has no %s", name)
		}
	}
	return nil
}

// walk hands fn each entry that a bundle may hold, and refuses any other.
func walk(r io.Reader, fn func(name string, h *tar.Header) error) error {
	entries := tar.NewReader(r)
	for range limit.BundleEntries {
		h, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return unreadable(err)
		}
		name := path.Clean(h.Name)
		most, known := sizeLimit(name, h.Typeflag)
		switch {
		case !filepath.IsLocal(h.Name):
			return refusef("the path %.200q escapes the bundle", h.Name)
		case h.Typeflag != tar.TypeReg && h.Typeflag != tar.TypeDir:
			return refusef("%.200q is a link or a special file, which could escape the bundle", h.Name)
		case name == formatName:
			return refuseFormat(entries)
		case !known:
			return refusef("it holds %.200q, which is no part of a bundle", h.Name)
		case h.Size > most:
			return refusef("%s is too large: %d bytes, against a limit of %d", name, h.Size, most)
		}
		if err := fn(name, h); err != nil {
			return err
		}
	}
	return refusef("it is too large: it has more than %d entries", limit.BundleEntries)
}

// refuseFormat reads the version entry of a later layout, and returns the error that explains it.
func refuseFormat(entry io.Reader) error {
	var version int
	if _, err := fmt.Fscan(io.LimitReader(entry, 16), &version); err != nil || version <= format {
		return refusef("it holds %q, which is no part of a bundle", formatName)
	}
	// The advice goes in the message and not in a hint, because a verification's list of problems keeps only messages.
	return badinput.Errorf("", "it has format %d, and this version of gainsay knows only %d: upgrade gainsay to read it", version, format)
}

func sizeLimit(name string, kind byte) (most int64, known bool) {
	switch {
	case kind == tar.TypeDir:
		return 0, name == "." || name == blobFolder
	case name == eventsName:
		return limit.BundleEventsBytes, true
	case name == checkpointName:
		return limit.BundleCheckpointBytes, true
	}
	return limit.BundleBlobBytes, blobName.MatchString(name)
}

func unreadable(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.ErrUnexpectedEOF):
		return refusef("it is truncated")
	}
	return refusef("it cannot be read: %v", err)
}

func refusef(format string, args ...any) error { return badinput.Errorf(againHint, format, args...) }

// scratchFile returns a temporary file that is already unlinked, so that not even a kill leaves it behind.
func scratchFile() (*os.File, error) {
	f, err := os.CreateTemp("", "gainsay-bundle-")
	if err == nil {
		err = os.Remove(f.Name())
	}
	return f, errors.WithHint(errors.Wrap(err, "making a scratch file"), "Point TMPDIR at a folder with room.")
}
