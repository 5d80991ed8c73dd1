//go:build !unix

package cpu

import "time"

var started = time.Now()

// Seconds falls back on the wall clock, which can only count against us.
func Seconds() float64 { return time.Since(started).Seconds() }
