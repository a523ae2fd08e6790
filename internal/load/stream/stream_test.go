package stream

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const (
	chunkedHead = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
	oldHead     = "HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
	role        = `data: {"choices":[{"delta":{"role":"assistant","content":""}}]}` + "\n\n"
	finish      = `data: {"choices":[{"delta":{},"finish_reason":"length"}]}` + "\n\n"
	usage       = `data: {"choices":[],"usage":{"prompt_tokens":7,"completion_tokens":5}}` + "\n\n"
	done        = "data: [DONE]\n\n"
)

func delta(members string) string {
	return `data: {"id":"c1","choices":[{"index":0,"delta":{` + members + `},"finish_reason":null}]}` + "\n\n"
}

func token(text string) string { return delta(`"content":"` + text + `"`) }

func framed(part string) string { return fmt.Sprintf("%x\r\n%s\r\n", len(part), part) }

func chunked(parts ...string) string {
	response := chunkedHead
	for _, part := range parts {
		response += framed(part)
	}
	return response + "0\r\n\r\n"
}

// parse feeds a response in pieces of the given size, and then closes the connection.
func parse(response string, size int) *Parser {
	p := &Parser{}
	p.Reset(5, nil)
	for data := []byte(response); len(data) > 0; data = data[min(size, len(data)):] {
		p.Feed(Read{Data: data[:min(size, len(data))]})
	}
	p.Close(0, "")
	return p
}

var responses = []struct {
	name, response string
	chunks         int
	usage          Usage
	fault          string // part of its description or body
	reusable       bool
}{
	{"role, text, finish and usage", chunked(role, token("a"), token("é"), finish, usage, done), 2, Usage{7, 5, -1}, "", true},
	{"null content and timings", chunked(delta(`"role":"assistant","content":null`), token("a"), finish,
		`data: {"choices":[],"usage":{"completion_tokens":5,"prompt_tokens":7},"timings":{"cache_n":3,"prompt_ms":1.5e1}}`+"\n\n", done), 1, Usage{7, 5, 3}, "", true},
	{"HTTP/1.0 with comments", oldHead + ": keepalive 2048/9000\n\n:\n\n" + token("a") + finish + usage + done, 1, Usage{7, 5, -1}, "", false},
	{"both reasoning fields and tool calls", chunked(delta(`"reasoning":"a","content":""`), delta(`"reasoning_content":"b"`),
		delta(`"tool_calls":[{"function":{"arguments":"{"}}]`), delta(`"tool_calls":[]`), finish, done), 3, Usage{0, 0, -1}, "", true},
	{"completions with zero usage on every chunk", chunked(`data: {"choices":[{"text":"a","finish_reason":"length"}],"usage":{"prompt_tokens":7,"completion_tokens":5,"prompt_tokens_details":{"cached_tokens":0}}}`+"\n\n",
		`data: {"choices":[{"text":""}],"usage":{"prompt_tokens":0,"completion_tokens":0}}`+"\n\n", done), 1, Usage{7, 5, 0}, "", true},
	{"empty text in a familiar event", chunked(token("a"), token(""), token(`\"`), token(`\\`), finish, done), 3, Usage{0, 0, -1}, "", true},
	{"text that looks like an error", chunked(token(`\"error\":{\"a\":1}`), token("[DONE]"), delta(`"x":{"error":"no","content":"no"}`), finish, done), 2, Usage{0, 0, -1}, "", true},
	{"CRLF", chunked(strings.ReplaceAll(token("a")+token("b")+finish+done, "\n", "\r\n")), 2, Usage{0, 0, -1}, "", true},
	{"CR and a byte order mark", chunked(byteOrderMark + strings.ReplaceAll(token("a")+finish+done, "\n", "\r")), 1, Usage{0, 0, -1}, "", true},
	{"an event over two lines", chunked("data:{\"choices\": [\ndata: {\"text\": \"a\"} ], \"error\": null}\n\n", finish), 1, Usage{0, 0, -1}, "", true},
	{"an interim response and a length", "HTTP/1.1 100 Continue\r\n\r\n" + fmt.Sprintf("HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n", len(token("a")+finish)) + token("a") + finish, 1, Usage{0, 0, -1}, "", true},
	{"no end to the body after [DONE]", chunkedHead + framed(token("a")+finish+done), 1, Usage{0, 0, -1}, "", false},

	{"an error and then [DONE]", chunked(token("a"), token("b"), `data: {"error":{"message":"engine died"}}`+"\n\n", done), 2, Usage{0, 0, -1}, "engine died", false},
	{"an error as a string", chunked(`data: {"error":"busy"}` + "\n\n"), 0, Usage{0, 0, -1}, "busy", false},
	{"a flat error", chunked(`data: {"object":"error","message":"flat"}` + "\n\n"), 0, Usage{0, 0, -1}, "flat", false},
	{"a named error event", chunked(token("a"), "event: error\n"+token("b")), 1, Usage{0, 0, -1}, "carried an error", false},
	{"an aborted reply", chunked(token("a"), strings.Replace(finish, "length", "abort", 1), done), 1, Usage{0, 0, -1}, "abort", false},
	{"no finish reason", chunked(token("a"), done), 1, Usage{0, 0, -1}, "no finish reason", false},
	{"no text", chunked(role, finish, done), 0, Usage{0, 0, -1}, "no text", false},
	{"a cut connection", chunkedHead + framed(token("a")), 1, Usage{0, 0, -1}, "closed the connection after 1", false},
	{"a cut HTTP/1.0 reply", oldHead + token("a") + `data: {"cho`, 1, Usage{0, 0, -1}, "not JSON", false},
	{"a rejection", "HTTP/1.1 404 Not Found\r\nContent-Length: 16\r\n\r\n{\"error\":\"what\"}", 0, Usage{0, 0, -1}, "what", false},
	{"a web page", oldHead + "<html>Welcome</html>", 0, Usage{0, 0, -1}, "Welcome", false},
	{"another protocol", "SSH-2.0-OpenSSH", 0, Usage{0, 0, -1}, "not HTTP", false},
	{"a bad chunk size", chunkedHead + "xyz\r\n", 0, Usage{0, 0, -1}, "chunk size", false},
	{"silence", "", 0, Usage{0, 0, -1}, "without answering", false},
}

func TestEachResponseReadsTheSameWhereverItIsCut(t *testing.T) {
	for _, c := range responses {
		t.Run(c.name, func(t *testing.T) {
			for size := 1; size <= len(c.response)+1; size++ {
				p := parse(c.response, size)
				fault := ""
				if p.Fault != nil {
					fault = p.Fault.What + " " + string(p.Fault.Body)
				}
				switch {
				case p.Chunks != c.chunks:
					t.Fatalf("in pieces of %d: %d chunks, want %d", size, p.Chunks, c.chunks)
				case p.Usage != c.usage:
					t.Fatalf("in pieces of %d: usage %v, want %v", size, p.Usage, c.usage)
				case p.Reusable() != c.reusable:
					t.Fatalf("in pieces of %d: reusable is %t, want %t", size, p.Reusable(), c.reusable)
				case (fault == "") != (c.fault == "") || !strings.Contains(fault, c.fault):
					t.Fatalf("in pieces of %d: fault %q, want %q", size, fault, c.fault)
				}
			}
		})
	}
}

func TestOnlyTextIsTimedAndOnlyUncertainTimesCarryLag(t *testing.T) {
	var p Parser
	p.Reset(0, nil)
	for _, r := range []Read{
		{Data: []byte(oldHead + role), At: 1, Lag: 1000},
		{Data: []byte(role + token("a")), At: 200, Lag: 1000, Stamped: true},
		{Data: []byte(": ping\n\n"), At: 205, Lag: 1000},
		{Data: []byte(token("b") + token("c")), At: 220, Lag: 7, Stamped: true},
		{Data: []byte(token("d")), At: 230, Lag: 2},
		{Data: []byte(finish), At: 240},
		{Data: []byte(usage + done), At: 900},
	} {
		p.Feed(r)
	}
	p.Close(999, "")
	want := Reply{
		Status: 200, Chunks: 4, Visible: 4, First: 200, Gaps: []time.Duration{20, 0, 10}, End: 240, LaterLag: 9, Usage: Usage{7, 5, -1}, Finish: "length",
		Text: Text{Bytes: 4, Visible: 4, Pieces: 1}, FirstBytes: 1, Empty: 1, FirstTokens: 2,
	}
	if diff := cmp.Diff(want, p.Reply, cmpopts.IgnoreUnexported(Text{})); diff != "" {
		t.Error(diff)
	}
}

func TestTextMeasuresTheSameHoweverItIsEscapedOrSplit(t *testing.T) {
	want := Text{Bytes: len("Say hello, é你😀\n"), Visible: 18, Words: 2, Pieces: 15}
	for _, events := range []string{
		token(`Say hello, é你😀\n`),
		token(`Say hello, \u00e9\u4f60\ud83d\ude00\u000a`),
		token("Say") + token(" hel") + token("lo") + token(", ") + token(`é你😀\n`),
		delta(`"reasoning":"Say "`) + delta(`"tool_calls":[{"id":"x","function":{"name":"hello","arguments":", é你😀\n"}}]`),
	} {
		if diff := cmp.Diff(want, parse(chunked(events, finish, done), 1<<10).Text, cmpopts.IgnoreUnexported(Text{})); diff != "" {
			t.Errorf("%s%s", events, diff)
		}
	}
}

func TestTextThatSharesATimestampWithLaterBytesCarriesLag(t *testing.T) {
	for later, want := range map[string]time.Duration{"": 0, token("b")[:20]: 300, ": ping\n\n": 300, finish: 300} {
		var p Parser
		p.Reset(0, nil)
		p.Feed(Read{Data: []byte(oldHead + token("a") + later), At: 400, Lag: 300, Stamped: true})
		if p.FirstLag != want {
			t.Errorf("before %q the lag is %v, want %v", later, p.FirstLag, want)
		}
	}
}

func TestAnEndlessResponseEndsInBoundedMemory(t *testing.T) {
	for name, c := range map[string]struct{ start, repeat string }{
		"headers":    {"HTTP/1.1 200 OK\r\n", "X: y\r\n"},
		"interim":    {"", "HTTP/1.1 100 Continue\r\n\r\n"},
		"error body": {"HTTP/1.1 500 No\r\n\r\n", "trace "},
		"line":       {oldHead + "data: ", "xxxxxxxx"},
		"data lines": {oldHead, "data: {{{{{{{{{{{{{{{{\n"},
		"tokens":     {oldHead, token("a")},
	} {
		var p Parser
		p.Reset(5, nil)
		p.Feed(Read{Data: []byte(c.start)})
		piece := []byte(strings.Repeat(c.repeat, 1000))
		for fed := 0; !p.Ended() && fed < 2*maxEvent; fed += len(piece) {
			p.Feed(Read{Data: piece})
		}
		if p.Fault == nil {
			t.Errorf("endless %s did not fail", name)
		}
	}
	var p Parser
	p.Reset(0, nil)
	p.Feed(Read{Data: []byte(oldHead + strings.Repeat(token("a"), MaxGaps+100))})
	if len(p.Gaps) != MaxGaps || p.Chunks != MaxGaps+100 {
		t.Errorf("kept %d gaps of %d chunks", len(p.Gaps), p.Chunks)
	}
}

// streaming is a parser in mid-reply, and the bytes of a further token in each of two shapes.
func streaming() (*Parser, [2]Read) {
	p := &Parser{}
	p.Reset(0, make([]time.Duration, 0, MaxGaps))
	p.Feed(Read{Data: []byte(chunkedHead)})
	event := `data: {"id":"chatcmpl-8f3b2a1c9d","object":"chat.completion.chunk","created":%d,"model":"org/model-8B","choices":[{"index":0,"delta":{"content":" word"},"logprobs":null,"finish_reason":null}]}` + "\n\n"
	return p, [2]Read{{Data: []byte(framed(fmt.Sprintf(event, 1)))}, {Data: []byte(framed(fmt.Sprintf(event, 2)))}}
}

func TestATokenAllocatesNothing(t *testing.T) {
	p, reads := streaming()
	allocations := testing.AllocsPerRun(100, func() {
		p.Feed(reads[0])
		p.Feed(reads[0])
		p.Feed(Read{Data: reads[1].Data[:50]})
		p.Feed(Read{Data: reads[1].Data[50:]})
	})
	if allocations != 0 || p.Chunks != 303 {
		t.Errorf("%v allocations, %d chunks", allocations, p.Chunks)
	}
}

func BenchmarkToken(b *testing.B) {
	for shapes, name := range []string{"like the last", "of a new shape"} {
		b.Run(name, func(b *testing.B) {
			p, reads := streaming()
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				p.Feed(reads[i&shapes])
			}
		})
	}
}

// Reading byte by byte never takes the fast path, so this also holds the two paths against each other.
func FuzzCutsChangeNothing(f *testing.F) {
	for _, c := range responses {
		f.Add(c.response, uint8(7))
	}
	f.Add(oldHead+token("a")+token("b")+token(`c\`)+token("d")+finish, uint8(90))
	f.Fuzz(func(t *testing.T, response string, size uint8) {
		whole := parse(response, len(response))
		if !whole.Ended() || whole.Fault == nil && whole.Chunks == 0 {
			t.Fatalf("settled as %+v", whole.Reply)
		}
		for _, size := range []int{1, int(size) + 1} {
			if diff := cmp.Diff(whole.Reply, parse(response, size).Reply, cmpopts.EquateEmpty(), cmpopts.EquateComparable(Text{})); diff != "" {
				t.Fatalf("in pieces of %d: %s", size, diff)
			}
		}
	})
}

func FuzzTheScannerAgreesWithEncodingJSON(f *testing.F) {
	f.Add("a", `{"content":[1,{"text":"x"}]}`, uint16(3))
	f.Add("", `"é\"\\"`, uint16(0))
	f.Add("\n\"", ` [ -1.5e+3 , true , { } ] `, uint16(900))
	f.Fuzz(func(t *testing.T, text, other string, tokens uint16) {
		if !json.Valid([]byte(other)) || strings.Count(other, "[")+strings.Count(other, "{") > maxDepth/2 {
			return
		}
		quoted, _ := json.Marshal(text)
		event := fmt.Sprintf(`{"x":%s,"choices":[{"logprobs":%[1]s,"delta":{"content":%s}}],"usage":{"completion_tokens":%d}}`, other, quoted, tokens)
		var c chunk
		if !c.scan([]byte(event)) || (c.texts == 1) != (text != "") || c.usage.Completion != int(tokens) || c.failed {
			t.Fatalf("%s read as %+v", event, c)
		}
		if c.scan([]byte(event[:int(tokens)%len(event)])) {
			t.Fatalf("the first %d bytes of %s read as whole", int(tokens)%len(event), event)
		}
	})
}
