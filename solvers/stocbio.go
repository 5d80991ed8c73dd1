package solvers

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/batch"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// StocBiO is the method of Ji et al. (2020) for ordinary bilevel problems, which
// have one context. It keeps y from one iteration to the next, and applies the
// inverse Hessian by a series of products. Every gradient is a mean over
// Settings.Contexts draws, on one goroutine. Its default steps are
// Constant(0.01) outside and Constant(0.05) inside.
//
// After D steps on y, it takes r₀ = ∇_y f and r_q = r_{q−1} − s·∇²_yy g·r_{q−1}, and steps along ∇_x f − ∇²_xy
// g·s·Σr_q.
type StocBiO struct {
	// Steps is D, the inner steps in each iteration, 10 by default.
	Steps int
	// Terms is Q, the number of products in the series, 10 by default.
	Terms int
	// HessianStep is s, 0.1 by default, as for [Hessian].
	HessianStep float64
}

// stocBiO works on the weights W of y = WΦ(ξ).
type stocBiO struct {
	*setup
	StocBiO
	*expansion
	innerStep batch.StepTable

	u            *program.Vector
	scale, value *program.Scalar
	// The gradients of g and of f, and the product with the Hessian, go to z.
	begin, ofG, ofF, product, estimate, score *program.Rule

	// kept is W as the last accepted iteration left it, and v the sum of the series.
	kept, v  weights
	gradient []float64
	accept   func()
}

func (m StocBiO) start(s *setup) (started, error) {
	if err := m.check(s); err != nil {
		return started{}, err
	}
	if !s.Model.HasY() {
		return s.descendWithoutY()
	}
	if err := s.needOneContext("StocBiO"); err != nil {
		return started{}, err
	}
	b, err := newStocBiO(s, "StocBiO", m, Monomial{})
	if err != nil {
		return started{}, err
	}
	// With Φ = 1, W is y, and starts where the problem says.
	b.rewind(0)
	b.Begin(1)
	if err := cmp.Or(b.Drawers[0].DrawContext(), b.Run(b.begin)); err != nil {
		return started{}, err
	}
	for i, y := range b.y {
		copy(b.kept[i], y.Lane(0, y.Stride))
	}
	return s.descend(b, 0)
}

// check also fills in the defaults, of the method and of the settings.
func (m *StocBiO) check(s *setup) error {
	err := cmp.Or(orDefault("Steps", &m.Steps, 10), orDefault("Terms", &m.Terms, 10), orDefault("HessianStep", &m.HessianStep, 0.1))
	s.defaults(*m, Constant(0.01), Constant(0.05))
	return err
}

func newStocBiO(s *setup, name string, m StocBiO, basis Basis) (*stocBiO, error) {
	if err := cmp.Or(s.needOneProcess(name), s.needFreeY()); err != nil {
		return nil, err
	}

	p := program.New(s.Model)
	y, z := p.Chain("y"), p.Chain("z")
	b := &stocBiO{setup: s, StocBiO: m, innerStep: batch.StepTable{Schedule: s.InnerStep}, gradient: s.Model.X.New(),
		u: p.LikeX("u"), scale: p.Parameter("scale"), value: p.Scalar("value")}
	b.begin = p.Rule("start").Set(y, program.Start)
	b.ofG = p.Rule("gradient of g").Set(z, program.Grad(program.G(y), y))
	b.ofF = p.Rule("gradient of f").Set(z, program.Grad(program.F(y), y))
	b.product = p.Rule("Hessian product").Set(z, program.Grad(program.Slope(y, z), y))
	b.estimate = p.Rule("estimate").Set(b.u, program.Grad(program.F(y).Minus(b.scale.Times(program.Slope(y, z))), program.X))
	b.score = p.Rule("f").SetScalar(b.value, program.F(y))
	// This step never runs. It has the compiler lay y out to suit ∇_y g.
	step := p.Step("step").Set(y, y.Minus(p.StepSize, program.Grad(program.G(y), y)))
	if err := program.Compile(b.begin, step, b.ofG, b.product, b.ofF, b.estimate); err != nil {
		return nil, err
	}
	if err := program.CompileApart(step, b.score); err != nil {
		return nil, err
	}
	lanes, err := p.NewLanes(s.Worker(s.Contexts))
	if err != nil {
		return nil, err
	}
	lanes.Set(b.scale, m.HessianStep)
	if b.expansion, err = newExpansion(lanes, y, z, basis, s.Seed); err != nil {
		return nil, err
	}
	b.kept, b.v = b.newWeights(), b.newWeights()
	b.accept = func() { b.kept.copyFrom(b.w) }
	return b, nil
}

func (b *stocBiO) Estimate(k int, counts *program.Work) (outer.Estimate, error) {
	b.rewind(k)

	// D steps of W ← W − β_t ∇_W g, from where the last iteration ended.
	if err := b.stepW(b.Steps, nil); err != nil {
		return outer.Estimate{}, err
	}

	// r₀ = ∇_W f,  r_q = r_{q−1} − s·∇²_WW g·r_{q−1},  v = Σ_{q=0…Q} r_q.
	b.r.clear()
	b.v.clear()
	var first float64
	for q := 0; q <= b.Terms; q++ {
		if err := b.addTerm(q); err != nil {
			return outer.Estimate{}, err
		}
		if b.v.add(b.r); q == 0 {
			first = b.r.sumSquares()
		}
	}
	if seriesRanAway(first, b.r.sumSquares()) {
		return outer.Estimate{}, cmp.Or(b.CheckInnerStep(k), seriesDivergence(k))
	}

	// ∇_x f − s·∇²_xW g·v.
	b.r.copyFrom(b.v)
	if err := b.drawAndExpand(true); err != nil {
		return outer.Estimate{}, err
	}
	if err := b.Run(b.estimate); err != nil {
		return outer.Estimate{}, err
	}
	batch.Score(b.Lanes, b.score, b.value)
	objective := floats.Sum(b.Numbers(b.value)[:b.lanes]) / float64(b.lanes)
	clear(b.gradient)
	for lane := range b.lanes {
		floats.AddScaled(b.gradient, 1/float64(b.lanes), b.Flat(b.u, lane))
	}

	b.Work.InnerSteps = int64(b.lanes * b.Steps)
	counts.Add(b.Work)
	return outer.Estimate{Gradient: b.gradient, Objective: objective, Damping: 1, Accept: b.accept}, nil
}

// rewind goes back to the start of iteration k.
func (b *stocBiO) rewind(k int) {
	b.w.copyFrom(b.kept)
	b.XChanged()
	b.Work = program.Work{}
	for lane, drawer := range b.Drawers {
		drawer.Seek(b.Seed, draw.ForContext, k, lane)
	}
}

func (b *stocBiO) stepW(steps int, replay *batch.Replay) error {
	for t := range steps {
		sizes, err := b.innerStep.Sizes(t%b.Steps, 1)
		if err != nil {
			return err
		}
		if replay != nil {
			sizes = replay.Scaled(sizes[0])
		}
		if err := b.drawAndExpand(false); err != nil {
			return err
		}
		if err := b.Run(b.ofG); err != nil {
			return err
		}
		if b.addToW(-sizes[0]); replay != nil {
			if err := replay.Observe(math.Sqrt(b.w.sumSquares()), t+1); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *stocBiO) addTerm(q int) error {
	if err := b.drawAndExpand(q > 0); err != nil {
		return err
	}
	if q == 0 {
		err := b.Run(b.ofF)
		b.addToR(1)
		return err
	}
	err := b.Run(b.product)
	b.addToR(-b.HessianStep)
	return err
}

// CheckInnerStep takes more than D steps, since growth carries over between iterations.
func (b *stocBiO) CheckInnerStep(k int) error {
	w := b.newWeights()
	w.copyFrom(b.w)
	defer b.w.copyFrom(w)
	return batch.CheckStability(k, func(replay *batch.Replay) error {
		b.rewind(k)
		return b.stepW(max(b.Steps, 4<<batch.TrialLevel), replay)
	})
}

func (b *stocBiO) Persist(s *checkpoint.State) { s.Private("stocbio", 1, b.persistW) }

// persistW stores W as (features, …y's shape), whichever layout the compiler chose.
func (b *stocBiO) persistW(s *checkpoint.State) {
	for i, field := range b.Model.Y.Fields {
		data, size := b.kept[i], len(b.kept[i])/b.count
		transpose := func(to, from []float64, rows int) {
			for at := 0; at < len(from); at += size {
				kernel.Best().Transpose(to[at:], from[at:], rows, size/rows)
			}
		}
		if b.ofG.Transposed(i) {
			data = make([]float64, len(data))
			transpose(data, b.kept[i], field.Shape[1])
		}
		s.Array("w/"+field.Name, append([]int{b.count}, field.Shape...), data)
		if b.ofG.Transposed(i) {
			transpose(b.kept[i], data, field.Shape[0])
		}
	}
}
