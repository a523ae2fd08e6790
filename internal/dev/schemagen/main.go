// Schemagen writes the JSON Schemas of the events and documents into the
// working directory, which `go generate ./schemas` makes the schemas folder.
package main

import (
	"encoding/json"
	"log"
	"os"
	"path/filepath"

	"github.com/cockroachdb/errors"
	"github.com/invopop/jsonschema"

	"gainsay/events"
)

func main() {
	log.SetFlags(0)
	if err := write("..", "."); err != nil {
		log.Fatal("schemagen: ", err)
	}
}

// write generates the schemas from the source under root into dir, and removes any that are no longer needed.
func write(root, dir string) error {
	if _, err := os.Stat(filepath.Join(dir, "schemas.go")); err != nil {
		return errors.Wrap(err, "run it with go generate ./schemas")
	}
	files, err := generate(root)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if name := entry.Name(); filepath.Ext(name) == ".json" && files[name] == nil {
			err = errors.CombineErrors(err, os.Remove(filepath.Join(dir, name)))
		}
	}
	for name, text := range files {
		err = errors.CombineErrors(err, os.WriteFile(filepath.Join(dir, name), text, 0o644))
	}
	return err
}

// generate returns the text of every schema by file name.
func generate(root string) (map[string][]byte, error) {
	docs := newComments(root)
	schemas := map[string]*jsonschema.Schema{}
	for name, value := range documents {
		schemas[name] = describe(value, name == "plan", docs)
	}
	for _, t := range events.Types() {
		schemas[t.Name] = eventSchema(t, describe(t.Payload, false, docs))
	}
	files := map[string][]byte{}
	for name, schema := range schemas {
		schema.Title = name
		text, err := json.MarshalIndent(schema, "", "  ")
		if err != nil {
			return nil, errors.Wrapf(err, "encoding the schema %s", name)
		}
		files[name+".json"] = append(text, '\n')
	}
	return files, docs.err
}

// eventSchema puts a payload in the envelope.
func eventSchema(t events.Type, payload *jsonschema.Schema) *jsonschema.Schema {
	properties := jsonschema.NewProperties()
	properties.Set("type", &jsonschema.Schema{Const: t.Name})
	properties.Set("writer", &jsonschema.Schema{Const: t.Writer})
	properties.Set("data", &jsonschema.Schema{Ref: payload.Ref})
	return &jsonschema.Schema{
		Version: payload.Version, Ref: "envelope.json", Properties: properties,
		Description: payload.Description, Definitions: payload.Definitions,
	}
}
