package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestShortListsChangeNoBit(t *testing.T) {
	eachISA(t, func(t *testing.T, isa *ISA, rng *rand.Rand) {
		short, taken := isa.NewShort(), 0
		var got, want [][]float64
		for range 1000 {
			rows, cols := 1+rng.IntN(3), 1+rng.IntN(19)
			if rng.IntN(3) == 0 {
				cols = 1
			}
			out := padded(rng, rows, cols)
			alone := Dense(slices.Clone(out.Data), out.RowStride)
			if depth := 1 + rng.IntN(20); cols <= 3 && rng.IntN(2) == 0 {
				a, b := padded(rng, rows, depth), padded(rng, cols, depth)
				if isa.Dots(alone, rows, cols, depth, a, b)(); !short.Dots(out, rows, cols, depth, a, b) {
					continue
				}
			} else {
				terms := make([][]Matrix, 1+rng.IntN(3))
				for i := range terms {
					for range 1 + rng.IntN(MaxFactors) {
						terms[i] = append(terms[i], repeating(rng, rows, cols))
					}
				}
				if isa.Combine(alone, rows, cols, terms)(); !short.Combine(out, rows, cols, terms) {
					continue
				}
			}
			got, want, taken = append(got, out.Data), append(want, alone.Data), taken+1
		}
		if call := short.Flush(); call != nil {
			call()
		}
		if !slices.EqualFunc(got, want, slices.Equal) || (taken > 300) != (short != nil) {
			t.Errorf("the list of %d ops differs from their own calls, or is too short", taken)
		}
	})
}
