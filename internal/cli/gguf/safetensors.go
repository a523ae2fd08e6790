package gguf

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"math"
	"os"
	"slices"

	"github.com/cockroachdb/errors"
)

// The format's own limit on its JSON header.
const maxHeaderBytes = 100_000_000

// valueBytes is the size of a BF16 value.
const valueBytes = 2

// source is a tensor in a safetensors file.
type source struct {
	Type    string   `json:"dtype"`
	Shape   []int64  `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`
	data    *io.SectionReader
}

// weights holds the tensors of a safetensors file that have not been taken yet.
type weights map[string]source

// readWeights reads a file's header. The file must stay open while its tensors are in use.
func readWeights(file *os.File) (w weights, err error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	var length int64
	if err := binary.Read(file, binary.LittleEndian, &length); err != nil {
		return nil, err
	}
	if length < 0 || length > maxHeaderBytes {
		return nil, errors.New("it is not a safetensors file")
	}
	if err := json.NewDecoder(io.LimitReader(file, length)).Decode(&w); err != nil {
		return nil, err
	}
	delete(w, "__metadata__")
	start := 8 + length
	for name, s := range w {
		if s.Offsets[0] < 0 || s.Offsets[1] < s.Offsets[0] || s.Offsets[1] > info.Size()-start {
			return nil, errors.Newf("tensor %s lies outside the file, which may have been cut short", name)
		}
		s.data = io.NewSectionReader(file, start+s.Offsets[0], s.Offsets[1]-s.Offsets[0])
		w[name] = s
	}
	return w, nil
}

// take returns the named tensor, which must have the given shape.
func (w weights) take(name string, shape []int64) (source, error) {
	s, ok := w[name]
	delete(w, name)
	switch {
	case !ok:
		return s, unsupported("the model has no tensor %s", name)
	case s.Type != "BF16":
		return s, unsupported("tensor %s is of type %s, not BF16", name, s.Type)
	case !slices.Equal(s.Shape, shape):
		return s, unsupported("tensor %s has shape %v, but config.json implies %v", name, s.Shape, shape)
	case s.data.Size()%s.rowBytes() != 0 || s.data.Size()/s.rowBytes() != s.rows():
		return s, damaged(errors.Newf("%d bytes do not fill shape %v", s.data.Size(), shape), name)
	}
	return s, nil
}

func (s source) columns() int64  { return s.Shape[len(s.Shape)-1] }
func (s source) rowBytes() int64 { return s.columns() * valueBytes }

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
	// A BF16 value is the upper half of a 32-bit float.
	for i := range values {
		values[i] = math.Float32frombits(uint32(binary.LittleEndian.Uint16(raw[valueBytes*i:])) << 16)
	}
	return nil
}
