package fidelity

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"gainsay/events"
	"gainsay/internal/load/workload"
)

func bodyOf(r Request) (body workload.Body) {
	_ = json.Unmarshal(r.Body, &body) // Open has checked it.
	return body
}

// Structured reports whether a request has tools or a format, so that its reply must end by itself.
func Structured(r Request) bool { return bodyOf(r).Structured() }

// Limit returns the most tokens that a reply to the request may have, or 0 if the server decides.
func Limit(spec events.Fidelity, r Request) int { return limitOf(spec, r, bodyOf(r)) }

func limitOf(spec events.Fidelity, r Request, body workload.Body) int {
	limit := max(spec.MaxTokens, r.MaxTokens)
	if own := body.Limit(); body.Structured() || own > 0 && own < limit {
		return own
	}
	return limit
}

// demands is what a request asks of its reply.
type demands struct {
	// tools gives each tool's schema by its name.
	tools    map[string]schema
	mustCall bool
	onlyTool string
	// json says that the text must be JSON, which fits schema if there is one.
	json   bool
	schema schema
	stops  []string
}

// field decodes one field of a body. One of another shape demands nothing, and the rest of it is still read.
func field[T any](body workload.Body, key string) (value T) {
	_ = json.Unmarshal(body[key], &value)
	return value
}

func demandsOf(body workload.Body) demands {
	type function struct {
		Name       string
		Parameters json.RawMessage
	}
	type tool struct{ Function function }
	d := demands{tools: map[string]schema{}, onlyTool: field[tool](body, "tool_choice").Function.Name}
	d.mustCall = d.onlyTool != "" || field[string](body, "tool_choice") == "required"
	functions := field[[]function](body, "functions")
	for _, t := range field[[]tool](body, "tools") {
		functions = append(functions, t.Function)
	}
	for _, f := range functions {
		d.tools[f.Name] = newSchema(f.Parameters)
	}

	format := field[struct {
		Type       string
		Schema     json.RawMessage
		JSONSchema struct{ Schema json.RawMessage } `json:"json_schema"`
	}](body, "response_format")
	d.json, d.schema = format.Type == "json_object" || format.Type == "json_schema", newSchema(nil)
	// The last three are the engines' own ways of asking for a schema.
	structured := field[struct{ JSON json.RawMessage }](body, "structured_outputs")
	for _, text := range []json.RawMessage{format.JSONSchema.Schema, format.Schema, body["json_schema"], body["guided_json"], structured.JSON} {
		if len(text) > 0 && string(text) != "null" {
			d.json, d.schema = true, newSchema(text)
		}
	}

	d.stops = append(field[[]string](body, "stop"), field[string](body, "stop"))
	d.stops = slices.DeleteFunc(d.stops, func(stop string) bool { return stop == "" })
	return d
}

// schema returns a JSON schema, which it compiles on its first call. That is nil for one that is missing or cannot be compiled,
// such as one that refers to a file or a URL, which are never read.
type schema func() *jsonschema.Schema

func newSchema(text json.RawMessage) schema {
	return sync.OnceValue(func() *jsonschema.Schema {
		// Engines also take a schema as a string.
		var quoted string
		if json.Unmarshal(text, &quoted) == nil {
			text = []byte(quoted)
		}
		const name = "gainsay:///schema.json"
		compiler := jsonschema.NewCompiler()
		compiler.UseLoader(jsonschema.SchemeURLLoader{})
		compiler.UseRegexpEngine(lenientPattern)
		if document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text)); err != nil || compiler.AddResource(name, document) != nil {
			return nil
		}
		compiled, _ := compiler.Compile(name) // It is nil after an error.
		return compiled
	})
}

// fits reports whether text is JSON that fits the schema. Any JSON fits a nil one.
func (s schema) fits(text string) bool {
	var value any
	return json.Unmarshal([]byte(text), &value) == nil && (s() == nil || s().Validate(value) == nil)
}

// lenientPattern lets anything match a pattern that Go cannot compile, such as a lookahead, so that the rest of its schema still holds.
func lenientPattern(pattern string) (jsonschema.Regexp, error) {
	if re, err := regexp.Compile(pattern); err == nil {
		return re, nil
	}
	return regexp.Compile("")
}
