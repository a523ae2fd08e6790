// Package schematest checks real output against the committed schemas.
package schematest

import (
	"bytes"
	"encoding/json"
	"path"
	"sync"

	"github.com/cockroachdb/errors"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"gainsay/schemas"
)

// Event checks a stored event against the envelope and the schema of its type.
func Event(raw []byte) error {
	var envelope struct {
		Type string `json:"type"`
	}
	if err := json.Unmarshal(raw, &envelope); err != nil {
		return errors.Wrap(err, "decoding an event")
	}
	return Document(envelope.Type, raw)
}

// Document checks JSON against the schema in the file name.json.
func Document(name string, raw []byte) error {
	mu.Lock()
	schema, err := compiler.Compile("file:///schemas/" + name + ".json")
	mu.Unlock()
	if err != nil {
		return errors.Wrapf(err, "loading the schema %q", name)
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(raw))
	if err != nil {
		return errors.Wrapf(err, "decoding a %s", name)
	}
	return errors.WithStack(schema.Validate(value))
}

// The compiler caches its schemas, and is not safe for concurrent use.
var (
	mu       sync.Mutex
	compiler = jsonschema.NewCompiler()
)

func init() {
	compiler.AssertFormat()
	compiler.UseLoader(committed{})
}

type committed struct{}

// Load implements jsonschema.URLLoader.
func (committed) Load(url string) (any, error) {
	text, err := schemas.Files.ReadFile(path.Base(url))
	if err != nil {
		return nil, err
	}
	return jsonschema.UnmarshalJSON(bytes.NewReader(text))
}
