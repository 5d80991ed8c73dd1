package draw

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestPicksAreThoseOfTheStandardLibrary(t *testing.T) {
	ours, theirs := pcg{3, 4}, rand.New(rand.NewPCG(3, 4))
	for range 200 {
		for _, n := range []int{1, 2, 7, 4096, 4500, math.MaxInt/4*3 + 1} { // The last is often rejected.
			got, accepted := 0, false
			for !accepted {
				got, accepted = below(uint64(n), ours.Uint64())
			}
			if want := theirs.IntN(n); got != want {
				t.Fatalf("below %d: got %d, want %d", n, got, want)
			}
		}
	}
}
