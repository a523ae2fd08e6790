package stream

import "bytes"

type eventState struct {
	line         []byte // a partial line from the previous read
	data         []byte // data lines that are not yet a whole JSON value
	nonEventText []byte // the start of the body, to quote if it turns out to have no events
	afterCR      bool   // the last line ended in CR, so an LF that follows is part of that ending
	isError      bool   // the current event is named "error"
	seen         bool   // there has been a data line
}

// scanEvents splits the body into lines, which may end in LF, CRLF or CR.
func (p *Parser) scanEvents(data []byte) {
	e := &p.events
	for len(data) > 0 && !p.ended && !p.sawDone {
		if e.afterCR && data[0] == '\n' {
			data, e.afterCR = data[1:], false
			continue
		}
		if n, text := p.template.match(data); n > 0 && len(e.line) == 0 && len(e.data) == 0 && !e.isError {
			data, e.afterCR = data[n:], false
			p.Text.add(text)
			p.text()
			continue
		}
		end := bytes.IndexByte(data, '\n')
		if end < 0 {
			end = len(data)
		}
		if cr := bytes.IndexByte(data[:end], '\r'); cr >= 0 {
			end = cr
		}
		if len(e.line)+len(e.data)+end > maxEvent {
			p.fail(Broken, nil, "the stream has an event of over %d MiB", maxEvent>>20)
			return
		}
		line := data[:end]
		if end == len(data) || len(e.line) > 0 {
			e.line = append(e.line, line...)
			line = e.line
		}
		e.afterCR = false
		if end == len(data) {
			return
		}
		e.line, e.afterCR, data = e.line[:0], data[end] == '\r', data[end+1:]
		p.eventLine(line)
	}
}

// flushEvents ends the last line and the last event when the body ends.
func (p *Parser) flushEvents() {
	if line := p.events.line; len(line) > 0 && !p.ended && !p.sawDone {
		p.eventLine(line)
	}
	p.eventLine(nil)
}

const byteOrderMark = "\xef\xbb\xbf"

func (p *Parser) eventLine(line []byte) {
	e := &p.events
	if len(line) == 0 {
		if len(e.data) > 0 {
			p.fail(Broken, e.data, "the stream has an event that is not JSON")
		}
		e.isError = false
		return
	}
	p.textLast = false
	if !e.seen {
		line = bytes.TrimPrefix(line, []byte(byteOrderMark))
	}
	name, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimLeft(value, " ")
	switch string(name) {
	case "data":
		e.seen = true
		p.dataLine(line, value)
	case "event":
		e.isError = string(value) == "error"
	case "error": // older builds of llama-server
		p.fail(Broken, value, streamError)
	case "", "id", "retry":
	default:
		if !e.seen && len(e.nonEventText) < maxHead {
			e.nonEventText = append(append(e.nonEventText, line[:min(len(line), maxHead)]...), '\n')
		}
	}
}

const streamError = "the stream carried an error"

// dataLine acts on an event as soon as its data is a whole JSON value. Waiting
// for the blank line could only make its time later.
func (p *Parser) dataLine(line, value []byte) {
	e := &p.events
	joined := len(e.data) > 0
	if joined {
		e.data = append(append(e.data, '\n'), value...)
		value = e.data
	}
	switch {
	case len(value) == 0:
		return
	case e.isError:
		p.fail(Broken, value, streamError)
		return
	case bytes.HasPrefix(value, []byte("[DONE]")):
		p.sawDone, e.data = true, e.data[:0]
		return
	}
	c := chunk{text: p.Text}
	// Each further line rescans the whole event, which is quadratic, so its size is limited.
	if joined && len(value) > maxHead {
		p.fail(Broken, nil, "the stream has an event of many lines and over %d KiB", maxHead>>10)
		return
	} else if !c.scan(value) {
		if !joined {
			e.data = append(e.data, value...)
		}
		return
	}
	e.data = e.data[:0]
	if !joined {
		p.template.learn(line, len(line)-len(value), &c)
	}
	p.apply(&c, value)
}

func (p *Parser) apply(c *chunk, event []byte) {
	if c.failed {
		p.fail(Broken, event, streamError)
		return
	}
	p.count(c)
	if c.texts > 0 {
		p.text()
	}
	if len(c.finish) > 0 && !p.ended {
		p.Finish, p.End = finishReason(c.finish), p.at
		if p.Finish == "abort" || p.Finish == "error" {
			p.fail(Broken, nil, "the server ended the reply with finish reason %q", p.Finish)
		}
	}
	p.counted = p.Usage.Completion
}

// count notes what an event shows of how many tokens have been produced.
func (p *Parser) count(c *chunk) {
	p.Text = c.text
	p.sawReasoning = p.sawReasoning || c.hasReasoning
	if c.reasoningTokens > 0 && !p.sawReasoning {
		p.HiddenReasoning = c.reasoningTokens
	}
	if c.hasParts {
		p.Parts++
	}
	if c.texts == 0 && c.hasChoice && len(c.finish) == 0 && (p.sawChoice || !c.hasRole) {
		p.Empty++
	}
	// Ollama sends an all-zero usage before the real one.
	if u := c.usage; u.Prompt > 0 || u.Completion > 0 {
		p.Usage.Prompt, p.Usage.Completion = u.Prompt, u.Completion
	}
	if c.hasCached {
		p.Usage.Cached = c.usage.Cached
	}
	p.sawChoice = p.sawChoice || c.hasChoice
}

// finishReason converts to a string, without allocating for the usual reasons.
func finishReason(reason []byte) string {
	switch string(reason) {
	case "length":
		return "length"
	case "stop":
		return "stop"
	}
	return string(reason[:min(len(reason), 32)])
}
