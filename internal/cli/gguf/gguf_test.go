package gguf

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/x448/float16"

	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/gguftest"
	"gainsay/internal/dev/testenv"
)

func convert(t *testing.T, files map[string]string, format Format) ([]byte, error) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var out bytes.Buffer
	err := Convert(t.Context(), &out, dir, "tiny", format)
	return out.Bytes(), err
}

// parsed is a GGUF file as the format's specification reads it.
type parsed struct {
	metadata map[string]string
	tensors  map[string]parsedTensor
	data     []byte
}

type parsedTensor struct {
	sizes        []int
	kind, offset int
}

func parse(file []byte) parsed {
	r := bytes.NewBuffer(file[8:])
	u32 := func() uint32 { return binary.LittleEndian.Uint32(r.Next(4)) }
	u64 := func() int { return int(binary.LittleEndian.Uint64(r.Next(8))) }
	var value func(uint32) string
	value = func(valueType uint32) string {
		switch valueType {
		case 6:
			return fmt.Sprint(math.Float32frombits(u32()))
		case 7:
			return fmt.Sprint(r.Next(1)[0] == 1)
		case 8:
			return string(r.Next(u64()))
		case 9:
			element, values := u32(), []string{}
			for range u64() {
				values = append(values, value(element))
			}
			return strings.Join(values, "|")
		}
		return fmt.Sprint(u32())
	}
	p := parsed{metadata: map[string]string{}, tensors: map[string]parsedTensor{}}
	tensors, entries := u64(), u64()
	for range entries {
		name := value(8)
		p.metadata[name] = value(u32())
	}
	for range tensors {
		name, t := value(8), parsedTensor{}
		for range u32() {
			t.sizes = append(t.sizes, u64())
		}
		t.kind, t.offset = int(u32()), u64()
		p.tensors[name] = t
	}
	p.data = file[(len(file)-r.Len()+31)/32*32:]
	return p
}

func (p parsed) value(t parsedTensor, i int) float32 {
	data := p.data[t.offset:]
	half := func(at int) float32 { return float16.Frombits(binary.LittleEndian.Uint16(data[at:])).Float32() }
	switch t.kind {
	case 0:
		return math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:]))
	case 1:
		return half(2 * i)
	}
	return half(i/32*34) * float32(int8(data[i/32*34+2+i%32]))
}

func TestConvertKeepsEveryWeightAndTheVocabulary(t *testing.T) {
	interleaved := []int{0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15}
	for format, matrixKind := range map[Format]int{F16: 1, Q8: 8} {
		file, err := convert(t, gguftest.Files(), format)
		if err != nil || string(file[:8]) != "GGUF\x03\x00\x00\x00" {
			t.Fatalf("the file starts with %.8q and the error is %v, want GGUF version 3 and none", file, err)
		}
		p := parse(file)
		for name, want := range map[string]string{
			"general.architecture": "llama", "llama.attention.head_count_kv": "1", "llama.rope.dimension_count": "16",
			"llama.rope.freq_base": "10000", "tokenizer.ggml.tokens": "<end>|a|b|ab|[PAD4]", "tokenizer.ggml.token_type": "3|1|1|1|5",
			"tokenizer.ggml.merges": "a b", "tokenizer.ggml.add_bos_token": "false", "tokenizer.chat_template": "{{ messages }}",
		} {
			if p.metadata[name] != want {
				t.Errorf("%s is %q, want %q", name, p.metadata[name], want)
			}
		}
		testenv.Equal(t, "the number of tensors", len(p.tensors), 11)
		testenv.Equal(t, "the type of a vector", p.tensors["output_norm.weight"].kind, 0)
		testenv.Equal(t, "the type of a matrix", p.tensors["blk.0.ffn_up.weight"].kind, matrixKind)
		testenv.Equal(t, "the type of a matrix whose rows do not fill whole blocks", p.tensors["blk.0.ffn_down.weight"].kind, 1)
		for name, tensor := range p.tensors {
			testenv.Equal(t, name+": its offset modulo 32", tensor.offset%32, 0)
			columns, rows := tensor.sizes[0], append(tensor.sizes, 1)[1]
			for i := range rows * columns {
				row := i / columns
				if strings.Contains(name, "attn_q") || strings.Contains(name, "attn_k") {
					row = row/16*16 + interleaved[row%16]
				}
				got, want := p.value(tensor, i), gguftest.Value(row, i%columns)
				if tensor.kind != 8 && got != want || math.Abs(float64(got-want)) > 0.2 {
					t.Fatalf("%s: value %d is %v, want %v", name, i, got, want)
				}
			}
		}
	}
}

func TestQ8RoundsHalvesAwayFromZero(t *testing.T) {
	got := appendQ8(nil, []float32{-127, 0.5, -2.5, 0.49})
	if want := []byte{0x00, 0x3c, 0x81, 1, 0xfd, 0}; !bytes.Equal(got, want) {
		t.Errorf("got % x, want % x", got, want)
	}
	if got := appendQ8(nil, make([]float32, 32)); !bytes.Equal(got, make([]byte, 34)) {
		t.Errorf("a block of zeros gave % x", got)
	}
}

func TestAModelThatWouldConvertWronglyIsRefused(t *testing.T) {
	for _, c := range []struct{ file, from, to, want string }{
		{"config.json", `"llama"`, `"qwen2"`, "qwen2"},
		{"config.json", "null", `{"factor": 8}`, "rope_scaling"},
		{"config.json", `"num_attention_heads": 2`, `"num_attention_heads": 0`, "do not fit"},
		{"config.json", `"num_key_value_heads": 1`, `"num_key_value_heads": 2`, "k_proj.weight has shape [16 32]"},
		{"config.json", "true", "false", "no tensor lm_head.weight"},
		{"config.json", `"vocab_size": 5`, `"vocab_size": 3`, "beyond vocab_size"},
		{"tokenizer.json", "Digits", "Split", "tokenizer"},
		{"model.safetensors", `"__metadata__"`, `"q_proj.bias" `, "has no tensor q_proj.bias"},
		{"model.safetensors", `"BF16"`, `"I8"  `, "type I8"},
		{"model.safetensors", `[0, 320]`, `[0, 318]`, "do not fill"},
		{"model.safetensors", "\x00\x00", "", "cut short"},
	} {
		files := gguftest.Files()
		if at := strings.LastIndex(files[c.file], c.from); at >= 0 {
			files[c.file] = files[c.file][:at] + c.to + files[c.file][at+len(c.from):]
		}
		if _, err := convert(t, files, F16); !badinput.Is(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %s: got %v, want bad input that says %q", c.file, c.to, err, c.want)
		}
	}
}
