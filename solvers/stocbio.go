package solvers

import (
	"cmp"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/engine"
)

// StocBiO is the method of Ji et al. (2020) for ordinary bilevel problems, which
// have one context. It keeps y from one iteration to the next, and applies the
// inverse Hessian by a series of products. Every gradient is a mean over
// Settings.Contexts draws, on one goroutine. Its default steps are
// Constant(0.01) outside and Constant(0.05) inside.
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
	innerStep stepTable
	// kept is W as the last accepted iteration left it, and v the sum of the series.
	kept, v  weights
	gradient []float64
	accept   func()
}

func newStocBiO(s *setup, m StocBiO, basis Basis) (*stocBiO, error) {
	err := cmp.Or(orDefault("Steps", &m.Steps, 10), orDefault("Terms", &m.Terms, 10), orDefault("HessianStep", &m.HessianStep, 0.1))
	if err != nil {
		return nil, err
	}
	if s.transport != nil {
		return nil, errors.New("StocBiO and Reduction cannot be divided among ranks, since each step needs the last: run them alone, or in a comparison")
	}
	s.settings.fill(Constant(0.01), Constant(0.05), SGD{}, 1)
	e, err := newExpansion(s, basis)
	if err != nil {
		return nil, err
	}
	b := &stocBiO{setup: s, StocBiO: m, expansion: e, innerStep: stepTable{schedule: s.settings.InnerStep},
		kept: e.newWeights(), v: e.newWeights(), gradient: s.model.X.New()}
	b.accept = func() { b.kept.copyFrom(b.w) }
	return b, nil
}

func (b *stocBiO) estimate(k int, counts *Counts) (estimate, error) {
	b.begin(k)

	// D steps of W ← W − β_t ∇_W g, from where the last iteration ended.
	if err := b.descend(b.Steps, nil); err != nil {
		return estimate{}, err
	}

	// r₀ = ∇_W f,  r_q = r_{q−1} − s·∇²_WW g·r_{q−1},  v = Σ_{q=0…Q} r_q.
	b.r.clear()
	b.v.clear()
	var first float64
	for q := 0; q <= b.Terms; q++ {
		if err := b.addTerm(q); err != nil {
			return estimate{}, err
		}
		if b.v.add(b.r); q == 0 {
			first = b.r.sumSquares()
		}
	}
	if seriesRanAway(first, b.r.sumSquares()) {
		return estimate{}, cmp.Or(b.checkInnerStep(k), seriesDivergence(k))
	}

	// ∇_x f − s·∇²_xW g·v.
	b.r.copyFrom(b.v)
	if err := b.drawAndExpand(true); err != nil {
		return estimate{}, err
	}
	if err := b.chains.Hypergradient(b.HessianStep, 1); err != nil {
		return estimate{}, err
	}
	clear(b.gradient)
	for lane := range b.lanes {
		floats.AddScaled(b.gradient, 1/float64(b.lanes), b.chains.Result(lane))
	}

	n, steps, terms := int64(b.lanes), int64(b.Steps), int64(b.Terms)
	draws := n * (steps + terms + 2)
	counts.add(Counts{Contexts: draws, Samples: draws, InnerSteps: n * steps, GradXF: n, GradYF: n, GradYG: n * steps, HessYY: n * terms, HessXY: n})
	return estimate{gradient: b.gradient, damping: 1, accept: b.accept}, nil
}

func (b *stocBiO) begin(k int) {
	b.w.copyFrom(b.kept)
	b.chains.XChanged()
	for lane, drawer := range b.chains.Drawers {
		drawer.Seek(b.settings.Seed, engine.ForContext, k, lane)
	}
}

func (b *stocBiO) descend(steps int, w *watch) error {
	for t := range steps {
		sizes, err := b.innerStep.sizes(t%b.Steps, 1)
		if err != nil {
			return err
		}
		if w != nil {
			sizes = w.scaled(sizes[0])
		}
		if err := b.drawAndExpand(false); err != nil {
			return err
		}
		if err := b.chains.GradientOfG(); err != nil {
			return err
		}
		if b.addToW(-sizes[0]); w != nil {
			if err := w.observe(math.Sqrt(b.w.sumSquares()), t+1); err != nil {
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
		err := b.chains.GradientOfF(1)
		b.addToR(1)
		return err
	}
	err := b.chains.Product()
	b.addToR(-b.HessianStep)
	return err
}

// checkInnerStep takes more than D steps, since growth carries over between iterations.
func (b *stocBiO) checkInnerStep(k int) error {
	w := b.newWeights()
	w.copyFrom(b.w)
	defer b.w.copyFrom(w)
	return checkStability(k, func(w *watch) error {
		b.begin(k)
		return b.descend(max(b.Steps, 4<<trialLevel), w)
	})
}

func (b *stocBiO) longestLoop() int { return 0 }

// persist stores W as (features, …y's shape), whichever layout the compiler chose.
func (b *stocBiO) persist(s *state) {
	for i, field := range b.model.Y.Fields {
		data, size := b.kept[i], len(b.kept[i])/b.count
		transpose := func(to, from []float64, rows int) {
			for at := 0; at < len(from); at += size {
				kernel.Best().Transpose(to[at:], from[at:], rows, size/rows)
			}
		}
		if b.transposed[i] {
			data = make([]float64, len(data))
			transpose(data, b.kept[i], field.Shape[1])
		}
		s.array("lower/"+field.Name, append([]int{b.count}, field.Shape...), data)
		if b.transposed[i] {
			transpose(b.kept[i], data, field.Shape[0])
		}
	}
}
