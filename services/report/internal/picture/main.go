// Picture takes a screenshot of the top of a session's report, for the README.
//
//	go run ./services/report/internal/picture -store .gainsay -o docs/images/report.png
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/cockroachdb/errors"

	"gainsay/events/store"
	"gainsay/internal/session/sessions"
	"gainsay/services/report"
	"gainsay/services/report/internal/browser"
)

var (
	storeDir = flag.String("store", ".gainsay", "the store's `folder`")
	session  = flag.String("session", "", "the session's id or name (default the latest)")
	output   = flag.String("o", "docs/images/report.png", "the `file` to write")
	theme    = flag.String("theme", "light", "light or dark")
	width    = flag.Int64("width", 1100, "the window's width in `pixels`")
	through  = flag.String("through", "#variants", "the `selector` of the last element to show")
	program  = flag.String("chromium", "chromium", "the browser's `program`")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	path, err := exec.LookPath(*program)
	if err != nil {
		return errors.Wrap(err, "finding the browser")
	}
	s, err := store.Open(ctx, store.Options{Dir: *storeDir})
	if err != nil {
		return err
	}
	defer s.Close()
	id, err := sessions.Find(ctx, s.Log(), *session)
	if err != nil {
		return err
	}
	pages, err := report.Web(s.Log(), report.WebConfig{Listen: netip.MustParseAddrPort("127.0.0.1:0")})
	if err != nil {
		return err
	}
	server := httptest.NewServer(pages)
	defer server.Close()

	tab, stop := browser.Start(ctx, path)
	defer stop()
	if err := chromedp.Do(tab, chromedp.EmulateViewport(*width, 800), chromedp.Navigate(server.URL+"/sessions/"+id+"/report.html")); err != nil {
		return errors.Wrap(err, "opening the report")
	}
	height, err := chromedp.Run(tab, chromedp.Evaluate[int64](fmt.Sprintf(`document.documentElement.dataset.theme = %q;
		Math.ceil((document.querySelector(%q) ?? document.querySelector("#answer")).getBoundingClientRect().bottom) + 32`, *theme, *through)))
	if err == nil {
		err = chromedp.Do(tab, chromedp.EmulateViewport(*width, height, chromedp.EmulateScale(1.5)))
	}
	if err != nil {
		return errors.Wrap(err, "framing the picture")
	}
	png, err := chromedp.Run(tab, chromedp.CaptureScreenshot())
	if err != nil {
		return errors.Wrap(err, "taking the picture")
	}
	return os.WriteFile(*output, png, 0o666)
}
