package main

import (
	"context"
	"io"
	"time"

	"gainsay/internal/exchange/breakdown"
)

func init() {
	registerImport(importFormat{
		name: "breakdown", what: "Hyperloom's session_breakdown.json or state.json, or a session's folder",
		claims: breakdown.Claims, read: breakdown.Read,
	})
	registerExport(exportFormat{
		name: "breakdown", what: "Hyperloom's session_breakdown.json, version 6.0",
		write: func(_ context.Context, j exportJob) error {
			return writeExport(j.path, func(w io.Writer) error { return breakdown.Write(w, j.view, time.Now()) })
		},
	})
}
