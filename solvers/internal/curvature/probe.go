package curvature

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/compiler/proof"
	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/batch"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// Probe looks at f and g in one context at a time, through their gradients in y alone.
type Probe struct {
	*program.Evaluator
	Work program.Work
	// Kinks are those of g.
	Kinks proof.Kinks
	// Metric gives the variables in which directions, gradients and curvatures are stated.
	Metric *Metric

	setup  *batch.Setup
	drawer *draw.Drawer
	// y is where it looks.
	y, below []float64
}

// NewProbe looks at whatever x the setup has at each measurement.
func NewProbe(s *batch.Setup) *Probe {
	m := s.Model
	e := m.NewEvaluator()
	return &Probe{setup: s, Evaluator: e, y: m.Y.New(), below: m.Y.New(), Kinks: m.Kinks(),
		drawer: draw.NewDrawer(s.Source, m.Signature, m.Xi.View(e.Xi), m.Eta.View(e.Eta))}
}

// enter draws a context, and goes to y's start.
func (p *Probe) enter(k, index int) error {
	p.drawer.Seek(p.setup.Seed, draw.ForCurvature, k, index)
	p.Work.Contexts++
	if err := p.drawer.DrawContext(); err != nil {
		return err
	}
	copy(p.X, p.setup.X)
	p.Moved()
	if err := p.run(program.StartY); err != nil {
		return err
	}
	copy(p.y, p.GradY)
	return p.Model.SetY().Project(p.Model.Y.View(p.y))
}

// run gives NaN outside a matrix op's domain, as the other ops do outside theirs.
func (p *Probe) run(q program.Query) error {
	err := p.Run(q)
	if errors.Is(err, prim.ErrDomain) {
		floats.AddConst(math.NaN(), p.GradY)
		return nil
	}
	return err
}

// draw gives one sample if there is no η to vary.
func (p *Probe) draw(count int) (samples [][]float64, err error) {
	for len(samples) < count && err == nil && (len(samples) == 0 || len(p.Eta) > 0) {
		err = p.drawer.DrawSample()
		samples = append(samples, slices.Clone(p.Eta))
	}
	p.Work.Samples += int64(len(samples))
	return samples, err
}

// gradient sets out to the samples' mean of ∇_y g or ∇_y f, at y + step·v.
func (p *Probe) gradient(out []float64, q program.Query, samples [][]float64, step float64, v []float64) error {
	isa := kernel.Best()
	isa.AddScaled(p.Y, p.y, step, p.Metric.toY(v))
	clear(out)
	for _, eta := range samples {
		if p.setup.Halt.Flag.Load() {
			return program.ErrHalted
		}
		copy(p.Eta, eta)
		if err := p.run(q); err != nil {
			return err
		}
		isa.AddScaled(out, out, 1/float64(len(samples)), p.GradY)
	}
	if p.Metric.toW(out); q == program.Upper {
		p.Work.GradYF += int64(len(samples))
	} else {
		p.Work.GradYG += int64(len(samples))
	}
	return nil
}

// hessianVector is how the gradient changes along a unit vector.
func (p *Probe) hessianVector(q program.Query, samples [][]float64, v []float64) ([]float64, error) {
	if !p.Kinks.Any() {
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
func (p *Probe) difference(q program.Query, samples [][]float64, v []float64, from, to float64) ([]float64, error) {
	const tries = 5
	unit, out := 1e-6*(1e-2+p.Metric.length(p.y)), p.Model.Y.New()
	for try := 1; ; try, unit = try+1, 1e3*unit {
		err := p.gradient(out, q, samples, to*unit, v)
		if err == nil {
			err = p.gradient(p.below, q, samples, from*unit, v)
		}
		if floats.Sub(out, p.below); err != nil || try == tries || !(outer.Length(out) < 1e-10*outer.Length(p.below)) {
			floats.Scale(1/((to-from)*unit), out)
			return out, err
		}
	}
}

// spectrum is the range of curvature that a search has met. It is NaN outside the function's domain.
type spectrum struct {
	least, greatest float64
	// values rise from the least to the greatest. Each has a column of coordinates in the basis.
	values      []float64
	coordinates mat.Dense
	basis       [][]float64
}

// direction adds that of the j-th value to out, and returns it.
func (s spectrum) direction(out []float64, j int) []float64 {
	for i, v := range s.basis {
		floats.AddScaled(out, s.coordinates.At(i, j), v)
	}
	return out
}

func (s spectrum) largest() float64 { return max(s.greatest, -s.least) }

// spectrum runs Lanczos' iteration from a random direction.
func (p *Probe) spectrum(q program.Query, samples [][]float64, iterations int) (spectrum, error) {
	next := p.Model.Y.New()
	for _, t := range p.Model.Y.View(next) {
		for i := range t.Data {
			t.Data[i] = p.drawer.Float64() - 0.5
		}
	}
	var basis [][]float64
	projected := mat.NewSymDense(iterations, nil)
	for before := 0.0; len(basis) < iterations && outer.Length(next) > 1e-7*before; {
		floats.Scale(1/outer.Length(next), next)
		basis = append(basis, next)
		var err error
		if next, err = p.hessianVector(q, samples, next); err != nil {
			return spectrum{}, err
		}
		if before = outer.Length(next); !(before <= math.MaxFloat64) {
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
	if !eigen.Factorize(projected.SliceSym(0, len(basis)), true) {
		return spectrum{least: math.NaN(), greatest: math.NaN()}, nil
	}
	s := spectrum{values: eigen.Values(nil), basis: basis}
	s.least, s.greatest = s.values[0], s.values[len(basis)-1]
	eigen.VectorsTo(&s.coordinates)
	return s, nil
}

// descend takes steps of SGD on g, and stays where it was if they leave g's domain.
func (p *Probe) descend(steps int, size outer.Schedule) error {
	start, gradient := slices.Clone(p.y), p.Model.Y.New()
	constraint, y := p.Model.SetY(), p.Model.Y.View(p.y)
	for t := range steps {
		sample, err := p.draw(1)
		if err == nil {
			err = p.gradient(gradient, program.Lower, sample, 0, p.y)
		}
		if err != nil {
			return err
		}
		kernel.Best().AddScaled(p.y, p.y, -size(t), p.Metric.toY(gradient))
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
