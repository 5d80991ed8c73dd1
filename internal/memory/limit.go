package memory

import (
	"math"
	"runtime/debug"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// share leaves room for garbage, and for what is too small to count.
const share = 0.75

// Limit is the most that the heap may hold. It is Go's own memory limit if one is
// set, and otherwise a share of the machine's or the container's memory. It is
// never more than that share of the address space that ulimit leaves.
func Limit() float64 { return min(chosen(), share*addressSpace()) }

func limitName() string {
	if Limit() < chosen() {
		return "the process's ulimit"
	}
	return "the limit with GOMEMLIMIT"
}

func chosen() float64 {
	if set := debug.SetMemoryLimit(-1); set < math.MaxInt64 {
		return float64(set)
	}
	return share * installed()
}

var installed = sync.OnceValue(func() float64 {
	least := float64(math.MaxInt)
	for _, read := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if bytes, err := read(); err == nil {
			least = min(least, float64(bytes))
		}
	}
	return least
})
