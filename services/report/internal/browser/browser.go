// Package browser starts a headless Chromium, for tests and for the pictures in the docs.
package browser

import (
	"context"
	"os"
	"time"

	"github.com/chromedp/chromedp"
)

// Start returns a context for chromedp whose browser is the program at path,
// with a new profile and no background networking. Calling stop ends the browser.
func Start(ctx context.Context, path string) (tab context.Context, stop func()) {
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(path), chromedp.WSURLReadTimeout(2 * time.Minute), chromedp.Flag("no-sandbox", os.Geteuid() == 0)}
	for _, flag := range []string{
		"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update",
		"disable-sync", "disable-dev-shm-usage", "hide-scrollbars",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	allocator, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	tab, stopTab := chromedp.NewContext(allocator)
	return tab, func() {
		stopTab()
		stopBrowser()
	}
}
