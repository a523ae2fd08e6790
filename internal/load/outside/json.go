package outside

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/input"
)

// object is a JSON object whose keys vary with the tool and its version.
type object map[string]json.RawMessage

func decode(text []byte) (object, error) {
	text = input.StandardJSON(text)
	var doc object
	err := json.Unmarshal(text, &doc)
	var syntax *json.SyntaxError
	if errors.As(err, &syntax) {
		return nil, errors.Newf("line %d: %v", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), err)
	}
	if err != nil || doc == nil {
		return nil, errors.New("it is not a JSON object")
	}
	return doc, nil
}

// child returns the object under key, or nil when there is none.
func (o object) child(key string) object { return as[object](o[key]) }

// as returns the zero value when raw is absent or of another type.
func as[T any](raw json.RawMessage) T {
	var value, zero T
	if json.Unmarshal(raw, &value) != nil {
		return zero
	}
	return value
}

func absent(raw json.RawMessage) bool { return len(raw) == 0 || string(raw) == "null" }

// number reads a finite number. Shell scripts tend to quote theirs.
func number(raw json.RawMessage) (float64, bool) {
	v, err := strconv.ParseFloat(string(bytes.Trim(raw, `" `)), 64)
	return v, err == nil && !math.IsNaN(v) && !math.IsInf(v, 0)
}
