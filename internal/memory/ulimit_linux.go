package memory

import (
	"fmt"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// addressSpace is what ulimit -v and -d leave for the heap. Go reserves about a
// gigabyte of addresses for other things, and they count too.
func addressSpace() float64 {
	var all, data, unread float64
	if text, err := os.ReadFile("/proc/self/statm"); err == nil {
		_, _ = fmt.Sscan(string(text), &all, &unread, &unread, &unread, &unread, &data) // What is not read counts as 0.
	}
	least, heap := math.Inf(1), metric("/memory/classes/total:bytes")
	for resource, pages := range map[int]float64{unix.RLIMIT_AS: all, unix.RLIMIT_DATA: data} {
		var limit unix.Rlimit
		if unix.Getrlimit(resource, &limit) == nil {
			least = min(least, float64(limit.Cur)-max(pages*float64(os.Getpagesize())-heap, 0))
		}
	}
	return least
}
