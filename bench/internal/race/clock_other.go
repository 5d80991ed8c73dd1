//go:build !unix

package race

import "time"

var started = time.Now()

// CPU falls back on the wall clock, which can only count against us.
func CPU() float64 { return time.Since(started).Seconds() }
