package kernel

import "github.com/csbo/csbo/internal/prim"

// Softmax prepares the softmax of each run of cols numbers in a.
func (isa *ISA) Softmax(out, a []float64, cols int) Call {
	all := Dense(out, len(out))
	exp := isa.Map(prim.Exp, all, 1, len(out), all, all)
	return func() {
		for start := 0; start < len(out); start += cols {
			row, shifted := a[start:][:cols], out[start:][:cols]
			top := row[0]
			for _, v := range row {
				if v > top { // unlike max, it skips a NaN, which reaches the total anyway
					top = v
				}
			}
			for j, v := range row {
				shifted[j] = v - top
			}
		}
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
