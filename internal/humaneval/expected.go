package humaneval

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"

	"gainsay/internal/input"
)

const (
	// expectedFormat changes whenever runner.py lays the outputs out in another way.
	expectedFormat = 1
	// The largest in HumanEval+ takes 147 MB.
	maxExpectedBytes = 512 << 20
)

// expectedOutputs returns the path of a file with the canonical solution's output
// and CPU time for each input. It is made once for each interpreter. Only the
// sandbox ever decodes it.
func (g *Grader) expectedOutputs(ctx context.Context, p *Problem, inputs []byte) (string, error) {
	program := p.Prompt + p.Canonical
	key := sha256.New()
	fmt.Fprintf(key, "%d %q %q %q ", expectedFormat, g.pool.Python(), program, p.EntryPoint)
	key.Write(inputs)
	path := filepath.Join(g.expected, fmt.Sprintf("%x", key.Sum(nil)[:16]))
	return path, input.Once(ctx, path, func() error {
		outputs, err := g.mustReturn(ctx, maxExpectedBytes, "expect", program, p.EntryPoint, string(inputs))
		if err != nil {
			return err
		}
		return input.WriteAtomic(path, func(w io.Writer) error {
			_, err := w.Write(outputs)
			return err
		})
	})
}
