package memory

import (
	"strings"
	"unsafe"
)

// Uncleared returns n numbers of any value, all of which the caller must overwrite. Clearing a large
// array takes as long as reading it from a file, and a [strings.Builder] is Go's only way to skip that.
func Uncleared(n int) []float64 {
	const large = 4096 // From here on, the memory starts at a page.
	if n < large {
		return make([]float64, n)
	}
	var b strings.Builder
	b.Grow(Number * n)
	b.WriteByte(0) // An empty string need not point at it.
	return unsafe.Slice((*float64)(unsafe.Pointer(unsafe.StringData(b.String()))), n)
}
