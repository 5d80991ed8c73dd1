//go:build !unix

package main

import "time"

var started = time.Now()

// cpuSeconds falls back on the wall clock, which can only count against us.
func cpuSeconds() float64 { return time.Since(started).Seconds() }
