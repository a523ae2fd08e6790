package diskcache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"net/http"
	neturl "net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
)

const (
	connectTimeout = 8 * time.Second
	// A mirror may fetch a whole file before it sends the first byte.
	stallTimeout     = 3 * time.Minute
	maxDownloadBytes = 16 << 30
)

var downloader = &http.Client{Transport: &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
	TLSHandshakeTimeout: connectTimeout,
	DisableKeepAlives:   true,
	DisableCompression:  true, // the hash is of the file as published
}}

// Download saves the file at url as dest, and checks it against a SHA-256 hash in hex. It does nothing if dest already has
// that hash, and never leaves a wrong or partial file. progress may be nil; its total is -1 when the server gives none.
func Download(ctx context.Context, url, hash, dest string, progress func(done, total int64)) error {
	hash = strings.ToLower(hash)
	return ensure(ctx, dest, func() bool { return hasHash(dest, hash) }, func() error {
		parsed, err := neturl.Parse(url)
		if err != nil {
			return errors.Newf("the address for %s is not a URL", filepath.Base(dest))
		}
		parsed.User, parsed.RawQuery = nil, "" // either may hold a credential
		err = WriteAtomic(dest, func(w io.Writer) error { return fetch(ctx, url, hash, w, progress) })
		if err != nil && ctx.Err() == nil {
			err = errors.WithHintf(err, "Check the network (HTTPS_PROXY is honoured), or fetch the file elsewhere and save it as %s", dest)
		}
		return errors.Wrapf(err, "downloading %s", parsed)
	})
}

func hasHash(path, want string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return err == nil && hex.EncodeToString(hash.Sum(nil)) == want
}

func fetch(ctx context.Context, url, want string, w io.Writer, progress func(done, total int64)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallTimeout, func() { cancel(errors.Newf("nothing arrived for %s", stallTimeout)) })
	defer stall.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := downloader.Do(request)
	if err != nil {
		return errors.UnwrapOnce(err) // the wrapper only repeats the address
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.Newf("the server answered %s", response.Status)
	}
	hash := sha256.New()
	done, total := int64(0), response.ContentLength
	meter := writerFunc(func(n int) {
		stall.Reset(stallTimeout)
		done += int64(n)
		if progress != nil {
			progress(done, total)
		}
	})
	if _, err := io.Copy(io.MultiWriter(w, hash, meter), io.LimitReader(response.Body, maxDownloadBytes)); err != nil {
		return errors.Wrapf(err, "after %d bytes", done)
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != want {
		return errors.Newf("its SHA-256 is %s, not the expected %s", got, want)
	}
	return nil
}

// writerFunc is told the size of each write.
type writerFunc func(n int)

func (f writerFunc) Write(p []byte) (int, error) {
	f(len(p))
	return len(p), nil
}

// Meter returns a progress function for [Download] that writes a plain line at
// each quarter. It is silent for a nil w, and for a file under 10 MB.
func Meter(w io.Writer, what string) func(done, total int64) {
	const megabyte = 1_000_000
	var next int64
	return func(done, total int64) {
		if w == nil || done < next || max(done, total) < 10*megabyte {
			return
		}
		if total < 0 {
			fmt.Fprintf(w, "Downloading %s: %d MB\n", what, done/megabyte)
			next = done + 100*megabyte
			return
		}
		fmt.Fprintf(w, "Downloading %s: %d of %d MB\n", what, done/megabyte, total/megabyte)
		next = min(total, done+total/4)
	}
}
