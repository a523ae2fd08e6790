// Package exchange carries results between Gainsay and other tools. Each format has a
// package below it, which turns a [Source] into an [Import] and touches no store.
//
// An import is one event, appended after the blobs that it cites. So it is stored
// whole or not at all, and it starts no work in any service.
package exchange

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/input"
	"gainsay/internal/base/limit"
)

// Source is a file or folder to import. A file is read at most once.
type Source struct {
	Path  string
	IsDir bool
	// Text returns a file as input.ReadFile does.
	Text func() ([]byte, error)

	keys func() map[string]json.RawMessage
}

// Open checks that path exists, and reads nothing yet.
func Open(path string) (*Source, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, badinput.Mark(err, "name a file or folder that exists")
	}
	s := &Source{Path: path, IsDir: info.IsDir()}
	s.Text = sync.OnceValues(func() ([]byte, error) { return input.ReadFile(path) })
	s.keys = sync.OnceValue(func() (keys map[string]json.RawMessage) {
		text, err := s.Text()
		if err == nil && bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) && json.NewDecoder(bytes.NewReader(text)).Decode(&keys) != nil {
			_ = json.NewDecoder(bytes.NewReader(input.StandardJSON(text))).Decode(&keys) // a file that is not a JSON object has no keys
		}
		return keys
	})
	return s, nil
}

// Name returns the last element of the absolute path.
func (s *Source) Name() string {
	if abs, err := filepath.Abs(s.Path); err == nil {
		return filepath.Base(abs)
	}
	return filepath.Base(s.Path)
}

// HasKeys reports whether the file starts with a JSON object that has all the keys.
func (s *Source) HasKeys(keys ...string) bool {
	return !s.IsDir && !slices.ContainsFunc(keys, func(key string) bool { return s.keys()[key] == nil })
}

// Files returns a folder's own files that have one of the extensions, perhaps
// followed by .gz, in the order of their names. It looks in no subfolder.
func (s *Source) Files(extensions ...string) []*Source {
	return s.entries(func(e *Source) bool {
		return !e.IsDir && slices.Contains(extensions, filepath.Ext(strings.TrimSuffix(strings.ToLower(e.Path), ".gz")))
	})
}

// Folders returns a folder's subfolders.
func (s *Source) Folders() []*Source { return s.entries(func(e *Source) bool { return e.IsDir }) }

func (s *Source) entries(wanted func(*Source) bool) []*Source {
	entries, _ := os.ReadDir(s.Path) // a folder that cannot be listed holds nothing to import
	var found []*Source
	for _, entry := range entries {
		// Hidden files include the ._ copies that macOS leaves on other file systems.
		if e, err := Open(filepath.Join(s.Path, entry.Name())); err == nil && entry.Name()[0] != '.' && wanted(e) {
			found = append(found, e)
		}
	}
	return found
}

// Rows returns the text of a file that has a record on each line.
func (s *Source) Rows() ([]byte, error) {
	text, err := s.Text()
	if bytes.Count(text, []byte("\n")) > limit.Rows {
		return nil, badinput.Errorf("import a part of it", "%s has more than the limit of %d rows", s.Path, limit.Rows)
	}
	return text, err
}

// Decode reads a file that is one JSON document. An error gives its line.
func (s *Source) Decode(into any) error {
	text, err := s.Text()
	if err != nil {
		return err
	}
	if bytes.Count(text, []byte("{")) > limit.RecordParts {
		return badinput.Errorf("check that this is the right file", `%s has "{" more often than the limit of %d`, s.Path, limit.RecordParts)
	}
	text = input.StandardJSON(text)
	if err = json.Unmarshal(text, into); err == nil {
		return nil
	}
	offset := int64(len(text))
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = e.Offset
	} else if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = e.Offset
	}
	line := 1 + bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n"))
	return badinput.Errorf("use the file as its tool wrote it; it may have been cut short or edited", "%s:%d: %v", s.Path, line, err)
}

// Cite returns the names and hashes of the files, skipping any that is nil or unreadable.
func Cite(files ...*Source) []events.SourceFile {
	cited := []events.SourceFile{}
	for _, f := range files {
		if f == nil {
			continue
		}
		if text, err := f.Text(); err == nil {
			cited = append(cited, events.SourceFile{Name: f.Name(), SHA256: fmt.Sprintf("%x", sha256.Sum256(text))})
		}
	}
	return cited
}

// Names lists sources for a message.
func Names(sources []*Source) string {
	const most = 4
	var names []string
	for _, s := range sources[:min(len(sources), most)] {
		names = append(names, s.Name())
	}
	if len(sources) > most {
		names = append(names, fmt.Sprintf("and %d more", len(sources)-most))
	}
	return strings.Join(names, ", ")
}

// Malformed returns an error for a file that cannot be read, or that starts like a JSON object but is not valid JSON.
func (s *Source) Malformed() error {
	text, err := s.Text()
	start := bytes.TrimSpace(text)
	if bytes.HasPrefix(start, []byte("//")) {
		return badinput.Errorf("remove it", "%s starts with a comment, which JSON does not allow", s.Path)
	}
	if err != nil || s.keys() != nil || !bytes.HasPrefix(start, []byte("{")) {
		return err
	}
	return s.Decode(new(json.RawMessage))
}
