// Package repeat marks work whose results must not depend, even in their last bits, on what was computed before.
package repeat

import "context"

type key struct{}

// Exactly marks a context.
func Exactly(ctx context.Context) context.Context { return context.WithValue(ctx, key{}, true) }

// Asked reports whether a context is marked.
func Asked(ctx context.Context) bool { return ctx.Value(key{}) != nil }
