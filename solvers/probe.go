package solvers

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/engine"
)

// probe looks at f and g in one context at a time, through their gradients in y alone.
type probe struct {
	*setup
	*engine.Evaluator
	drawer *engine.Drawer
	counts Counts
	kinked bool
	// y is where it looks.
	y, below []float64
}

func newProbe(s *setup) *probe {
	m := s.model
	e := m.NewEvaluator()
	return &probe{setup: s, Evaluator: e, y: m.Y.New(), below: m.Y.New(), kinked: m.Kinked(),
		drawer: engine.NewDrawer(s.source, m.Signature, m.Xi.View(e.Xi), m.Eta.View(e.Eta))}
}

// enter draws a context, and goes to y's start.
func (p *probe) enter(k, index int) error {
	p.drawer.Seek(p.settings.Seed, engine.ForCurvature, k, index)
	p.counts.Contexts++
	if err := p.drawer.DrawContext(); err != nil {
		return err
	}
	copy(p.X, p.x)
	p.Moved()
	if err := p.Run(engine.Start); err != nil {
		return err
	}
	copy(p.y, p.GradY)
	return p.model.ConstraintY().Project(p.model.Y.View(p.y))
}

// draw gives one sample if there is no η to vary.
func (p *probe) draw(count int) (samples [][]float64, err error) {
	for len(samples) < count && err == nil && (len(samples) == 0 || len(p.Eta) > 0) {
		err = p.drawer.DrawSample()
		samples = append(samples, slices.Clone(p.Eta))
	}
	p.counts.Samples += int64(len(samples))
	return samples, err
}

// gradient sets out to the samples' mean of ∇_y g or ∇_y f, at y + step·v.
func (p *probe) gradient(out []float64, q engine.Query, samples [][]float64, step float64, v []float64) error {
	isa := kernel.Best()
	isa.AddScaled(p.Y, p.y, step, v)
	clear(out)
	for _, eta := range samples {
		if p.halted.Load() {
			return engine.ErrHalted
		}
		copy(p.Eta, eta)
		if err := p.Run(q); err != nil {
			return err
		}
		isa.AddScaled(out, out, 1/float64(len(samples)), p.GradY)
	}
	if q == engine.Upper {
		p.counts.GradYF += int64(len(samples))
	} else {
		p.counts.GradYG += int64(len(samples))
	}
	return nil
}

// bend is how the gradient changes along a unit vector.
func (p *probe) bend(q engine.Query, samples [][]float64, v []float64) ([]float64, error) {
	if !p.kinked {
		return p.difference(q, samples, v, -1, 1)
	}
	// A difference across a kink is huge. y itself often lies on one, but two spans beside it seldom both do.
	ahead, err := p.difference(q, samples, v, 1, 3)
	if err != nil {
		return nil, err
	}
	behind, err := p.difference(q, samples, v, -3, -1)
	for i, other := range behind {
		if math.Abs(other) < math.Abs(ahead[i]) {
			ahead[i] = other
		}
	}
	return ahead, err
}

// difference takes a short span, and longer ones while the result is lost in the gradient's rounding.
func (p *probe) difference(q engine.Query, samples [][]float64, v []float64, from, to float64) ([]float64, error) {
	const tries = 5
	unit, out := 1e-6*(1e-2+length2(p.y)), p.model.Y.New()
	for try := 1; ; try, unit = try+1, 1e3*unit {
		err := p.gradient(out, q, samples, to*unit, v)
		if err == nil {
			err = p.gradient(p.below, q, samples, from*unit, v)
		}
		if floats.Sub(out, p.below); err != nil || try == tries || !(length2(out) < 1e-10*length2(p.below)) {
			floats.Scale(1/((to-from)*unit), out)
			return out, err
		}
	}
}

// spectrum is the range of curvature that a search has met. It is NaN outside the function's domain.
type spectrum struct {
	least, greatest float64
	// flattest is the direction of the least.
	flattest []float64
}

func (s spectrum) largest() float64 { return max(s.greatest, -s.least) }

// spectrum runs Lanczos' iteration from a random direction.
func (p *probe) spectrum(q engine.Query, samples [][]float64, iterations int) (spectrum, error) {
	next := p.model.Y.New()
	for _, t := range p.model.Y.View(next) {
		for i := range t.Data {
			t.Data[i] = p.drawer.Float64() - 0.5
		}
	}
	var basis [][]float64
	projected := mat.NewSymDense(iterations, nil)
	for before := 0.0; len(basis) < iterations && length2(next) > 1e-7*before; {
		floats.Scale(1/length2(next), next)
		basis = append(basis, next)
		var err error
		if next, err = p.bend(q, samples, next); err != nil {
			return spectrum{}, err
		}
		if before = length2(next); !(before <= math.MaxFloat64) {
			return spectrum{least: math.NaN(), greatest: math.NaN()}, nil
		}
		for range 2 { // Once is not enough where nearly all of next cancels.
			for i, v := range basis {
				overlap, j := floats.Dot(v, next), len(basis)-1
				projected.SetSym(i, j, projected.At(i, j)+overlap)
				kernel.Best().AddScaled(next, next, -overlap, v)
			}
		}
	}

	var eigen mat.EigenSym
	var vectors mat.Dense
	if !eigen.Factorize(projected.SliceSym(0, len(basis)), true) {
		return spectrum{least: math.NaN(), greatest: math.NaN()}, nil
	}
	values := eigen.Values(nil)
	eigen.VectorsTo(&vectors)
	clear(next)
	for i, v := range basis {
		floats.AddScaled(next, vectors.At(i, 0), v)
	}
	return spectrum{values[0], values[len(values)-1], next}, nil
}

// descend takes steps of SGD on g, and stays where it was if they leave g's domain.
func (p *probe) descend(steps int, size Schedule) error {
	start, gradient := slices.Clone(p.y), p.model.Y.New()
	constraint, y := p.model.ConstraintY(), p.model.Y.View(p.y)
	for t := range steps {
		sample, err := p.draw(1)
		if err == nil {
			err = p.gradient(gradient, engine.Lower, sample, 0, p.y)
		}
		if err != nil {
			return err
		}
		kernel.Best().AddScaled(p.y, p.y, -size(t), gradient)
		if kernel.Best().FirstNonFinite(p.y) >= 0 {
			copy(p.y, start)
			return nil
		}
		if err := constraint.Project(y); err != nil {
			return err
		}
	}
	return nil
}
