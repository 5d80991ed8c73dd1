package solvers

import (
	"math"
	"math/rand/v2"
)

// Penalty is the paper's Algorithm 1: iteration k takes k inner steps, so K
// iterations cost K²/2. Its default steps are InverseSqrt(0.1) outside and
// Harmonic(1, 10) inside.
type Penalty struct {
	// Lambda0 is λ₀, 2 by default. It should be at least twice f's greatest
	// curvature in y over g's least, so that L is strongly convex in z.
	Lambda0 float64
	// Symmetric has y follow g − f/λ while z follows g + f/λ. That costs one more
	// gradient of f in each step, and cuts the penalty's bias from 1/λ to 1/λ².
	Symmetric bool
}

func (m Penalty) run(c *contexts, p plan) error {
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

func (m Penalty) longestLoop() int { return 0 }

func (m Penalty) start(s *setup) (estimator, error) {
	if err := orDefault("the penalty Lambda0", &m.Lambda0, 2); err != nil {
		return nil, err
	}
	s.settings.fill(InverseSqrt(0.1), Harmonic(1, 10), SGD{}, 1)
	return newPenaltyMinibatch(s, m, 1, m.Symmetric)
}
