package solvers

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/batch"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// Hessian is the Hessian-based baseline of Hu et al. (2023), rebuilt from the
// paper's description of it. It solves the lower level by EpochSGD, and applies
// the inverse Hessian by a randomly truncated series of products. Its default
// steps are Constant(0.01) outside and Halving(0.2) inside.
//
// Epoch k takes 2ᵏ steps from Y_{k−1}, and Y_k is the mean of their iterates. InnerStep counts steps across epochs.
// For the inverse it draws M from 0 to N − 1, starts from r = ∇_y f, and applies r ← r − c·∇²_yy g·r M times on
// fresh samples. Then v_k = ∇_x f − ∇²_xy g·(N·c·r) at Y_k. The double loop steps along v_K, and the multilevel
// form along v₀ + (v_k − v_{k−1})/p_k, whose terms share every draw.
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

// hessianMethod is [Hessian] at work. Its estimate is v_K, or v_0 + (v_k − v_{k−1})/p_k,
// where v_k = ∇_x f − ∇²_xy g·(∇²_yy g)⁻¹∇_y f at Y_k. The three terms share every draw.
type hessianMethod struct {
	Hessian
	// Term j has a point y_j, of which the first is the iterate, and a vector r_j for the inverse Hessian there.
	y, r          [terms]*program.Vector
	scale, weight [terms]*program.Scalar
	// sum adds up an epoch's iterates, and c is each lane's step in the series.
	sum, u *program.Vector
	c      *program.Scalar
	// value estimates F by the same sum of terms.
	value       *program.Scalar
	begin, step *program.Rule
	// Each of these has a rule for the first term, for the first two, and for all three.
	firstOfSeries, nextOfSeries, estimate, score [terms]*program.Rule
}

func (m Hessian) start(s *setup) (started, error) {
	if m.Epochs = cmp.Or(m.Epochs, 10); m.Epochs < 1 || m.Epochs > deepestLevel {
		return started{}, outer.Invalid(fmt.Errorf("the number of Epochs is %d, and must be from 1 to %d", m.Epochs, deepestLevel))
	}
	if err := cmp.Or(orDefault("Terms", &m.Terms, 10), orDefault("HessianStep", &m.HessianStep, 0.1), s.needFreeY()); err != nil {
		return started{}, err
	}
	s.defaults(m, Constant(0.01), Halving(0.2))
	if !s.Model.HasY() {
		return s.descendWithoutY()
	}

	p, count := program.New(s.Model), terms
	h := &hessianMethod{Hessian: m, u: p.Result("u"), c: p.Scalar("c"), value: p.Scalar("value")}
	if m.DoubleLoop {
		count = 1
	}
	for j := range count {
		h.y[j], h.r[j] = p.Chain(fmt.Sprint("y", j)), p.Chain(fmt.Sprint("r", j))
		h.scale[j], h.weight[j] = p.Parameter(fmt.Sprint("scale", j)), p.Parameter(fmt.Sprint("weight", j))
	}
	h.sum = h.r[0] // The series begins only after the last epoch.
	next := h.y[0].Minus(p.StepSize, program.Grad(program.G(h.y[0]), h.y[0]))
	h.begin, h.step = p.Rule("start").Set(h.y[0], program.Start), p.Step("step").Set(h.y[0], next).Set(h.sum, h.sum.Plus(next))
	rules := []*program.Rule{h.begin, h.step}
	for last := range count {
		first, next, sum := p.Rule("first term"), p.Step("next term"), program.Number(0)
		for j, y := range h.y[:last+1] {
			r := h.r[j]
			first.Set(r, program.Grad(program.F(y), y))                     // r = ∇_y f
			next.Set(r, r.Minus(h.c, program.Grad(program.Slope(y, r), y))) // r ← r − c·∇²_yy g·r
			sum = sum.Plus(h.weight[j].Times(program.F(y).Minus(h.scale[j].Times(program.Slope(y, r)))))
		}
		h.firstOfSeries[last], h.nextOfSeries[last] = first, next
		h.estimate[last] = p.Rule("estimate").Set(h.u, program.Grad(sum, program.X)) // Σ weight·(∇_x f − N·c·∇²_xy g·r)
		rules = append(rules, first, next, h.estimate[last])
	}
	h.score = scoreTerms(p, h.value, h.y[:count], h.weight[:])
	if err := program.Compile(rules...); err != nil {
		return started{}, err
	}
	if err := program.CompileApart(h.step, h.score[:count]...); err != nil {
		return started{}, err
	}
	return s.descendAfresh(h, p, h.step, 2<<m.Epochs-2)
}

func (h *hessianMethod) Plan(k int, rng *rand.Rand) batch.Plan {
	if h.DoubleLoop {
		return batch.Plan{Iteration: k, Level: h.Epochs, Damping: 1}
	}
	return batch.Plan{Iteration: k, Level: drawLevel(h.Epochs, rng), Damping: 1}
}

func (h *hessianMethod) Trial() batch.Plan {
	return batch.Plan{Level: min(h.Epochs, batch.TrialLevel-1)}
}

func (h *hessianMethod) Result(c *batch.Contexts, lane int) []float64 { return c.Flat(h.u, lane) }
func (h *hessianMethod) Objective(c *batch.Contexts, lane int) float64 {
	return c.Numbers(h.value)[lane]
}

func (h *hessianMethod) Run(c *batch.Contexts, p batch.Plan) error {
	k, w := p.Level, 1/levelProbability(p.Level, h.Epochs)
	weights := []float64{w, -w, 1}
	if h.DoubleLoop {
		weights = []float64{1}
	} else if k == 1 {
		weights = []float64{w, 1 - w}
	}
	for j, weight := range weights {
		c.Set(h.weight[j], weight)
		c.Set(h.scale[j], float64(h.Terms)*h.HessianStep)
	}
	if err := c.Run(h.begin); err != nil {
		return err
	}
	last := len(weights) - 1
	for epoch := 1; epoch <= k; epoch++ {
		if !h.DoubleLoop && epoch == 1 {
			c.Copy(h.y[last], h.y[0]) // Y_0
		} else if !h.DoubleLoop && epoch == k {
			c.Copy(h.y[1], h.y[0]) // Y_{k−1}
		}
		if err := h.epoch(c, epoch); err != nil {
			return err
		}
	}
	if err := h.applyInverse(c, last, p.Iteration); err != nil {
		return err
	}
	return c.Conclude(h.estimate[last], h.score[last], h.value)
}

// epoch takes 2ᵏ steps from Y_{k−1}, and sets Y_k to the mean of their iterates.
func (h *hessianMethod) epoch(c *batch.Contexts, k int) error {
	y, sums := c.Tensors(h.y[0]), c.Tensors(h.sum)
	for _, sum := range sums {
		clear(sum.Data)
	}
	err := c.StepUntil(2<<k-2, h.step)
	for i, sum := range sums {
		floats.ScaleTo(y[i].Data, math.Ldexp(1, -k), sum.Data)
	}
	return err
}

// applyInverse draws M from 0 … N−1, starts from r = ∇_y f, and applies r ← r − c·∇²_yy g·r
// M times, each with a fresh η. The mean of N·c·r is c·Σ_{m<N} (I − cH)ᵐ ∇_y f.
func (h *hessianMethod) applyInverse(c *batch.Contexts, last, iteration int) error {
	if err := c.DrawAndRun(h.firstOfSeries[last]); err != nil {
		return err
	}
	var lengths [program.MostLanes]int
	var initial [program.MostLanes]float64
	drawers := c.Drawers[:c.Used()]
	for lane, drawer := range drawers {
		lengths[lane], initial[lane] = drawer.IntN(h.Terms), c.SumSquares(h.r[0], lane)
	}
	for term := range slices.Max(lengths[:]) {
		steps, running := c.Numbers(h.c), 0
		clear(steps) // A lane whose series has ended stands still.
		for lane, drawer := range drawers {
			if term >= lengths[lane] {
				continue
			}
			if err := cmp.Or(c.Halted(), drawer.DrawSample()); err != nil {
				return err
			}
			steps[lane], running = h.HessianStep, running+1
		}
		c.Work.Samples += int64(running)
		if err := c.RunCounting(h.nextOfSeries[last], running); err != nil {
			return err
		}
	}
	for lane := range drawers {
		if !c.Replaying() && seriesRanAway(initial[lane], c.SumSquares(h.r[0], lane)) {
			return seriesDivergence(iteration)
		}
	}
	return nil
}

// seriesRanAway compares the squared lengths of a series' first and last terms, which should fall.
func seriesRanAway(first, last float64) bool {
	return first <= math.MaxFloat64 && !(last <= outer.Runaway*outer.Runaway*first)
}

func seriesDivergence(iteration int) error {
	return &outer.Divergence{Iteration: iteration, Setting: "HessianStep", Cause: "the series for the inverse Hessian grows without bound"}
}
