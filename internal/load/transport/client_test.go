package transport

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"gainsay/internal/base/badinput"
)

const oneToken = `data: {"choices":[{"text":"a","finish_reason":"length"}]}` + "\n\ndata: [DONE]\n\n"

func newClient(t *testing.T, o Options) *Client {
	t.Helper()
	c, err := New(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func post(t *testing.T, c *Client, body string) Outcome {
	t.Helper()
	return c.Do(t.Context(), c.NewRequest(0, func(b []byte) []byte { return append(b, body...) }), 1)
}

func TestARequestArrivesWholeOverHTTPAndHTTPS(t *testing.T) {
	body := strings.Repeat("0123456789abcdef", 1<<19) // more than a socket's buffer
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got, _ := io.ReadAll(r.Body)
		if string(got) != body || r.Header.Get("Authorization") != "Bearer key" || r.URL.String() != "/v1/x?a=b" {
			http.Error(w, "not what was sent", http.StatusBadRequest)
			return
		}
		fmt.Fprint(w, oneToken)
	})
	plain, secure := httptest.NewServer(handler), httptest.NewTLSServer(handler)
	defer plain.Close()
	defer secure.Close()
	trusting := &tls.Dialer{Config: secure.Client().Transport.(*http.Transport).TLSClientConfig}
	for _, o := range []Options{
		{Endpoint: plain.URL},
		{Endpoint: secure.URL, Dial: func(ctx context.Context) (net.Conn, error) {
			return trusting.DialContext(ctx, "tcp", secure.Listener.Addr().String())
		}},
	} {
		o.Endpoint, o.APIKey = o.Endpoint+"/v1/x?a=b", "key"
		c := newClient(t, o)
		for range 2 {
			switch out := post(t, c, body); {
			case out.Fault != nil:
				t.Fatalf("%s: %+v", o.Endpoint, out.Fault)
			case out.Chunks != 1:
				t.Fatalf("%s: %d chunks, want 1", o.Endpoint, out.Chunks)
			case out.First < out.Sent:
				t.Fatalf("%s: the first token at %v is before the send at %v", o.Endpoint, out.First, out.Sent)
			case out.Over > c.Now():
				t.Fatalf("%s: the end at %v is in the future", o.Endpoint, out.Over)
			}
			for _, cn := range c.idle {
				cn.signal() // as when a reply's end was seen before its signal
			}
		}
	}
}

func TestADroppedRequestIsNotHiddenByARetry(t *testing.T) {
	var n atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if n.Add(1) == 3 {
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, oneToken)
	}))
	defer server.Close()
	c := newClient(t, Options{Endpoint: server.URL})
	for i := 1; i <= 4; i++ {
		if out := post(t, c, "{}"); (out.Fault != nil) != (i == 3) {
			t.Errorf("request %d: %+v", i, out.Fault)
		}
	}
}

func TestAnUnusableURLOrKeyIsBadInputAndNotEchoed(t *testing.T) {
	for _, o := range []Options{{Endpoint: "localhost:8000"}, {Endpoint: "ftp://h"}, {Endpoint: "http://me:hunter2@h"}, {Endpoint: "http://h", APIKey: "hunter2\r\nX: y"}} {
		switch _, err := New(o); {
		case !badinput.Is(err):
			t.Errorf("%+v: want bad input, got %v", o, err)
		case strings.Contains(err.Error(), "hunter2"):
			t.Errorf("the error repeats the credential: %v", err)
		}
	}
}
