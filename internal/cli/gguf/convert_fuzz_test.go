package gguf

import (
	"testing"

	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/gguftest"
)

func FuzzAModelConvertsOrIsBadInput(f *testing.F) {
	names := []string{"model.safetensors", "config.json", "tokenizer.json"}
	for i, name := range names {
		f.Add(uint8(i), gguftest.Files()[name])
	}
	f.Fuzz(func(t *testing.T, which uint8, content string) {
		files := gguftest.Files()
		files[names[int(which)%len(names)]] = content
		file, err := convert(t, files, Q8)
		if badinput.Is(err) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		p := parse(file)
		for name, tensor := range p.tensors {
			if tensor.offset%alignment != 0 || tensor.offset >= len(p.data) {
				t.Errorf("%s starts at %d of %d bytes", name, tensor.offset, len(p.data))
			}
		}
	})
}
