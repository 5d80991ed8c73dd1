//go:build !linux

package parallel

// yieldCore does nothing, since only Linux offers it without cgo.
func yieldCore() {}
