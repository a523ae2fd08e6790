// Package gguftest generates a tiny model in Hugging Face's layout.
package gguftest

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"
)

// Value is the weight that every tensor has at a row and column. It is exact in every float format.
func Value(row, column int) float32 { return float32(row - column) }

// Files returns the model's files by name. It has one block, and two heads of 16
// rows that share one key head. Its weights are BF16.
func Files() map[string]string {
	var entries []string
	var data []byte
	add := func(name string, rows, columns int) {
		start, shape := len(data), fmt.Sprintf("%d, %d", rows, columns)
		if rows == 1 {
			shape = fmt.Sprint(columns)
		}
		for i := range rows * columns {
			data = binary.LittleEndian.AppendUint16(data, uint16(math.Float32bits(Value(i/columns, i%columns))>>16))
		}
		entries = append(entries, fmt.Sprintf(`"model.%s.weight": {"dtype": "BF16", "shape": [%s], "data_offsets": [%d, %d]}`, name, shape, start, len(data)))
	}
	add("embed_tokens", 5, 32)
	add("norm", 1, 32)
	add("layers.0.input_layernorm", 1, 32)
	add("layers.0.post_attention_layernorm", 1, 32)
	add("layers.0.self_attn.q_proj", 32, 32)
	add("layers.0.self_attn.k_proj", 16, 32)
	add("layers.0.self_attn.v_proj", 16, 32)
	add("layers.0.self_attn.o_proj", 32, 32)
	add("layers.0.mlp.gate_proj", 40, 32)
	add("layers.0.mlp.up_proj", 40, 32)
	add("layers.0.mlp.down_proj", 32, 40)
	header := `{"__metadata__": {"format": "pt"}, ` + strings.Join(entries, ", ") + "}"

	return map[string]string{
		"model.safetensors": string(binary.LittleEndian.AppendUint64(nil, uint64(len(header)))) + header + string(data),
		"config.json": `{"model_type": "llama", "num_hidden_layers": 1, "max_position_embeddings": 64, "hidden_size": 32,
			"intermediate_size": 40, "num_attention_heads": 2, "num_key_value_heads": 1, "vocab_size": 5,
			"rope_scaling": null, "tie_word_embeddings": true, "bos_token_id": 0, "eos_token_id": 0}`,
		"tokenizer_config.json": `{"chat_template": "{{ messages }}"}`,
		"tokenizer.json": `{"added_tokens": [{"id": 0, "content": "<end>", "special": true}],
			"pre_tokenizer": {"pretokenizers": [{"type": "Digits", "individual_digits": true}, {"type": "ByteLevel"}]},
			"model": {"type": "BPE", "vocab": {"ab": 3, "a": 1, "b": 2}, "merges": ["a b"]}}`,
	}
}
