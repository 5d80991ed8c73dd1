package solvers

import (
	"math"
	"math/rand/v2"
)

// Penalty is the paper's Algorithm 1: iteration k takes k inner steps, so K
// iterations cost K²/2. Its default outer step is InverseSqrt(0.1).
type Penalty struct {
	// Lambda0 is λ₀, 2 by default. It should be at least twice f's greatest
	// curvature in y over g's least, so that L is strongly convex in z.
	Lambda0 float64
}

func (m Penalty) estimate(c *contexts, p plan) error {
	k := p.iteration

	// λ_k = λ₀(k+1)^¼, and y⁰ = z⁰.
	if err := c.start(m.Lambda0 * math.Pow(float64(k+1), 0.25)); err != nil {
		return err
	}

	// For t = 0 … T_k − 1 with T_k = k:  y ← y − β_t ∇_y g,  z ← z − (β_t/λ_k) ∇_z L.
	if err := c.stepUntil(k); err != nil {
		return err
	}

	// ∇_x L(x, z, y, λ_k; η) with a fresh η.
	return c.gradient(1)
}

func (m Penalty) plan(k int, _ *rand.Rand) plan { return plan{iteration: k, damping: 1} }

func (m Penalty) trial() plan { return plan{iteration: 1 << trialLevel} }

func (m Penalty) penalties() int { return 1 }

func (m Penalty) defaultOuterStep() Schedule { return InverseSqrt(0.1) }

func (m Penalty) resolved() (_ Method, err error) {
	m.Lambda0, err = resolvedLambda0(m.Lambda0)
	return m, err
}
