package numeric

import (
	"math"
	"slices"
)

// LBFGS is the limited-memory model of an inverse Hessian (Nocedal and Wright, chapter 7).
// Memory is allocated as pairs arrive.
type LBFGS struct {
	// Capacity is the most pairs that are kept.
	Capacity int
	// Pairs holds the oldest first.
	Pairs []Pair
}

// Pair is a step, the change of the gradient over it, and their product.
type Pair struct {
	Step, Change     []float64
	Curvature, alpha float64
}

// Reset forgets the pairs, and keeps their memory.
func (m *LBFGS) Reset() { m.Pairs = m.Pairs[:0] }

// Add keeps a pair, unless the function did not curve up over it.
func (m *LBFGS) Add(step, change []float64) (added bool) {
	curvature := Dot(step, change)
	if !(curvature > 0 && Finite(curvature+1/curvature)) {
		return false
	}
	if len(m.Pairs) == m.Capacity {
		oldest := m.Pairs[0]
		copy(m.Pairs, m.Pairs[1:])
		m.Pairs[m.Capacity-1] = oldest
	} else {
		m.Pairs = slices.Grow(m.Pairs, 1)[:len(m.Pairs)+1]
	}
	p := &m.Pairs[len(m.Pairs)-1]
	p.Step, p.Change, p.Curvature = append(p.Step[:0], step...), append(p.Change[:0], change...), curvature
	return true
}

// Conjugate makes the newest pair conjugate to those before it, as far back as one quadratic explains them (Vlček and Lukšan, 2013).
// The model then keeps what each taught it, so n steps of any lengths find the Hessian of a quadratic in n elements.
func (m *LBFGS) Conjugate() {
	// A quadratic has sᵢ·yⱼ = sⱼ·yᵢ. A pair with less than leastLeft of its curvature left would be mostly noise.
	const asymmetry, leastLeft = 1e-2, 1e-4
	newest := &m.Pairs[len(m.Pairs)-1]
	least := leastLeft * newest.Curvature
	for _, p := range slices.Backward(m.Pairs[:len(m.Pairs)-1]) {
		ofStep, ofChange := Dot(newest.Step, p.Change)/p.Curvature, Dot(newest.Change, p.Step)/p.Curvature
		left := newest.Curvature - ofStep*ofChange*p.Curvature
		if !(left > least && Finite(1/left) && math.Abs(ofStep-ofChange) < asymmetry*math.Sqrt(left/p.Curvature)) {
			return
		}
		AddScaled(newest.Step, -ofStep, p.Step)
		AddScaled(newest.Change, -ofChange, p.Change)
		newest.Curvature = left
	}
}

// Solve multiplies v by the inverse Hessian, by the two-loop recursion. initial multiplies by the model that has no pairs.
func (m *LBFGS) Solve(v []float64, initial func(v []float64)) {
	for k := len(m.Pairs) - 1; k >= 0; k-- {
		p := &m.Pairs[k]
		p.alpha = Dot(p.Step, v) / p.Curvature
		AddScaled(v, -p.alpha, p.Change)
	}
	initial(v)
	for k := range m.Pairs {
		p := &m.Pairs[k]
		AddScaled(v, p.alpha-Dot(p.Change, v)/p.Curvature, p.Step)
	}
}
