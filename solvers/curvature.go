package solvers

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/engine"
)

// curvature is what a probe finds in y, at one x.
type curvature struct {
	// greatest is L, the most that single samples of g show.
	greatest float64
	// least is μ, the least in a mean of samples. Few samples make it too low, so
	// confirmed measures the same direction on fresh ones, which can only be too high.
	least, confirmed float64
	// pull is the weight of g at which f would move y about as far as y is large.
	pull float64
}

// effort is the size of a measurement.
type effort struct{ contexts, samples, iterations int }

// measure looks at y's start in many contexts, and near the solution in a few.
func (p *probe) measure(k int, e effort) (curvature, error) {
	const starts = 16
	c := curvature{least: math.Inf(1), confirmed: math.Inf(1)}
	for index := range starts {
		if err := p.enter(k, index); err != nil {
			return c, err
		}
		if err := p.raiseGreatest(&c, 1); err != nil {
			return c, err
		}
	}
	for index := range e.contexts {
		if err := p.enter(k, starts+index); err != nil {
			return c, err
		}
		if err := p.measureNearSolution(&c, e); err != nil {
			return c, err
		}
	}
	if math.IsInf(c.least, 1) {
		c.least, c.confirmed = math.NaN(), math.NaN()
	}
	return c, nil
}

func (p *probe) raiseGreatest(c *curvature, count int) error {
	const iterations = 5
	samples, err := p.draw(count)
	for i := 0; i < len(samples) && err == nil; i++ {
		var s spectrum
		if s, err = p.spectrum(engine.Lower, samples[i:i+1], iterations); s.largest() > c.greatest {
			c.greatest = s.largest()
		}
	}
	return err
}

func (p *probe) measureNearSolution(c *curvature, e effort) error {
	start, gradient := slices.Clone(p.y), p.model.Y.New()
	samples, err := p.draw(e.samples)
	if err != nil {
		return err
	}
	few := samples[:min(len(samples), 8)]
	if err := p.tryFirstStep(c, few); err != nil {
		return err
	}
	if c.greatest > 0 {
		err = p.descend(2*e.samples, Harmonic(16/c.greatest, 16))
	}
	if err == nil {
		err = p.raiseGreatest(c, 8)
	}
	if err != nil {
		return err
	}

	if err := p.lowerLeast(c, samples, e.iterations); err != nil {
		return err
	}
	ofF, err := p.spectrum(engine.Upper, few, 4)
	if err != nil {
		return err
	}
	if err := p.gradient(gradient, engine.Upper, few, 0, p.y); err != nil {
		return err
	}
	size := max(length2(p.y), length2(start))
	if size == 0 {
		size = 1
	}
	for _, pull := range []float64{ofF.largest(), length2(gradient) / size} {
		if pull > c.pull && positive(pull) {
			c.pull = pull
		}
	}
	return nil
}

// tryFirstStep doubles L until a step of 1/L does not overshoot, as it may where g is flat at its start.
func (p *probe) tryFirstStep(c *curvature, samples [][]float64) error {
	const tries = 64
	before, after := p.model.Y.New(), p.model.Y.New()
	if err := p.gradient(before, engine.Lower, samples, 0, p.y); err != nil || !positive(length2(before)) {
		return err
	}
	if c.greatest == 0 {
		c.greatest = length2(before) / (1 + length2(p.y))
	}
	// A kink or a constraint would be taken for curvature.
	for try := 0; try < tries && !p.kinked && !p.model.ConstraintY().Binds(); try++ {
		err := p.gradient(after, engine.Lower, samples, -1/c.greatest, before)
		if err != nil || floats.Distance(after, before, 2) <= 1.5*length2(before) {
			return err
		}
		c.greatest *= 2
	}
	return nil
}

func (p *probe) lowerLeast(c *curvature, samples [][]float64, iterations int) error {
	s, err := p.spectrum(engine.Lower, samples, iterations)
	// A mean cannot curve more than its samples do, unless a difference spans a kink.
	if err != nil || !(s.largest() <= 2*c.greatest) {
		return err
	}
	fresh, err := p.draw(len(samples))
	if err != nil {
		return err
	}
	bent, err := p.bend(engine.Lower, fresh, s.flattest)
	if err != nil {
		return err
	}
	c.least = min(c.least, s.least)
	if along := floats.Dot(bent, s.flattest); along < c.confirmed {
		c.confirmed = along
	}
	return nil
}

func (c *curvature) persist(s *state) {
	s.number("curvature/greatest", &c.greatest)
	s.number("curvature/least", &c.least)
	s.number("curvature/confirmed", &c.confirmed)
	s.number("curvature/pull", &c.pull)
}
