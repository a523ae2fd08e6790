package workload

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/badinput"
	"gainsay/internal/base/input"
	"gainsay/internal/base/limit"
)

const (
	wekaHint = `A WEKA trace is an object such as {"block_size": 64, "requests": [{"t": 0, "in": 130, "out": 20, "hash_ids": [1, 2]}]}.`
	// maxPause is AgentX's cap on a session's idle time. People leave sessions open overnight.
	maxPause = 300 * time.Second
)

// readWEKA reads a file of one or more traces, or a folder of such files.
func readWEKA(path string) ([]trace, error) {
	files, err := traceFiles(path)
	if err != nil {
		return nil, err
	}
	var traces []trace
	var kept input.Kept
	for _, file := range files {
		err := input.Each(file, input.Columns{Required: []string{"requests"}}, func(row input.Row) error {
			t, err := parseWEKA(row)
			if err != nil {
				return rowError(file, row.Line, err, wekaHint)
			}
			traces = append(traces, t)
			return kept.Add(file, row, call{Subagents: [][]call{t.Calls}}.size())
		})
		if err != nil {
			return nil, err
		}
	}
	return traces, nil
}

func traceFiles(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		// Reading it says what is wrong with it.
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, badinput.Mark(errors.WithStack(err), "Check the folder's permissions.")
	}
	var files []string
	for _, entry := range entries {
		name := strings.TrimSuffix(strings.ToLower(entry.Name()), ".gz")
		if ext := filepath.Ext(name); !entry.IsDir() && !strings.HasPrefix(name, ".") && (ext == ".json" || ext == ".jsonl") {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	if len(files) == 0 {
		return nil, badinput.Errorf("Name the folder that holds the traces themselves.", "%s has no .json or .jsonl files", path)
	}
	return files, nil
}

// wekaItem is a request or a subagent. Numbers stay raw so that an error can quote them.
type wekaItem struct {
	Type     string          `json:"type"`
	Status   string          `json:"status"`
	T        json.RawMessage `json:"t"`
	In       json.RawMessage `json:"in"`
	Out      json.RawMessage `json:"out"`
	API      json.RawMessage `json:"api_time"`
	Think    json.RawMessage `json:"think_time"`
	HashIDs  json.RawMessage `json:"hash_ids"`
	Requests []wekaItem      `json:"requests"`
}

func plain(raw json.RawMessage) string {
	if string(raw) == "null" {
		return ""
	}
	return strings.Trim(string(raw), `"`)
}

// seconds reads an optional time.
func seconds(name string, raw json.RawMessage) (d time.Duration, given bool, err error) {
	if plain(raw) == "" {
		return 0, false, nil
	}
	s, err := number(name, plain(raw), maxTraceTime.Seconds())
	return time.Duration(s * float64(time.Second)).Round(time.Microsecond), true, err
}

// wekaReader reads one trace, whose subagents share its block ids.
type wekaReader struct {
	blockTokens int
	ids         blockIDs
	serial      int
}

func parseWEKA(row input.Row) (t trace, err error) {
	if id := row.Fields["id"]; id != "" {
		defer func() { err = errors.Wrapf(err, "trace %.60q", id) }()
	}
	if scope := row.Fields["hash_id_scope"]; scope != "" && scope != "local" {
		return t, errors.Newf("hash_id_scope is %.40q, and only local can be replayed", scope)
	}
	if t.BlockTokens, err = tokenCount("block_size", cmp.Or(row.Fields["block_size"], "64"), 1); err != nil {
		return t, err
	}
	var items []wekaItem
	if err := json.Unmarshal([]byte(row.Fields["requests"]), &items); err != nil {
		if wrong := (*json.UnmarshalTypeError)(nil); errors.As(err, &wrong) && wrong.Field != "" {
			return t, errors.Newf("a request's %s cannot be a JSON %s", wrong.Field, wrong.Value)
		}
		return t, errors.New("requests must be a list of objects")
	}
	r := wekaReader{blockTokens: t.BlockTokens, ids: blockIDs{}}
	if t.Calls, _, err = r.conversation("requests", items, 0, 0); err == nil && len(t.Calls) == 0 {
		err = errors.New("there are no requests")
	}
	return t, err
}

// conversation reads the items of a trace or of a subagent that began at start,
// and returns when it ended. Pauses are measured from the end of whatever a step
// waits for, so that the recorded server's own latency is left out.
func (r *wekaReader) conversation(where string, items []wekaItem, start time.Duration, depth int) (calls []call, end time.Duration, err error) {
	if depth > limit.SubagentDepth {
		return nil, 0, errors.Newf("%s: subagents are nested more than %d deep", where, limit.SubagentDepth)
	}
	// Some converters count a subagent's times from its start, and some from the trace's.
	var origin time.Duration
	end = start
	// spawned is the earliest time at which the subagents since the last request could start.
	spawned, waited := start, false
	// Nothing waits for the subagents that follow the last request.
	closing := len(items)
	for closing > 0 && items[closing-1].Type == "subagent" {
		closing--
	}
	for i, item := range items {
		where := fmt.Sprintf("%s[%d]", where, i)
		at, given, err := seconds("t", item.T)
		if err != nil {
			return nil, 0, errors.Wrap(err, where)
		}
		if i == 0 && given && at < start {
			origin = start
		}
		at += origin
		if !given {
			at = end
		}
		if item.Type == "subagent" {
			sub, subEnd, err := r.conversation(where+".requests", item.Requests, at, depth+1)
			if err != nil {
				return nil, 0, err
			}
			if len(sub) == 0 {
				continue
			}
			sub[0].Think = pause(at - spawned + sub[0].Think)
			background := item.Status == "async_launched" || i >= closing
			calls = spawn(calls, sub, background)
			if !background {
				end, waited = max(end, subEnd), true
			}
			continue
		}
		c, api, recorded, err := r.request(item)
		if err != nil {
			return nil, 0, errors.Wrap(err, where)
		}
		// A recorded think_time includes the time that subagents ran for.
		if !recorded || waited {
			c.Think = at - end
		}
		c.Think = pause(c.Think)
		if len(calls) == 0 && depth == 0 {
			c.Think = 0
		}
		calls = append(calls, c)
		end, spawned, waited = at+api, at+api, false
	}
	return calls, end, nil
}

func pause(d time.Duration) time.Duration { return min(max(d, 0), maxPause) }

// spawn adds a subagent to those that began since the last request. They form at
// most two groups, and the one that nobody waits for goes first, so all start together.
func spawn(calls []call, sub []call, background bool) []call {
	first := len(calls)
	for first > 0 && len(calls[first-1].Subagents) > 0 {
		first--
		if calls[first].Background == background {
			calls[first].Subagents = append(calls[first].Subagents, sub)
			return calls
		}
	}
	if !background {
		first = len(calls)
	}
	return slices.Insert(calls, first, call{Subagents: [][]call{sub}, Background: background})
}

// request also returns how long the recorded reply took, and whether there was a think_time.
func (r *wekaReader) request(item wekaItem) (c call, api time.Duration, recorded bool, err error) {
	if item.Type != "" && item.Type != "n" && item.Type != "s" {
		return c, 0, false, errors.Newf("type must be n, s or subagent, not %.40q", item.Type)
	}
	if c.In, err = tokenCount("in", plain(item.In), 0); err != nil {
		return c, 0, false, err
	}
	if c.Out, err = tokenCount("out", plain(item.Out), 0); err != nil {
		return c, 0, false, err
	}
	if api, _, err = seconds("api_time", item.API); err != nil {
		return c, 0, false, err
	}
	if c.Think, recorded, err = seconds("think_time", item.Think); err != nil {
		return c, 0, false, err
	}
	var blocks int
	if c.Blocks, blocks, err = r.ids.parse(string(item.HashIDs)); err == nil && blocks > (c.In+r.blockTokens-1)/r.blockTokens {
		err = errors.Newf("%d hash_ids are too many for %d tokens in blocks of %d", blocks, c.In, r.blockTokens)
	}
	r.serial++
	c.In, c.Serial = max(c.In, 1), r.serial
	return c, api, recorded, err
}
