package solvers

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
)

// RTMLMC is the paper's Algorithm 2, randomised truncated multilevel Monte
// Carlo. Its estimate has the mean of one that takes 2ᴺ inner steps, and takes
// about N on average. Its default steps are Constant(0.01) outside and
// Harmonic(1, 10) inside.
type RTMLMC struct {
	// Lambda0 is λ₀. It and Symmetric are as for [Penalty].
	Lambda0   float64
	Symmetric bool
	// MaxLevel is N, 10 by default.
	MaxLevel int
	// Threshold is c₀N: levels above it take a damped outer step. It must be
	// below MaxLevel, and is three quarters of it by default.
	Threshold int
	// Damping is a₁, 0.05 by default; 1 turns it off. Below 1 it tames the rare
	// deep levels, and moves the mean step towards that of level Threshold.
	Damping float64
}

func (m RTMLMC) plan(k int, rng *rand.Rand) plan {
	n := drawLevel(m.MaxLevel, rng)

	// α = a₁α₀ if n > c₀N, else α₀.
	if n > m.Threshold {
		return plan{iteration: k, level: n, damping: m.Damping}
	}
	return plan{iteration: k, level: n, damping: 1}
}

// run gives u(0) + (u(n) − u(n−1))/p_n, where u(n) is ∇_x L after 2ⁿ steps
// with λ_n. The three terms share ξ, the inner samples and the final η.
func (m RTMLMC) run(c *contexts, p plan) error {
	n := p.level

	// Each u has its own z, except that u(n−1) is u(0) when n = 1.
	w := 1 / levelProbability(n, m.MaxLevel)
	levels, weights := []int{n, n - 1, 0}, []float64{w, -w, 1}
	if n == 1 {
		levels, weights = []int{1, 0}, []float64{w, 1 - w}
	}

	// λ_n = λ₀·2^(n/4), and all chains start at one point.
	var lambdas [3]float64
	for j, level := range levels {
		lambdas[j] = m.Lambda0 * math.Exp2(float64(level)/4)
	}
	if err := c.start(lambdas[:len(levels)]...); err != nil {
		return err
	}

	// The z of level n stops after 2ⁿ steps, and is compared with y as it is then.
	for j := len(levels) - 1; j >= 0; j-- {
		if err := c.stepUntil(1 << levels[j]); err != nil {
			return err
		}
		if j > 0 {
			c.StopLast()
		}
	}

	return c.gradient(weights...)
}

// drawLevel has P(n) = 2⁻ⁿ/(1 − 2⁻ᴺ) for n = 1 … N: toss a coin until heads, and start again past N.
func drawLevel(top int, rng *rand.Rand) int {
	for {
		if n := 1 + bits.TrailingZeros64(rng.Uint64()); n <= top {
			return n
		}
	}
}

func levelProbability(n, top int) float64 { return math.Ldexp(1, -n) / (1 - math.Ldexp(1, -top)) }

// deepestLevel keeps the number of steps within an int.
const deepestLevel = bits.UintSize - 3

func (m RTMLMC) trial() plan { return plan{level: min(m.MaxLevel, trialLevel)} }

func (m RTMLMC) longestLoop() int { return 1 << m.MaxLevel }

func (m RTMLMC) start(s *setup) (estimator, error) {
	m.MaxLevel, m.Damping = cmp.Or(m.MaxLevel, 10), cmp.Or(m.Damping, 0.05)
	switch {
	case m.MaxLevel < 1 || m.MaxLevel > deepestLevel:
		return nil, invalid(fmt.Errorf("MaxLevel is %d, and must be from 1 to %d", m.MaxLevel, deepestLevel))
	case m.Threshold < 0 || m.Threshold >= m.MaxLevel:
		return nil, invalid(fmt.Errorf("the Threshold is %d, and must be positive and below MaxLevel (%d); set Damping to 1 for no damping",
			m.Threshold, m.MaxLevel))
	case !(m.Damping > 0 && m.Damping <= 1):
		return nil, invalid(fmt.Errorf("the Damping is %v, and must be above 0 and at most 1", m.Damping))
	}
	m.Threshold = cmp.Or(m.Threshold, max(1, 3*m.MaxLevel/4))
	if err := orDefault("the penalty Lambda0", &m.Lambda0, 2); err != nil {
		return nil, err
	}
	s.settings.fill(Constant(0.01), Harmonic(1, 10), SGD{}, 1)
	return newPenaltyMinibatch(s, m, 3, m.Symmetric)
}
