// Package demo writes the plans of the demonstration: one for a real
// llama-server with a small model, and one for the simulator.
package demo

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"text/template"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/badinput"
)

//go:embed *.yaml
var files embed.FS

// A JSON string is a YAML string too, whatever characters a path holds.
var plans = template.Must(template.New("").Funcs(template.FuncMap{"quote": func(s string) (string, error) {
	quoted, err := json.Marshal(s)
	return string(quoted), err
}}).ParseFS(files, "*.yaml"))

type parts struct {
	Program, Model, Q8 string
}

func render(name string, p parts) ([]byte, error) {
	var plan bytes.Buffer
	err := plans.ExecuteTemplate(&plan, name, p)
	return plan.Bytes(), errors.Wrap(err, "writing the demo's plan")
}

// Real gets llama-server and a model, and returns a plan that tunes them.
// model is the path of the user's own GGUF file, or empty for SmolLM2.
func Real(ctx context.Context, model string, progress io.Writer) ([]byte, error) {
	var p parts
	var err error
	if model != "" {
		if p.Model, err = ownModel(model); err != nil {
			return nil, err
		}
	}
	if p.Program, err = Engine(ctx, progress); err != nil {
		return nil, err
	}
	if model == "" {
		models, err := Model(ctx, progress)
		if err != nil {
			return nil, err
		}
		p.Model, p.Q8 = models.F16, models.Q8
	} else if p.Q8, err = Quantize(ctx, p.Program, p.Model, "Q8_0"); err != nil {
		fmt.Fprintln(progress, "No Q8_0 copy of the model could be made, as when it is already quantised, so the demo tries flags alone.")
	}
	return render("real.yaml", p)
}

func ownModel(path string) (string, error) {
	const hint = "--model takes a GGUF file; leave it out to download a small model"
	f, err := os.Open(path)
	if err != nil {
		return "", badinput.Mark(err, hint)
	}
	defer f.Close()
	magic := make([]byte, len("GGUF"))
	if _, err := io.ReadFull(f, magic); err != nil || string(magic) != "GGUF" {
		return "", badinput.Errorf(hint, "%s is not a GGUF file", path)
	}
	return filepath.Abs(path)
}

// Simulated returns a plan that tunes this binary's own simulator.
func Simulated() ([]byte, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, errors.Wrap(err, "finding the simulator")
	}
	return render("simulated.yaml", parts{Program: self})
}
