package stream

import (
	"bytes"
	"net/http"
	"strconv"
)

// frameState is the part of the HTTP response that comes next.
type frameState uint8

const (
	statusLine frameState = iota
	headers
	chunkSize
	chunkData
	chunkEnd
	trailers
	sized
	untilClose
)

type framing struct {
	state     frameState
	line      []byte // a partial line from the previous read
	headBytes int
	status    int
	remaining int64
	hasLength bool
	chunked   bool
	keepAlive bool
}

// frame takes HTTP's framing off data and passes the body on.
func (p *Parser) frame(data []byte) {
	f := &p.framing
	for len(data) > 0 && !p.ended {
		switch f.state {
		case untilClose:
			p.body(data)
			return
		case chunkData, sized:
			n := min(int64(len(data)), f.remaining)
			p.body(data[:n])
			data = data[n:]
			if f.remaining -= n; f.remaining > 0 {
				return
			}
			if f.state == sized {
				p.endBody()
			}
			f.state = chunkEnd
		default:
			data = p.frameLine(data)
		}
	}
	if len(data) > 0 {
		f.keepAlive = false // bytes beyond the response would be taken for the next one
	}
}

// frameLine consumes one line of framing, or as much of it as data holds.
func (p *Parser) frameLine(data []byte) (rest []byte) {
	f := &p.framing
	line, rest, whole := cutLine(data)
	if f.state <= headers || f.state == trailers {
		f.headBytes += len(data) - len(rest)
	}
	if f.headBytes > maxHead || len(f.line)+len(line) > maxHead {
		p.fail(Foreign, nil, "the reply has over %d KiB of HTTP headers", maxHead>>10)
		return nil
	}
	if !whole || len(f.line) > 0 {
		f.line = append(f.line, line...)
		line = f.line
	}
	// Another protocol may never send a line end.
	if n := min(len(line), len(protocol)); f.state == statusLine && string(line[:n]) != protocol[:n] {
		p.fail(Foreign, nil, "the reply is not HTTP")
		return nil
	}
	if !whole {
		return nil
	}
	f.line = f.line[:0]
	if n := len(line); n > 0 && line[n-1] == '\r' {
		line = line[:n-1]
	}
	switch f.state {
	case statusLine:
		p.status(line)
	case headers:
		p.header(line)
	case chunkSize:
		p.chunk(line)
	case chunkEnd:
		f.state = chunkSize
		if len(line) > 0 {
			p.fail(Broken, nil, "a chunk of the HTTP body is longer than its stated size")
		}
	default:
		if len(line) == 0 {
			p.endBody()
		}
	}
	return rest
}

func cutLine(data []byte) (line, rest []byte, whole bool) {
	if i := bytes.IndexByte(data, '\n'); i >= 0 {
		return data[:i], data[i+1:], true
	}
	return data, nil, false
}

const protocol = "HTTP/1."

func (p *Parser) status(line []byte) {
	version, rest, _ := bytes.Cut(line, []byte(" "))
	code, _, _ := bytes.Cut(rest, []byte(" "))
	status, err := strconv.Atoi(string(code))
	if err != nil || status < 100 || status > 999 {
		p.fail(Foreign, nil, "the reply is not HTTP")
		return
	}
	f := &p.framing
	f.state, f.status, f.keepAlive = headers, status, string(version) == protocol+"1"
	f.hasLength, f.chunked = false, false
}

func (p *Parser) header(line []byte) {
	if len(line) == 0 {
		p.startBody()
		return
	}
	f := &p.framing
	name, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimSpace(value)
	is := func(b []byte, s string) bool { return len(b) == len(s) && bytes.EqualFold(b, []byte(s)) }
	switch {
	case is(name, "content-length"):
		n, err := strconv.ParseUint(string(value), 10, 62)
		if err != nil {
			p.fail(Foreign, nil, "the reply's Content-Length is no number")
		}
		f.remaining, f.hasLength = int64(n), true
	case is(name, "transfer-encoding"):
		f.chunked = is(value, "chunked")
	case is(name, "connection") && is(value, "close"):
		f.keepAlive = false
	case is(name, "content-encoding") && !is(value, "identity") && f.status == http.StatusOK:
		p.fail(Foreign, nil, "the reply is compressed, though the request forbade it")
	}
}

func (p *Parser) startBody() {
	f := &p.framing
	if f.status < http.StatusOK {
		f.state = statusLine // an interim response
		return
	}
	p.Status = f.status
	switch {
	case f.status == http.StatusNoContent, f.status == http.StatusNotModified, !f.chunked && f.hasLength && f.remaining == 0:
		p.endBody()
	case f.chunked:
		f.state = chunkSize
	case f.hasLength:
		f.state = sized
	default:
		f.state, f.keepAlive = untilClose, false
	}
}

func (p *Parser) chunk(line []byte) {
	var size int64
	digits := 0
	for ; digits < len(line) && digits < 15; digits++ {
		c := line[digits]
		if '0' <= c && c <= '9' {
			size = size<<4 | int64(c-'0')
		} else if c |= 0x20; 'a' <= c && c <= 'f' {
			size = size<<4 | int64(c-'a'+10)
		} else {
			break
		}
	}
	switch rest := line[digits:]; {
	case digits == 0 || len(rest) > 0 && rest[0] != ';' && rest[0] != ' ':
		p.fail(Broken, nil, "the HTTP body has a malformed chunk size")
	case size == 0:
		p.framing.state = trailers
	default:
		p.framing.state, p.framing.remaining = chunkData, size
	}
}

// body takes the next bytes of the decoded body.
func (p *Parser) body(data []byte) {
	if p.Status == http.StatusOK {
		p.scanEvents(data)
		return
	}
	e := &p.events
	if e.data = append(e.data, data[:min(len(data), maxHead-len(e.data))]...); len(e.data) == maxHead {
		p.endBody()
	}
}
