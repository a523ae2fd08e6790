package task

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/input"
)

// item is one line of the stored form of qa, gsm8k and choice. It holds only
// what is asked and expected, so that equal items hash equal whatever the
// format, encoding and spare columns of the file that they came from.
type item struct {
	ID      string   `json:"id"`
	Prompt  string   `json:"prompt"`
	Answer  string   `json:"answer,omitempty"`
	Choices []string `json:"choices,omitempty"`
	Gold    int      `json:"gold,omitempty"`
}

type items []item

func (s items) Len() int           { return len(s) }
func (s items) ID(item int) string { return s[item].ID }

// maxID keeps an id small, since every answer repeats it.
const maxID = 1024

// readDistinct returns the first r.limit items that ask different things, and counts in the spec those that it passed over.
func (r request) readDistinct(path string, parse func(input.Row) (item, error), columns input.Columns) (items, error) {
	seen := prompts{}
	return readItems(path, parse, columns, func(it item, kept int) bool {
		if r.limit > 0 && kept == r.limit {
			return false
		}
		repeated := seen.repeats(strings.Join(append([]string{it.Prompt}, it.Choices...), "\x00"), it.Answer)
		if repeated {
			r.spec.Duplicates++
		}
		return !repeated
	})
}

// prompts holds the hashes of the prompts that have been read. Copies of one question are right or wrong together, so
// counting each as an item would make the statistics far too sure.
type prompts map[[sha256.Size]byte]bool

// repeats adds a prompt, and reports whether it was there already. One that differs only in letter case or
// spacing is the same prompt too, unless it expects another answer.
func (p prompts) repeats(prompt, answer string) bool {
	exact := sha256.Sum256([]byte(strings.TrimSpace(prompt)))
	loose := sha256.Sum256([]byte(strings.Join(strings.Fields(fold(prompt)), " ") + "\x00" + fold(answer)))
	repeated := p[exact] || p[loose]
	p[exact], p[loose] = true, true
	return repeated
}

// Distinct counts a task's distinct questions. That is fewer than its items only for data that commit be85cd9 stored.
func Distinct(t Task) int {
	seen := prompts{}
	for item := range t.Len() {
		q := t.Question(item)
		seen[sha256.Sum256(fmt.Appendf(nil, "%s\x00%q", strings.TrimSpace(q.Prompt), q.Continuations))] = true
	}
	return len(seen)
}

// readItems makes an item of each row, and returns those that keep accepts, given how many it has accepted. The other rows are
// checked all the same. A row without an id gets its index from 0, like lm-eval's doc_id.
func readItems(path string, parse func(input.Row) (item, error), columns input.Columns, keep func(it item, kept int) bool) (items, error) {
	var all items
	var kept input.Kept
	lineOf := map[string]int{}
	err := input.Each(path, columns, func(row input.Row) error {
		it, err := parse(row)
		if err != nil {
			return errors.Wrapf(err, "%s:%d", path, row.Line)
		}
		if it.ID = strings.TrimSpace(row.Fields["id"]); it.ID == "" {
			it.ID = strconv.Itoa(len(lineOf))
		}
		if len(it.ID) > maxID {
			return badinput.Errorf("Use a short name as the id.", "%s:%d: the id is over %d bytes", path, row.Line, maxID)
		}
		if first, taken := lineOf[it.ID]; taken {
			return badinput.Errorf("Give each item an id of its own, or leave all ids out.",
				"%s:%d: the id %q is a duplicate of the one on line %d", path, row.Line, excerpt(it.ID), first)
		}
		lineOf[it.ID] = row.Line
		if keep(it, len(all)) {
			all = append(all, it)
		} else {
			it = item{ID: it.ID}
		}
		return kept.Add(path, row, it.size())
	})
	return all, err
}

// size estimates the memory that the item takes.
func (it item) size() int {
	const itemBytes, choiceBytes = 128, 16
	bytes := itemBytes + len(it.ID) + len(it.Prompt) + len(it.Answer)
	for _, choice := range it.Choices {
		bytes += choiceBytes + len(choice)
	}
	return bytes
}

// nonBlank returns the value of a field that may not be blank, untrimmed.
func nonBlank(row input.Row, name string) (string, error) {
	value := row.Fields[name]
	if strings.TrimSpace(value) == "" {
		return "", badinput.Errorf("Fill it in, or remove the row.", "the %s is empty", name)
	}
	return value, nil
}

func (s items) encode() ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	for _, it := range s {
		if err := enc.Encode(it); err != nil {
			return nil, errors.Wrapf(err, "encoding the item %s", it.ID)
		}
	}
	return buf.Bytes(), nil
}

func decodeItems(spec events.Accuracy, blob []byte) (items, error) {
	var all items
	for dec := json.NewDecoder(bytes.NewReader(blob)); dec.More(); {
		var it item
		if err := dec.Decode(&it); err != nil {
			return nil, errors.Wrapf(err, "reading the stored items of the task %s", spec.Task)
		}
		all = append(all, it)
	}
	if len(all) == 0 || len(all) != spec.Items {
		return nil, errors.Newf("the task %s should have %d items, but its data holds %d", spec.Task, spec.Items, len(all))
	}
	return all, nil
}
