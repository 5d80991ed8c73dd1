package solvers

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/engine"
)

// Hessian is the Hessian-based baseline of Hu et al. (2023), rebuilt from the
// paper's description of it. It solves the lower level by EpochSGD, and applies
// the inverse Hessian by a randomly truncated series of products. Its default
// steps are Constant(0.01) outside and Halving(0.2) inside.
type Hessian struct {
	// Epochs is K, 10 by default. Epoch k takes 2ᵏ steps.
	Epochs int
	// DoubleLoop runs all K epochs for every estimate. Otherwise the number is
	// drawn as [RTMLMC] draws its level.
	DoubleLoop bool
	// Terms is N, the length of the series, 10 by default.
	Terms int
	// HessianStep is c, 0.1 by default. It should be about 1 over g's greatest
	// curvature in y, and N·c at least 1 over its least.
	HessianStep float64
}

func (m Hessian) plan(k int, rng *rand.Rand) plan {
	if m.DoubleLoop {
		return plan{iteration: k, level: m.Epochs, damping: 1}
	}
	return plan{iteration: k, level: drawLevel(m.Epochs, rng), damping: 1}
}

// run gives v_K, or v_0 + (v_k − v_{k−1})/p_k, where v_k = ∇_x f − ∇²_xy g·(∇²_yy g)⁻¹∇_y f
// at Y_k. The three terms share every draw.
func (m Hessian) run(c *contexts, p plan) error {
	k, w := p.level, 1/levelProbability(p.level, m.Epochs)
	weights := []float64{w, -w, 1}
	if m.DoubleLoop {
		weights = []float64{1}
	} else if k == 1 {
		weights = []float64{w, 1 - w}
	}
	if err := c.start(); err != nil {
		return err
	}
	for epoch := 1; epoch <= k; epoch++ {
		if !m.DoubleLoop && epoch == 1 {
			c.implicit.KeepY(len(weights) - 1) // Y_0
		} else if !m.DoubleLoop && epoch == k {
			c.implicit.KeepY(1) // Y_{k−1}
		}
		if err := c.epoch(epoch); err != nil {
			return err
		}
	}
	if err := m.applyInverse(c, len(weights), p.iteration); err != nil {
		return err
	}
	if err := c.drawSamples(); err != nil {
		return err
	}
	c.counts.GradXF += int64(c.size * len(weights))
	c.counts.HessXY += int64(c.size * len(weights))
	return c.implicit.Hypergradient(float64(m.Terms)*m.HessianStep, weights...)
}

// epoch takes 2ᵏ steps from Y_{k−1}, and sets Y_k to the mean of their iterates.
func (c *contexts) epoch(k int) error {
	y, sums := c.implicit.Y(0), c.implicit.Z(0)
	for _, sum := range sums {
		clear(sum.Data)
	}
	err := c.stepUntil(2<<k - 2)
	for i, sum := range sums {
		floats.ScaleTo(y[i].Data, math.Ldexp(1, -k), sum.Data)
	}
	return err
}

// applyInverse draws M from 0 … N−1, starts from r = ∇_y f, and applies r ← r − c·∇²_yy g·r
// M times, each with a fresh η. The mean of N·c·r is c·Σ_{m<N} (I − cH)ᵐ ∇_y f.
func (m Hessian) applyInverse(c *contexts, points, iteration int) error {
	if err := c.drawSamples(); err != nil {
		return err
	}
	if err := c.implicit.GradientOfF(points); err != nil {
		return err
	}
	c.counts.GradYF += int64(c.size * points)
	var lengths [engine.MostLanes]int
	var initial [engine.MostLanes]float64
	longest := 0
	for lane, drawer := range c.Drawers[:c.size] {
		lengths[lane], initial[lane] = drawer.IntN(m.Terms), c.implicit.SquaredZ(lane)
		longest = max(longest, lengths[lane])
		c.counts.Samples += int64(lengths[lane])
		c.counts.HessYY += int64(lengths[lane] * points)
	}
	for term := range longest {
		// A lane whose series has ended stands still.
		for lane := range c.size {
			c.implicit.C[lane] = m.HessianStep * indicator(term < lengths[lane])
		}
		if err := c.implicit.Neumann(points); err != nil {
			return err
		}
	}
	for lane := 0; lane < c.size && c.watch == nil; lane++ {
		if seriesRanAway(initial[lane], c.implicit.SquaredZ(lane)) {
			return seriesDivergence(iteration)
		}
	}
	return nil
}

// seriesRanAway compares the squared lengths of a series' first and last terms, which should fall.
func seriesRanAway(first, last float64) bool {
	return first <= math.MaxFloat64 && !(last <= runaway*runaway*first)
}

func seriesDivergence(iteration int) error {
	return &DivergenceError{Iteration: iteration, Setting: "HessianStep", cause: "the series for the inverse Hessian grows without bound"}
}

func (m Hessian) trial() plan { return plan{level: min(m.Epochs, trialLevel-1)} }

func (m Hessian) longestLoop() int { return 2<<m.Epochs - 2 }

func (m Hessian) start(s *setup) (estimator, error) {
	if m.Epochs = cmp.Or(m.Epochs, 10); m.Epochs < 1 || m.Epochs > deepestLevel {
		return nil, invalid(fmt.Errorf("the number of Epochs is %d, and must be from 1 to %d", m.Epochs, deepestLevel))
	}
	if err := cmp.Or(orDefault("Terms", &m.Terms, 10), orDefault("HessianStep", &m.HessianStep, 0.1)); err != nil {
		return nil, err
	}
	s.settings.fill(Constant(0.01), Halving(0.2), SGD{}, 1)
	points := 3
	if m.DoubleLoop {
		points = 1
	}
	loop, err := s.model.NewImplicitLoop(points)
	if err != nil {
		return nil, err
	}
	b, err := newMinibatch(s, m, loop, len(s.x))
	if err != nil {
		return nil, err
	}
	for _, c := range b.workers {
		c.implicit = c.Implicit()
	}
	return b, nil
}
