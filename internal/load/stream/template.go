package stream

import "bytes"

// maxTemplate bounds the event that a stream remembers.
const maxTemplate = 1 << 10

// template is the fast path. Nearly every event of a stream differs from the previous one only in its text, and comparing
// the two is several times as fast as scanning the JSON.
type template struct {
	// event is a data line with its text left out, and the blank line after it.
	event []byte
	// textAt is where the text goes.
	textAt int
}

// learn remembers line, whose JSON starts at offset, if all that it does is carry text.
func (t *template) learn(line []byte, offset int, c *chunk) {
	oneString := c.texts == 1 && c.textEnd > 0
	saysMore := c.failed || len(c.finish) > 0 || c.usage != (Usage{}) || c.hasCached
	if !oneString || saysMore || len(line) > maxTemplate {
		return
	}
	t.textAt = offset + c.textStart
	t.event = append(t.event[:0], line[:t.textAt]...)
	t.event = append(t.event, line[offset+c.textEnd:]...)
	t.event = append(t.event, "\n\n"...)
}

// match returns the length and the text of the event that data starts with, if it fits the template, and otherwise 0.
func (t *template) match(data []byte) (length int, text []byte) {
	if len(t.event) == 0 || !bytes.HasPrefix(data, t.event[:t.textAt]) {
		return 0, nil
	}
	end := stringEnd(data, t.textAt)
	if end <= t.textAt || !bytes.HasPrefix(data[end:], t.event[t.textAt:]) {
		return 0, nil
	}
	return end + len(t.event) - t.textAt, data[t.textAt:end]
}
