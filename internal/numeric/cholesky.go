package numeric

import (
	"math"

	"github.com/csbo/csbo/internal/compiler/kernel"
)

// Cholesky holds the rows of L end to end, for H = LLᵀ, with the inverse of each diagonal element.
// Unlike gonum's, it lives in the caller's memory, and gives a positive definite factor of any matrix.
type Cholesky []float64

// CholeskySize is the length of the factor of an n × n matrix.
func CholeskySize(n int) int { return n * (n + 1) >> 1 }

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

// factorShifted stops at a flat pivot. It goes column by column, so that the sums of four rows can overlap.
func (c Cholesky) factorShifted(h, scale, free []float64, flat, shift float64) float64 {
	n := len(scale)
	for i := range n {
		row := c.Row(i)
		for j, below := range h[i*n:][:i] {
			row[j] = (below + h[j*n+i]) / 2
		}
		row[i] = h[i*n+i] + shift*scale[i]
	}
	for j := range free {
		if row := c.Row(j); free[j] == 0 {
			clear(row)
			row[j] = scale[j]
			for i := j + 1; i < n; i++ {
				c.Row(i)[j] = 0
			}
		}
	}
	least, isa := 1.0, kernel.Best()
	for j := range n {
		row := c.Row(j)
		left := row[:j]
		pivot := row[j] - Dot(left, left)
		if least = min(least, pivot/scale[j]); !(least > flat) {
			break
		}
		inverse, i := 1/math.Sqrt(pivot), j+1
		for row[j] = inverse; i+4 <= n; i += 4 {
			r0, r1, r2, r3 := c.fourRows(i)
			s0, s1, s2, s3 := isa.FourDots(nil, left, r0, r1, r2, r3)
			r0[j], r1[j], r2[j], r3[j] = (r0[j]-s0)*inverse, (r1[j]-s1)*inverse, (r2[j]-s2)*inverse, (r3[j]-s3)*inverse
		}
		for ; i < n; i++ {
			below := c.Row(i)
			below[j] = (below[j] - Dot(left, below)) * inverse
		}
	}
	return least
}

// fourRows returns the factor from the starts of rows i to i + 3 on.
func (c Cholesky) fourRows(i int) (r0, r1, r2, r3 []float64) {
	at := CholeskySize(i)
	return c[at:], c[at+i+1:], c[at+2*i+3:], c[at+3*i+6:]
}

// Solve sets v to H⁻¹·v.
func (c Cholesky) Solve(v []float64) {
	i, isa := 0, kernel.Best()
	for ; i+4 <= len(v); i += 4 {
		r0, r1, r2, r3 := c.fourRows(i)
		given := [4]float64(v[i:])
		s0, s1, s2, s3 := isa.FourDots(v[i:], v[:i], r0, r1, r2, r3)
		a := (given[0] - s0) * r0[i]
		b := (given[1] - s1 - a*r1[i]) * r1[i+1]
		d := (given[2] - s2 - a*r2[i] - b*r2[i+1]) * r2[i+2]
		v[i], v[i+1], v[i+2], v[i+3] = a, b, d, (given[3]-s3-a*r3[i]-b*r3[i+1]-d*r3[i+2])*r3[i+3]
	}
	for k := i; k < len(v); k++ {
		row := c.Row(k)
		v[k] = (v[k] - Dot(v[:k], row)) * row[k]
	}
	for k := len(v) - 1; k >= i; k-- {
		row := c.Row(k)
		v[k] *= row[k]
		AddScaled(v[:k], -v[k], row)
	}
	for i -= 4; i >= 0; i -= 4 {
		r0, r1, r2, r3 := c.fourRows(i)
		s3 := v[i+3] * r3[i+3]
		s2 := (v[i+2] - s3*r3[i+2]) * r2[i+2]
		s1 := (v[i+1] - s3*r3[i+1] - s2*r2[i+1]) * r1[i+1]
		s0 := (v[i] - s3*r3[i] - s2*r2[i] - s1*r1[i]) * r0[i]
		v[i], v[i+1], v[i+2], v[i+3] = s0, s1, s2, s3
		isa.SubtractFour(v[i:], v[:i], r0, r1, r2, r3)
	}
}
