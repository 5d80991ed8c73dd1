package kernel

import (
	"math"

	"github.com/csbo/csbo/internal/compiler/prim"
)

// Softmax prepares the softmax of each run of cols numbers in a.
func (isa *ISA) Softmax(out, a []float64, cols int) Call {
	exp := isa.expOf(out, out)
	return func() {
		subtractTops(out, a, cols)
		exp()
		for start := 0; start < len(out); start += cols {
			row, total := out[start:][:cols], 0.0
			for _, v := range row {
				total += v
			}
			scale := 1 / total
			for j := range row {
				row[j] *= scale
			}
		}
	}
}

// LogSoftmax prepares the logarithm of [ISA.Softmax].
func (isa *ISA) LogSoftmax(out, a []float64, cols int) Call {
	powers := Alloc(len(out))
	exp := isa.expOf(powers, out)
	return func() {
		subtractTops(out, a, cols)
		exp()
		for start := 0; start < len(out); start += cols {
			// The top's own 1 is left out of the sum, so that a tiny loss keeps its digits.
			row, rest, tops := out[start:][:cols], 0.0, -1.0
			for j, power := range powers[start:][:cols] {
				if row[j] == 0 {
					tops++
				} else {
					rest += power
				}
			}
			total := math.Log1p(rest + tops)
			for j := range row {
				row[j] -= total
			}
		}
	}
}

func (isa *ISA) expOf(out, a []float64) Call {
	return isa.Map(prim.Exp, Dense(out, 0), 1, len(out), Dense(a, 0), Dense(a, 0))
}

func subtractTops(out, a []float64, cols int) {
	for start := 0; start < len(out); start += cols {
		row, shifted := a[start:][:cols], out[start:][:cols]
		top := row[0]
		for _, v := range row {
			top = max(top, v)
		}
		for j, v := range row {
			shifted[j] = v - top
		}
	}
}
