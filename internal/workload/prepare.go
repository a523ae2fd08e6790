package workload

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/badinput"
	"gainsay/internal/input"
)

// stored is a workload's data as the log keeps it. It is checked, unscaled, and
// the same however the user's file was saved.
type stored struct {
	Kind    string   `json:"kind"`
	Prompts []prompt `json:"prompts,omitempty"`
	// Skipped counts the rows that had no prompt to give.
	Skipped int     `json:"skipped,omitempty"`
	Traces  []trace `json:"traces,omitempty"`
}

// Prepare checks a workload and the user's file or folder. It returns the data
// in its stored form and cites that in w.Data, or returns nil for a kind without
// data. Every error is bad input.
func Prepare(w *events.Workload, path string) (blob []byte, err error) {
	if w.Kind != kindCommand {
		if err := check(*w); err != nil {
			return nil, err
		}
	}
	switch dataless := w.Kind == kindSynthetic || w.Kind == kindCommand; {
	case dataless && path == "":
		return nil, nil
	case dataless:
		return nil, badinput.Errorf("Set kind to prompts, mooncake or agentx, or remove data.", "a %s workload reads no data, so %s would be ignored", w.Kind, path)
	case path == "":
		return nil, badinput.Errorf("Set data to the file to replay.", "a workload of kind %s needs data", w.Kind)
	}
	data := stored{Kind: w.Kind}
	switch w.Kind {
	case kindPrompts:
		data.Prompts, data.Skipped, err = readPrompts(path)
	case kindMooncake:
		data.Traces, err = readMooncake(path)
	case kindAgentX:
		data.Traces, err = readWEKA(path)
	}
	if err != nil {
		return nil, err
	}
	if blob, err = json.Marshal(data); err != nil {
		return nil, errors.Wrapf(err, "storing %s", path)
	}
	sum := sha256.Sum256(blob)
	w.Data = &events.Blob{SHA256: hex.EncodeToString(sum[:]), Bytes: int64(len(blob))}
	return blob, nil
}

func decodeStored(kind string, blob []byte) (stored, error) {
	var data stored
	if kind == kindSynthetic {
		return data, nil
	}
	if err := json.Unmarshal(blob, &data); err != nil {
		return data, errors.Wrap(err, "reading the stored workload")
	}
	// A bundle may come from anyone, so sizes are checked again.
	sound := len(data.Traces) > 0 && !slices.ContainsFunc(data.Traces, func(t trace) bool { return t.BlockTokens < 1 || !soundCalls(t.Calls) })
	if kind == kindPrompts {
		sound = len(data.Prompts) > 0 && !slices.ContainsFunc(data.Prompts, func(p prompt) bool { return len(p.Messages) == 0 })
	}
	if data.Kind != kind || !sound {
		return data, errors.Newf("the stored data is not a workload of kind %s", kind)
	}
	return data, nil
}

// rowError places an error in a user's file.
func rowError(path string, line int, err error, hint string) error {
	return badinput.Mark(errors.Wrapf(err, "%s:%d", path, line), hint)
}

// field returns the first of the named fields that a row has and has not left blank.
func field(row input.Row, names ...string) (name, value string) {
	for _, name := range names {
		if value := row.Fields[name]; strings.TrimSpace(value) != "" {
			return name, value
		}
	}
	return names[0], ""
}

// number reads a number from 0 to limit.
func number(name, text string, limit float64) (float64, error) {
	if text == "" {
		return 0, errors.Newf("%s is missing", name)
	}
	x, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || !(x >= 0 && x <= limit) {
		return 0, errors.Newf("%s must be a plain number from 0 to %.0f, not %.40q", name, limit, text)
	}
	return x, nil
}

// tokenCount reads a whole number of at least least. It takes 128.0, which data frames write.
func tokenCount(name, text string, least int) (int, error) {
	if text == "" {
		return 0, errors.Newf("%s is missing", name)
	}
	x, err := number(name, text, maxTokens)
	// 1.000 is a thousand in some places.
	_, decimals, _ := strings.Cut(strings.TrimSpace(text), ".")
	if err != nil || x != math.Trunc(x) || int(x) < least || len(decimals) == 3 {
		return 0, errors.Newf("%s must be a whole number from %d to %d, not %.40q", name, least, maxTokens, text)
	}
	return int(x), nil
}
