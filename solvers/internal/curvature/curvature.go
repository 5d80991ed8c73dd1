// Package curvature probes f and g by differences of their gradients.
package curvature

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// Curvature is what a probe finds in y, at one x.
type Curvature struct {
	// Greatest is L, the most that single samples of g show.
	Greatest float64
	// Least is μ, the least in a mean of samples. Few samples make it too low, so
	// Confirmed measures the same direction on fresh ones, which can only be too high.
	Least, Confirmed float64
	// UpperWeight is the weight of g at which f would move y about as far as y is large.
	UpperWeight float64
}

// Condition is L/μ, or infinite if g may be flat. Where y has more elements than the samples have rows, Least alone is far too low.
func (c Curvature) Condition() float64 {
	if least := max(c.Least, c.Confirmed/8); least > Flat*c.Greatest && outer.Positive(least) && c.Greatest > 0 {
		return c.Greatest / least
	}
	return math.Inf(1)
}

// Effort is the size of a measurement.
type Effort struct{ Contexts, Samples, Iterations int }

// Measure looks at y's start in many contexts, and near the solution in a few.
func (p *Probe) Measure(k int, e Effort) (Curvature, error) {
	const starts = 16
	c := Curvature{Least: math.Inf(1), Confirmed: math.Inf(1)}
	for index := range starts {
		if err := p.enter(k, index); err != nil {
			return c, err
		}
		if err := errors.Join(p.raiseGreatest(&c, 1), p.raiseAlongSteps(&c)); err != nil {
			return c, err
		}
	}
	for index := range e.Contexts {
		if err := p.enter(k, starts+index); err != nil {
			return c, err
		}
		if err := p.measureNearSolution(&c, e); err != nil {
			return c, err
		}
	}
	if math.IsInf(c.Least, 1) {
		c.Least, c.Confirmed = math.NaN(), math.NaN()
	}
	return c, nil
}

func (p *Probe) raiseGreatest(c *Curvature, count int) error {
	const iterations = 5
	samples, err := p.draw(count)
	for i := 0; i < len(samples) && err == nil; i++ {
		var s spectrum
		if s, err = p.spectrum(program.Lower, samples[i:i+1], iterations); s.largest() > c.Greatest {
			c.Greatest = s.largest()
		}
	}
	return err
}

// raiseAlongSteps finds a curvature that jumps on the way to y*, as a penalty's does in the contexts that it binds.
func (p *Probe) raiseAlongSteps(c *Curvature) error {
	const steps = 8
	if !p.Kinks.Rounded || p.Kinks.Sharp() || c.Greatest == 0 {
		return nil
	}
	sample, err := p.draw(1)
	before, after, last := p.Model.Y.New(), p.Model.Y.New(), p.Model.Y.New()
	for step := 0; step < steps && err == nil; step++ {
		if err = p.gradient(after, program.Lower, sample, 0, p.y); err != nil || !outer.Positive(outer.Length(after)) {
			break
		}
		floats.Sub(last, p.y)
		moved := p.Metric.length(last)
		if secant := floats.Distance(after, before, 2) / moved; step > 0 && moved > 1e-6*p.Metric.length(p.y) && secant > c.Greatest {
			// A secant across the jump is only a mean of the curvatures on its two sides.
			c.Greatest = secant
			if err := p.raiseGreatest(c, 1); err != nil {
				return err
			}
		}
		copy(before, after)
		copy(last, p.y)
		floats.AddScaled(p.y, -1/c.Greatest, p.Metric.toY(after))
		err = p.Model.SetY().Project(p.Model.Y.View(p.y))
	}
	return err
}

func (p *Probe) measureNearSolution(c *Curvature, e Effort) error {
	start, gradient := slices.Clone(p.y), p.Model.Y.New()
	samples, err := p.draw(e.Samples)
	if err != nil {
		return err
	}
	few := samples[:min(len(samples), 8)]
	if err := p.tryFirstStep(c, few); err != nil {
		return err
	}
	if c.Greatest > 0 {
		err = p.descend(2*e.Samples, func(t int) float64 { return 16 / c.Greatest / float64(t+16) })
	}
	if err == nil {
		err = p.raiseGreatest(c, 8)
	}
	if err != nil {
		return err
	}

	if err := p.lowerLeast(c, samples, e.Iterations); err != nil {
		return err
	}
	ofF, err := p.spectrum(program.Upper, few, 4)
	if err != nil {
		return err
	}
	if err := p.gradient(gradient, program.Upper, few, 0, p.y); err != nil {
		return err
	}
	size := max(p.Metric.length(p.y), p.Metric.length(start))
	if size == 0 {
		size = 1
	}
	for _, weight := range []float64{ofF.largest(), outer.Length(gradient) / size} {
		if weight > c.UpperWeight && outer.Positive(weight) {
			c.UpperWeight = weight
		}
	}
	return nil
}

// tryFirstStep doubles L until a step of 1/L does not overshoot, as it may where g is flat at its start.
func (p *Probe) tryFirstStep(c *Curvature, samples [][]float64) error {
	const tries = 64
	before, after := p.Model.Y.New(), p.Model.Y.New()
	if err := p.gradient(before, program.Lower, samples, 0, p.y); err != nil || !outer.Positive(outer.Length(before)) {
		return err
	}
	if c.Greatest == 0 {
		c.Greatest = outer.Length(before) / (1 + p.Metric.length(p.y))
	}
	// A kink or a constraint would be taken for curvature.
	for try := 0; try < tries && !p.Kinks.Any() && !p.Model.SetY().Binds(); try++ {
		err := p.gradient(after, program.Lower, samples, -1/c.Greatest, before)
		if err != nil || floats.Distance(after, before, 2) <= 1.5*outer.Length(before) {
			return err
		}
		c.Greatest *= 2
	}
	return nil
}

func (p *Probe) lowerLeast(c *Curvature, samples [][]float64, iterations int) error {
	s, err := p.spectrum(program.Lower, samples, iterations)
	// A mean cannot curve more than its samples do, unless a difference spans a kink.
	if err != nil || !(s.largest() <= 2*c.Greatest) {
		return err
	}
	fresh, err := p.draw(len(samples))
	if err != nil {
		return err
	}
	flattest := s.direction(p.Model.Y.New(), 0)
	product, err := p.hessianVector(program.Lower, fresh, flattest)
	if err != nil {
		return err
	}
	c.Least = min(c.Least, s.least)
	if along := floats.Dot(product, flattest); along < c.Confirmed {
		c.Confirmed = along
	}
	return nil
}

// Persist implements [checkpoint.Persister].
func (c *Curvature) Persist(s *checkpoint.State) {
	s.Number("curvature/greatest", &c.Greatest)
	s.Number("curvature/least", &c.Least)
	s.Number("curvature/confirmed", &c.Confirmed)
	s.Number("curvature/pull", &c.UpperWeight)
}
