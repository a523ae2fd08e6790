package gguf

import (
	"encoding/binary"
	"io"
	"math"
	"slices"

	"github.com/x448/float16"
)

// kind is a tensor's element type, as ggml numbers them.
type kind uint32

const (
	kindF32 kind = 0
	kindF16 kind = 1
	kindQ8  kind = 8
)

// A Q8_0 block is one 16-bit scale and this many signed bytes.
const q8Block = 32

func kindFor(format Format, shape []int64) kind {
	switch {
	case len(shape) == 1:
		return kindF32
	case format == Q8 && shape[1]%q8Block == 0:
		return kindQ8
	}
	return kindF16
}

// tensor is one tensor of the output.
type tensor struct {
	name string
	kind kind
	source
	// ropeHead is the number of rows in an attention head, for the tensors that RoPE rotates.
	ropeHead int64
}

func (t tensor) size() int64 {
	values := t.rows() * t.columns()
	switch t.kind {
	case kindF32:
		return 4 * values
	case kindF16:
		return 2 * values
	default:
		return values / q8Block * (2 + q8Block)
	}
}

// sourceRow says which row of the source becomes the given one. For RoPE, Transformers
// pairs each row in a head's first half with one in its second, while llama.cpp
// pairs adjacent rows, so the two halves have to be interleaved.
func (t tensor) sourceRow(row int64) int64 {
	if t.ropeHead == 0 {
		return row
	}
	within := row % t.ropeHead
	return row - within + within/2 + within%2*(t.ropeHead/2)
}

func (t tensor) write(w io.Writer) error {
	raw, values := make([]byte, t.rowBytes()), make([]float32, t.columns())
	var out []byte
	for row := range t.rows() {
		if err := t.readRow(t.sourceRow(row), raw, values); err != nil {
			return err
		}
		out = t.kind.encode(out[:0], values)
		if _, err := w.Write(out); err != nil {
			return err
		}
	}
	_, err := w.Write(make([]byte, padding(t.size())))
	return err
}

func (k kind) encode(out []byte, values []float32) []byte {
	switch k {
	case kindF32:
		for _, v := range values {
			out = binary.LittleEndian.AppendUint32(out, math.Float32bits(v))
		}
	case kindF16:
		for _, v := range values {
			out = binary.LittleEndian.AppendUint16(out, float16.Fromfloat32(v).Bits())
		}
	case kindQ8:
		for block := range slices.Chunk(values, q8Block) {
			out = appendQ8(out, block)
		}
	}
	return out
}

// appendQ8 rounds the values to F16 before it quantises them, so that the result
// equals what llama-quantize would make from the F16 file.
func appendQ8(out []byte, block []float32) []byte {
	var largest float32
	for i, v := range block {
		block[i] = float16.Fromfloat32(v).Float32()
		largest = max(largest, float32(math.Abs(float64(block[i]))))
	}
	scale, inverse := largest/math.MaxInt8, float32(0)
	if scale != 0 {
		inverse = 1 / scale
	}
	out = binary.LittleEndian.AppendUint16(out, float16.Fromfloat32(scale).Bits())
	for _, v := range block {
		out = append(out, byte(int8(math.Round(float64(v*inverse)))))
	}
	return out
}
