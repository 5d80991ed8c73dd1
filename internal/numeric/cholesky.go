package numeric

import (
	"github.com/csbo/csbo/internal/compiler/kernel"
)

// Cholesky holds L, for H = LLᵀ, as [kernel.Panels] with the inverse of each diagonal element, and then room for one vector.
// Unlike gonum's, it lives in the caller's memory, and gives a positive definite factor of any matrix.
type Cholesky []float64

// CholeskySize is the length of the factor of an n × n matrix.
func CholeskySize(n int) int { return kernel.PanelsSize(n) + (n+3)&^3 }

// At returns the element in row i and column j ≤ i.
func (c Cholesky) At(i, j int) float64 { return kernel.Panels(c).From(i, j)[0] }

// SetIdentity makes it the factor of the identity of order n.
func (c Cholesky) SetIdentity(n int) {
	clear(c)
	for i := range n {
		kernel.Panels(c).From(i, i)[0] = 1
	}
}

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
func (c Cholesky) factorShifted(h, scale, free []float64, flat, shift float64) float64 {
	n, l := len(scale), kernel.Panels(c[:kernel.PanelsSize(len(scale))])
	l.SetSymmetric(h, n)
	for i, s := range scale {
		l.From(i, i)[0] += shift * s
	}
	for j, isFree := range free {
		if isFree != 0 {
			continue
		}
		for i := range n {
			l.From(max(i, j), min(i, j))[0] = 0
		}
		l.From(j, j)[0] = scale[j]
	}
	return kernel.Best().FactorPanels(l, scale, flat)
}

// Solve sets v to H⁻¹·v.
func (c Cholesky) Solve(v []float64) {
	kernel.Best().SolvePanels(kernel.Panels(c), v, c[kernel.PanelsSize(len(v)):])
}
