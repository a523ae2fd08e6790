// Package tap lets a test stand between the router and every service that runs
// under a context, to repeat, delay or reorder their deliveries.
package tap

import (
	"context"

	"github.com/ThreeDotsLabs/watermill/message"
)

type key struct{}

// With returns a context under which each service's handler is wrapped in the middleware.
func With(ctx context.Context, middleware ...message.HandlerMiddleware) context.Context {
	return context.WithValue(ctx, key{}, middleware)
}

// From returns the middleware that With gave, if any.
func From(ctx context.Context) []message.HandlerMiddleware {
	middleware, _ := ctx.Value(key{}).([]message.HandlerMiddleware)
	return middleware
}
