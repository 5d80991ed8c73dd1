// Package numeric holds the small methods that the solvers share: L-BFGS, a line search, conjugate
// gradients, Cholesky's factorisation, equilibration and the shortest vector of a hull. They know only slices.
package numeric

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
)

// Epsilon is the distance from 1 to the next float64.
const Epsilon = 0x1p-52

// Up to shortVector, a loop in Go costs less than a call. From longVector on, the kernels beat gonum's narrower ones.
const shortVector, longVector = 12, 256

// Dot is the sum of aᵢbᵢ over the elements of a.
func Dot(a, b []float64) (sum float64) {
	if len(a) >= longVector {
		return kernel.Best().Dot(a, b)
	}
	if len(a) > shortVector {
		return floats.Dot(a, b[:len(a)])
	}
	for i, v := range a {
		sum += v * b[i]
	}
	return sum
}

// AddScaled adds scale·b to a.
func AddScaled(a []float64, scale float64, b []float64) {
	if len(a) >= longVector {
		kernel.Best().AddScaled(a, a, scale, b)
		return
	}
	if len(a) > shortVector {
		floats.AddScaled(a, scale, b[:len(a)])
		return
	}
	for i := range a {
		a[i] += scale * b[i]
	}
}

// Weighted is the sum of wᵢvᵢ².
func Weighted(v, w []float64) (sum float64) {
	var s1, s2, s3 float64 // Four sums need not wait for each other.
	for ; len(v) >= longVector && len(w) >= 4; v, w = v[4:], w[4:] {
		sum, s1, s2, s3 = sum+w[0]*v[0]*v[0], s1+w[1]*v[1]*v[1], s2+w[2]*v[2]*v[2], s3+w[3]*v[3]*v[3]
	}
	sum += s1 + s2 + s3
	for i, a := range v {
		sum += w[i] * a * a
	}
	return sum
}

// Finite reports whether v is neither infinite nor NaN.
func Finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

// Sign is element i of a numbered vector of signs that look random. It mixes as SplitMix64 does.
func Sign(vector, i int) float64 {
	bits := (uint64(i)<<8 + uint64(vector) + 1) * 0x9e3779b97f4a7c15
	bits = (bits ^ bits>>29) * 0xbf58476d1ce4e5b9
	return 1 - 2*float64(bits>>63)
}

// Difference turns the gradient at x + span·v into the product of the Hessian with v, given the gradient at x.
func Difference(out, ahead, here []float64, span float64) {
	floats.Scale(1/span, floats.SubTo(out, ahead, here))
}
