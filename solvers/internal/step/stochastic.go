package step

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/finding"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// StochasticOptions are the user's choices for a [Stochastic] rule. Zero values leave them to it.
type StochasticOptions struct {
	OuterStep   outer.Schedule
	Optimiser   outer.Optimiser
	Clip        float64
	LastIterate bool
}

// Stochastic is the [outer.StepRule] for noisy estimates of ∇F and F. Its sizes are
// the user's, or else learned. Its answer is an average of the iterates.
type Stochastic struct {
	*outer.Iterate
	options StochasticOptions
	layout  layout.Layout
	set     layout.Set

	// sizes is nil if the user gave an OuterStep.
	sizes   *learnedSizes
	relapse relapseWatch
	// alpha is the last scheduled step, and scale the root mean square of the estimates' lengths.
	alpha, scale float64
	// halvings is how often the steps have been halved, and retries how often x has gone back since the last step.
	halvings, retries int

	// average and meanGradient cover count iterates. before is the average before the last step.
	average, meanGradient, before []float64
	count                         int
	answer, origin, scratch       []float64
	// radius is the farthest that x has been from origin.
	radius float64
	seen   GradientWatch
	trend  trend
}

const (
	// averagePower weighs iterate k as k⁴, which averages about the last quarter of a run of any length (Shamir and Zhang, 2013).
	averagePower = 4
	// unbounded is the distance from the start, relative to its size, at which the start is long lost in rounding.
	unbounded = 1e20
)

// NewStochastic moves x in place, within its set.
func NewStochastic(x []float64, l layout.Layout, set layout.Set, o StochasticOptions) *Stochastic {
	r := &Stochastic{Iterate: outer.NewIterate(x, l, set), options: o, layout: l, set: set,
		average: slices.Clone(x), before: slices.Clone(x), answer: slices.Clone(x), origin: slices.Clone(x),
		meanGradient: l.New(), scratch: l.New(), seen: NewGradientWatch(l)}
	if o.OuterStep == nil {
		r.sizes, r.relapse.best = newLearnedSizes(x, l, set, o.Optimiser != nil), l.New()
		if o.Optimiser != nil { // Smoothed directions always agree, so the sizes learn first and apply the momentum after.
			var beta float64
			r.options.Optimiser, beta = o.Optimiser.Split()
			r.sizes.beta = cmp.Or(beta, r.sizes.beta)
		}
	} else if o.Optimiser == nil {
		// With so large an ε, Adam evens out only the elements whose gradients are above the mean.
		r.options.Optimiser = outer.NewAdam(len(x), outer.Adam{Beta1: 0.5, Beta2: 0.999, Epsilon: 1, Relative: true, MostWeight: outer.RecentWeight})
	}
	return r
}

// Step implements [outer.StepRule]. An estimate of F that is not finite is an error for [Stochastic.Retreat] to answer.
func (r *Stochastic) Step(k int, e outer.Estimate) (err error) {
	if !(math.Abs(e.Objective) <= math.MaxFloat64) {
		return r.OutOfDomain(k, errors.New("f is not finite"))
	}
	if r.options.OuterStep != nil {
		if r.alpha, err = r.options.OuterStep.Checked("OuterStep", k); err != nil {
			return err
		}
		r.alpha = math.Ldexp(r.alpha, -r.halvings)
	}
	if r.ranAway() {
		return &outer.Divergence{Iteration: k, Setting: "OuterStep", Cause: "x is growing without bound, so F may have no minimum"}
	}
	if r.retries > 0 { // The average may hold iterates from outside the domain.
		r.restartAverage()
	}
	r.seen.Observe(e.Gradient)
	r.trend.observe(e.Objective)
	if r.sizes != nil {
		relapsed := r.relapse.observe(e.Objective, r.X)
		if relapsed {
			r.retries = 0
			copy(r.X, r.relapse.best)
			r.Trust()
			r.halve()
			r.restartAverage()
			return nil
		}
	}
	r.blend(r.meanGradient, e.Gradient)
	if err := r.move(k, e); err != nil {
		return err
	}
	r.retries = 0
	r.record()
	return nil
}

func (r *Stochastic) ranAway() bool { return r.radius > unbounded*(1+outer.Length(r.origin)) }

func (r *Stochastic) move(k int, e outer.Estimate) (err error) {
	if r.options.Clip == 0 && r.options.Optimiser != nil {
		r.clipOutlier(k, e.Gradient)
	}
	outer.Clip(e.Gradient, r.options.Clip)
	direction := e.Gradient
	if r.options.Optimiser != nil {
		direction = r.options.Optimiser.Direction(direction, r.X)
	}
	size, watched := e.Damping*r.alpha, e.Damping*r.alpha*outer.Length(direction)
	if r.sizes != nil { // These steps grow by design, so their length is no sign of divergence.
		if direction, err = r.sizes.step(r.X, direction, math.Ldexp(e.Damping, -r.halvings)); err != nil {
			return outer.InIteration(k, err)
		}
		size, watched = 1, 0
	}
	if err := r.Allow(k, watched); err != nil {
		return err
	}
	return r.Move(k, -size, direction)
}

// clipOutlier keeps one wild estimate from stalling Adam for thousands of steps.
func (r *Stochastic) clipOutlier(k int, gradient []float64) {
	c, length, before := newClip(float64(k)), outer.Length(gradient), r.scale
	if length == 0 {
		return
	}
	outer.Clip(gradient, c.longest(length, &r.scale))
	if r.scale < before { // The optimiser has had the wild one already.
		r.options.Optimiser.Restart()
	}
	c.apply(length, &r.scale)
}

// blend takes the next vector into a mean over the iterates.
func (r *Stochastic) blend(mean, next []float64) {
	isa := kernel.Best()
	isa.AddScaled(r.scratch, next, -1, mean)
	isa.AddScaled(mean, mean, (averagePower+1)/float64(averagePower+1+r.count), r.scratch)
}

// record follows a step.
func (r *Stochastic) record() {
	kernel.Best().AddScaled(r.scratch, r.X, -1, r.origin)
	r.radius = max(r.radius, outer.Length(r.scratch))
	copy(r.before, r.average)
	if r.options.LastIterate {
		copy(r.average, r.X)
	} else {
		r.blend(r.average, r.X)
	}
	r.count++
	r.chooseAnswer()
}

func (r *Stochastic) restartAverage() {
	r.count = 0
	copy(r.average, r.X)
	r.chooseAnswer()
}

func (r *Stochastic) answersWithStart() bool { return !r.options.LastIterate && r.trend.worse() }

func (r *Stochastic) chooseAnswer() {
	if r.answersWithStart() {
		copy(r.answer, r.origin)
	} else {
		copy(r.answer, r.average)
	}
}

// Answer is the average, or the start while the estimates of F are clearly higher than they were there.
func (r *Stochastic) Answer() []float64 { return r.answer }

// Objective estimates F near the answer, by a mean of the estimates along the way. It is NaN before the first step.
func (r *Stochastic) Objective() float64 {
	switch {
	case r.trend.count == 0:
		return math.NaN()
	case r.answersWithStart():
		return r.trend.early.mean
	}
	return r.trend.late.mean
}

// Stationarity estimates the length of the projected gradient at the answer, from the mean
// of the gradients that it averages over. It is NaN if there are none.
func (r *Stochastic) Stationarity() float64 {
	if r.count == 0 || r.answersWithStart() {
		return math.NaN()
	}
	return r.set.Stationarity(r.layout, r.answer, r.meanGradient)
}

// Radius is the farthest that x has been from its start.
func (r *Stochastic) Radius() float64 { return r.radius }

// Started reports whether the answer has any step in it.
func (r *Stochastic) Started() bool { return r.count > 0 }

// Rate is the user's α, or else the mean over the elements of theirs.
func (r *Stochastic) Rate() float64 {
	if r.sizes == nil {
		return r.alpha
	}
	if scale := floats.Sum(r.sizes.scale); scale > 0 {
		return floats.Sum(r.sizes.size) / scale
	}
	return 0
}

// Findings is told whether y rests on its limits, which would explain an x with no gradient.
func (r *Stochastic) Findings(resting bool) []finding.Finding {
	return append(r.seen.Findings(resting), r.trend.findings(r.answersWithStart())...)
}

// Persist implements [outer.StepRule].
func (r *Stochastic) Persist(s *checkpoint.State) {
	if s.Private("stochastic", 1, r.persist) {
		return
	}
	for _, x := range [][]float64{r.X, r.average, r.before, r.origin} {
		copy(x, r.answer)
	}
	r.Trust()
	if r.sizes != nil {
		r.sizes.begin(r.X)
	}
}

func (r *Stochastic) persist(s *checkpoint.State) {
	r.Iterate.Persist(s)
	if r.options.Optimiser != nil {
		r.options.Optimiser.Persist(s)
	}
	if r.sizes != nil {
		r.sizes.persist(s)
		r.relapse.persist(s)
	}
	s.LikeX("stochastic/average", r.average)
	s.LikeX("stochastic/mean_gradient", r.meanGradient)
	s.LikeX("stochastic/before", r.before)
	s.LikeX("stochastic/origin", r.origin)
	s.Number("stochastic/radius", &r.radius)
	s.Number("stochastic/alpha", &r.alpha)
	s.Number("stochastic/scale", &r.scale)
	checkpoint.Count(s, "stochastic/halvings", &r.halvings)
	checkpoint.Count(s, "stochastic/retries", &r.retries)
	checkpoint.Count(s, "stochastic/averaged", &r.count)
	r.seen.Persist(s)
	r.trend.persist(s)
	r.chooseAnswer()
}
