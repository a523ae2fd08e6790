// Package gguf converts a Hugging Face model folder to llama.cpp's file format.
//
// It covers what the demo's model needs: a plain Llama architecture, a byte-level BPE tokenizer
// of the SmolLM family, and BF16 weights in one safetensors file. Anything else is refused,
// with the reason, because a wrongly converted model still loads and then generates nonsense.
// Tensors are converted a row at a time, and the same input always gives the
// same bytes.
package gguf

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/badinput"
)

// Format is how a model's matrices are stored. Vectors are always 32-bit floats.
type Format uint32

// The formats, numbered as general.file_type numbers them.
const (
	F16 Format = 1
	Q8  Format = 7 // Q8_0
)

// Convert writes the model in dir to w under the given name.
func Convert(ctx context.Context, w io.Writer, dir, name string, format Format) error {
	config, err := readConfig(dir)
	if err != nil {
		return err
	}
	vocabulary, err := readTokenizer(dir, config)
	if err != nil {
		return err
	}
	path := filepath.Join(dir, "model.safetensors")
	file, err := os.Open(path)
	if err != nil {
		return damaged(err, path)
	}
	defer file.Close()
	weights, err := readWeights(file)
	if err != nil {
		return damaged(err, path)
	}
	tensors, err := config.tensors(weights, format)
	if err != nil {
		return err
	}

	out := bufio.NewWriterSize(w, 1<<20)
	if _, err := out.Write(header(append(config.metadata(name, format), vocabulary...), tensors)); err != nil {
		return errors.Wrap(err, "writing the GGUF header")
	}
	for _, t := range tensors {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := t.write(out); err != nil {
			return errors.Wrapf(err, "converting %s", t.name)
		}
	}
	return errors.Wrap(out.Flush(), "writing the GGUF file")
}

func unsupported(format string, args ...any) error {
	return badinput.Errorf("Convert this model with llama.cpp's convert_hf_to_gguf.py.", format, args...)
}

func damaged(err error, path string) error {
	return badinput.Mark(errors.Wrapf(err, "reading %s", path), "Download the model again.")
}

func readJSON(dir, name string, into any) error {
	path := filepath.Join(dir, name)
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	return damaged(err, path)
}

// config is the part of config.json that shapes the model.
type config struct {
	ModelType   string    `json:"model_type"`
	Activation  string    `json:"hidden_act"`
	Blocks      uint32    `json:"num_hidden_layers"`
	Context     uint32    `json:"max_position_embeddings"`
	Hidden      uint32    `json:"hidden_size"`
	FeedForward uint32    `json:"intermediate_size"`
	Heads       uint32    `json:"num_attention_heads"`
	KVHeads     uint32    `json:"num_key_value_heads"`
	Vocabulary  uint32    `json:"vocab_size"`
	RopeBase    float32   `json:"rope_theta"`
	RopeScaling *struct{} `json:"rope_scaling"`
	RopeOther   *struct{} `json:"rope_parameters"`
	Epsilon     float32   `json:"rms_norm_eps"`
	Tied        bool      `json:"tie_word_embeddings"`
	BOS         uint32    `json:"bos_token_id"`
	EOS         uint32    `json:"eos_token_id"`
}

func readConfig(dir string) (config, error) {
	c := config{Activation: "silu", RopeBase: 10000, Epsilon: 1e-6} // Transformers' defaults
	if err := readJSON(dir, "config.json", &c); err != nil {
		return c, err
	}
	if c.KVHeads == 0 {
		c.KVHeads = c.Heads
	}
	switch {
	case c.ModelType != "llama" || c.Activation != "silu":
		return c, unsupported("the model is %q with activation %q, and only llama with silu is converted", c.ModelType, c.Activation)
	case c.RopeScaling != nil || c.RopeOther != nil:
		return c, unsupported("the model sets rope_scaling or rope_parameters")
	case min(c.Blocks, c.Context, c.Hidden, c.FeedForward, c.Heads, c.Vocabulary) == 0 || uint64(c.Hidden)%(2*uint64(c.Heads)) != 0:
		return c, unsupported("the sizes in config.json are missing or do not fit together")
	}
	return c, nil
}

func (c config) metadata(name string, format Format) []encoded {
	return []encoded{
		stringEntry("general.architecture", "llama"),
		stringEntry("general.name", name),
		uint32Entry("general.file_type", uint32(format)),
		uint32Entry("general.quantization_version", 2),
		uint32Entry("llama.block_count", c.Blocks),
		uint32Entry("llama.context_length", c.Context),
		uint32Entry("llama.embedding_length", c.Hidden),
		uint32Entry("llama.feed_forward_length", c.FeedForward),
		uint32Entry("llama.attention.head_count", c.Heads),
		uint32Entry("llama.attention.head_count_kv", c.KVHeads),
		uint32Entry("llama.vocab_size", c.Vocabulary),
		uint32Entry("llama.rope.dimension_count", c.Hidden/c.Heads),
		float32Entry("llama.rope.freq_base", c.RopeBase),
		float32Entry("llama.attention.layer_norm_rms_epsilon", c.Epsilon),
	}
}

// tensors matches the weights to what the architecture needs, and refuses any
// that is missing, of the wrong shape or left over.
func (c config) tensors(w weights, format Format) ([]tensor, error) {
	hidden, forward, vocabulary := int64(c.Hidden), int64(c.FeedForward), int64(c.Vocabulary)
	head := hidden / int64(c.Heads)
	kv := head * int64(c.KVHeads)

	var tensors []tensor
	var err error
	add := func(from, to string, ropeHead int64, shape ...int64) {
		if err != nil {
			return
		}
		t := tensor{name: to + ".weight", ropeHead: ropeHead, kind: kindFor(format, shape)}
		t.source, err = w.take(from+".weight", shape)
		tensors = append(tensors, t)
	}
	add("model.embed_tokens", "token_embd", 0, vocabulary, hidden)
	add("model.norm", "output_norm", 0, hidden)
	if c.Tied {
		delete(w, "lm_head.weight")
	} else {
		add("lm_head", "output", 0, vocabulary, hidden)
	}
	for i := uint32(0); i < c.Blocks && err == nil; i++ {
		from, to := fmt.Sprintf("model.layers.%d.", i), fmt.Sprintf("blk.%d.", i)
		add(from+"input_layernorm", to+"attn_norm", 0, hidden)
		add(from+"self_attn.q_proj", to+"attn_q", head, hidden, hidden)
		add(from+"self_attn.k_proj", to+"attn_k", head, kv, hidden)
		add(from+"self_attn.v_proj", to+"attn_v", 0, kv, hidden)
		add(from+"self_attn.o_proj", to+"attn_output", 0, hidden, hidden)
		add(from+"post_attention_layernorm", to+"ffn_norm", 0, hidden)
		add(from+"mlp.gate_proj", to+"ffn_gate", 0, forward, hidden)
		add(from+"mlp.up_proj", to+"ffn_up", 0, forward, hidden)
		add(from+"mlp.down_proj", to+"ffn_down", 0, hidden, forward)
		delete(w, from+"self_attn.rotary_emb.inv_freq") // llama.cpp derives it
	}
	if err != nil {
		return nil, err
	}
	for name := range w {
		return nil, unsupported("a plain Llama model has no tensor %s", name)
	}
	return tensors, nil
}
