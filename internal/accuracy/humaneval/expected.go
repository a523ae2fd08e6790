package humaneval

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"gainsay/internal/base/diskcache"
)

const (
	// expectedFormat changes whenever runner.py lays the outputs out in another way.
	expectedFormat = 2
	// The largest in HumanEval+ takes 147 MB.
	maxExpectedBytes = 512 << 20
)

// expectedOutputs returns the path of a file with the canonical solution's output
// and CPU time for each input. It is made once for each interpreter. Only the
// sandbox ever decodes the outputs.
func (g *Grader) expectedOutputs(ctx context.Context, p *Problem, inputs []byte) (string, error) {
	path := g.expectedPath(p, inputs)
	return path, diskcache.Once(ctx, path, func() error {
		outputs, err := g.mustReturn(ctx, maxExpectedBytes, "expect", p.Prompt+p.Canonical, p.EntryPoint, string(inputs))
		if err != nil {
			return err
		}
		return diskcache.WriteFile(path, outputs)
	})
}

func (g *Grader) expectedPath(p *Problem, inputs []byte) string {
	key := sha256.New()
	fmt.Fprintf(key, "%d %q %q %q ", expectedFormat, g.pool.Python(), p.Prompt+p.Canonical, p.EntryPoint)
	key.Write(inputs)
	return filepath.Join(g.expected, fmt.Sprintf("%x", key.Sum(nil)[:16]))
}

// CanonicalTime returns the CPU time that the canonical solution took on the plus
// inputs, which is a fair guess at how slow any solution will be. It runs nothing,
// and returns 0 until a solution has been checked on those inputs.
func (g *Grader) CanonicalTime(p *Problem) time.Duration {
	file, err := os.Open(g.expectedPath(p, p.PlusInput))
	if err != nil {
		return 0
	}
	defer file.Close()
	var total time.Duration
	_ = binary.Read(file, binary.LittleEndian, &total) // checking a solution repairs a damaged file
	return total
}
