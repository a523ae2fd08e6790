// Package flaglist asks an installed engine which flags it takes.
package flaglist

import (
	"context"

	"gainsay/events"
)

// List is what one installed engine says that it takes.
type List struct{}

// Of asks the engine that a launch starts. It gives nil, and no error, when the engine cannot list.
func Of(_ context.Context, _ events.Launch, _ string, _ []string) (*List, error) { return nil, nil }
