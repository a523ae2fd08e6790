package gguf

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/x448/float16"
)

// The format's own limit on its JSON header.
const maxHeaderBytes = 100_000_000

var floatBytes = map[string]int64{"F32": 4, "F16": 2, "BF16": 2}

// source is a tensor in a safetensors file.
type source struct {
	Type    string   `json:"dtype"`
	Shape   []int64  `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`
	data    *io.SectionReader
}

// weights holds the open safetensors files of a folder, and the tensors in them that have not been taken yet.
type weights struct {
	files  []*os.File
	unused map[string]source
}

func openWeights(dir string) (*weights, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, damaged(err, dir)
	}
	w := &weights{unused: map[string]source{}}
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); strings.HasSuffix(path, ".safetensors") {
			if err := w.open(path); err != nil {
				w.close()
				return nil, damaged(err, path)
			}
		}
	}
	if len(w.files) == 0 {
		return nil, unsupported("%s holds no .safetensors file", dir)
	}
	return w, nil
}

func (w *weights) open(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	w.files = append(w.files, file)
	info, err := file.Stat()
	if err != nil {
		return err
	}
	var length int64
	if err := binary.Read(file, binary.LittleEndian, &length); err != nil {
		return err
	}
	if length < 0 || length > maxHeaderBytes {
		return errors.New("it is not a safetensors file")
	}
	var sources map[string]source
	if err := json.NewDecoder(io.LimitReader(file, length)).Decode(&sources); err != nil {
		return err
	}
	delete(sources, "__metadata__")
	start := 8 + length
	for name, s := range sources {
		if s.Offsets[0] < 0 || s.Offsets[1] < s.Offsets[0] || s.Offsets[1] > info.Size()-start {
			return errors.Newf("tensor %s lies outside the file, which may have been cut short", name)
		}
		if _, ok := w.unused[name]; ok {
			return errors.Newf("tensor %s is in another file too", name)
		}
		s.data = io.NewSectionReader(file, start+s.Offsets[0], s.Offsets[1]-s.Offsets[0])
		w.unused[name] = s
	}
	return nil
}

func (w *weights) close() {
	for _, file := range w.files {
		_ = file.Close()
	}
}

// take returns the named tensor, which must have the given shape.
func (w *weights) take(name string, shape []int64) (source, error) {
	s, ok := w.unused[name]
	delete(w.unused, name)
	switch {
	case !ok:
		return s, unsupported("the model has no tensor %s", name)
	case floatBytes[s.Type] == 0:
		return s, unsupported("tensor %s is of type %s, not F32, F16 or BF16", name, s.Type)
	case !slices.Equal(s.Shape, shape):
		return s, unsupported("tensor %s has shape %v, but config.json implies %v", name, s.Shape, shape)
	case s.data.Size()%s.rowBytes() != 0 || s.data.Size()/s.rowBytes() != s.rows():
		return s, damaged(errors.Newf("%d bytes do not fill shape %v", s.data.Size(), shape), name)
	}
	return s, nil
}

func (s source) columns() int64  { return s.Shape[len(s.Shape)-1] }
func (s source) rowBytes() int64 { return s.columns() * floatBytes[s.Type] }

func (s source) rows() int64 {
	if len(s.Shape) == 1 {
		return 1
	}
	return s.Shape[0]
}

// readRow fills values with one row, using raw as scratch space.
func (s source) readRow(row int64, raw []byte, values []float32) error {
	if _, err := s.data.ReadAt(raw, row*s.rowBytes()); err != nil {
		return errors.WithStack(err)
	}
	switch s.Type {
	case "F32":
		for i := range values {
			values[i] = math.Float32frombits(binary.LittleEndian.Uint32(raw[4*i:]))
		}
	case "F16":
		for i := range values {
			values[i] = float16.Frombits(binary.LittleEndian.Uint16(raw[2*i:])).Float32()
		}
	case "BF16":
		for i := range values {
			values[i] = math.Float32frombits(uint32(binary.LittleEndian.Uint16(raw[2*i:])) << 16)
		}
	}
	return nil
}
