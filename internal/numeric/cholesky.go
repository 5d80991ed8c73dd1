package numeric

import "math"

// Cholesky holds the rows of L end to end, for H = LLᵀ, with the inverse of each diagonal element.
// Unlike gonum's, it lives in the caller's memory, and gives a positive definite factor of any matrix.
type Cholesky []float64

// CholeskySize is the length of the factor of an n × n matrix.
func CholeskySize(n int) int { return n * (n + 1) / 2 }

// Row returns row i, which has i + 1 elements.
func (c Cholesky) Row(i int) []float64 { return c[CholeskySize(i):][:i+1] }

// Factor takes the symmetric part of h, in which the elements whose free is 0 stand apart. free may be nil.
// It returns the least ratio of a pivot to its element's scale. If that is at most flat, it factors h + τ·diag(scale)
// instead, with the first τ of shift, 10·shift, … that will do (Nocedal and Wright, algorithm 3.3).
func (c Cholesky) Factor(h, scale, free []float64, flat, shift float64) (least float64) {
	least = c.factorShifted(h, scale, free, flat, 0)
	for got := least; !(got > flat) && Finite(shift); shift *= 10 {
		got = c.factorShifted(h, scale, free, flat, shift)
	}
	return least
}

// factorShifted stops at a flat pivot.
func (c Cholesky) factorShifted(h, scale, free []float64, flat, shift float64) (least float64) {
	n := len(scale)
	least = 1
	for i := range n {
		row := c.Row(i)
		if clear(row); free != nil && free[i] == 0 {
			row[i] = 1 / math.Sqrt(scale[i])
			continue
		}
		for j := range i {
			if free == nil || free[j] != 0 {
				above := c.Row(j)
				row[j] = ((h[i*n+j]+h[j*n+i])/2 - Dot(row[:j], above)) * above[j]
			}
		}
		pivot := h[i*n+i] + shift*scale[i] - Dot(row[:i], row)
		if least = min(least, pivot/scale[i]); !(least > flat) {
			break
		}
		row[i] = 1 / math.Sqrt(pivot)
	}
	return least
}

// Solve sets v to H⁻¹·v.
func (c Cholesky) Solve(v []float64) {
	for i := range v {
		row := c.Row(i)
		v[i] = (v[i] - Dot(v[:i], row)) * row[i]
	}
	for i := len(v) - 1; i >= 0; i-- {
		row := c.Row(i)
		v[i] *= row[i]
		AddScaled(v[:i], -v[i], row)
	}
}
