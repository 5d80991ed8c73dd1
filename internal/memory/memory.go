// Package memory refuses work that would not fit, before it is allocated: Go
// ends a process that runs out, with no error to catch. Amounts are in bytes,
// and are floats so that no product of sizes overflows.
package memory

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/metrics"
	"sync"
)

const (
	// Number is the size of a float64.
	Number = 8.0
	// Small is an amount that is granted without a look at the limit.
	Small = 16 << 20
)

// ErrLimit is in every refusal.
var ErrLimit = errors.New("not enough memory")

// Cause says what needs the memory, and how to need less. It is called only for a refusal.
type Cause func() (what, remedy string)

// allocating keeps two goroutines from both being granted the last of the memory.
var allocating sync.Mutex

// Check returns an error unless that much more fits within the [Limit].
func Check(bytes float64, cause Cause) error { return Allocate(bytes, cause, func() {}) }

// Allocate is [Check], and then calls allocate, which must not call this package.
func Allocate(bytes float64, cause Cause, allocate func()) error {
	if bytes > Small {
		allocating.Lock()
		defer allocating.Unlock()
		limit, used := Limit(), inUse()
		if bytes <= limit && bytes+used > limit {
			runtime.GC() // Some of what is in use may be garbage.
			used = inUse()
		}
		if bytes+used > limit {
			what, remedy := cause()
			return fmt.Errorf("%w for %s: that needs %s, with %s in use and a limit of %s: %s, or raise %s",
				ErrLimit, what, format(bytes), format(used), format(limit), remedy, limitName())
		}
	}
	allocate()
	return nil
}

func inUse() float64 { return metric("/memory/classes/heap/objects:bytes") }

func metric(name string) float64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return float64(sample[0].Value.Uint64())
}

func format(bytes float64) string {
	units := []string{"MB", "GB", "TB", "PB"}
	power := min(max(int(math.Log10(bytes))/3-2, 0), len(units)-1)
	return fmt.Sprintf("%.3g %s", bytes/math.Pow(1000, float64(power+2)), units[power])
}
