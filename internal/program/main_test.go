package program

import (
	"runtime/debug"
	"testing"
)

// TestMain collects less often: the tests compile thousands of programs on a heap of a few megabytes.
func TestMain(m *testing.M) {
	debug.SetGCPercent(1600)
	m.Run()
}
