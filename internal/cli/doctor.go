package cli

import (
	"context"
	"fmt"

	"gainsay/events/store"
	"gainsay/internal/base/buildinfo"
	"gainsay/internal/cli/console"
	"gainsay/internal/cli/doctor"
)

// Doctor prints what this machine has of the things that Gainsay can use.
func Doctor(ctx context.Context, out Output, at Location) error {
	found := doctor.Run(ctx, store.Options{Dir: at.Dir, URL: at.URL, Credentials: at.Credentials})
	if err := ctx.Err(); err != nil {
		return err
	}
	if !out.JSON {
		fmt.Fprintf(out.Stdout, "gainsay %s\n\n", buildinfo.Describe())
	}
	return failUnless(found.OK, printDocument(out, found, console.Doctor))
}
