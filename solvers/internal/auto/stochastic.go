package auto

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/solvers/internal/batch"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/finding"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// stochastic is the outer step for noisy estimates. Its sizes are the user's, or else learned.
// Its answer is an average of the iterates.
type stochastic struct {
	Options
	*outer.Iterate
	// sizes is nil if the user gave an OuterStep.
	sizes   *learnedSizes
	relapse relapseWatch
	// alpha is the last scheduled step, and meanSquare a moving mean of the estimates' squared lengths.
	alpha, meanSquare float64
	// relapses counts the retreats that followed a rise in F.
	retreats, relapses int

	// average covers count iterates, and is nil if the last is wanted. before is the answer before the last step.
	average, before, origin, scratch []float64
	count                            int
	// radius is the farthest that x has been from origin.
	radius float64
	seen   gradientWatch
	trend  trend
}

// mostRelapses is low, since estimates of F may also rise because they have lost a bias.
const mostRelapses = 2

func newStochastic(s *batch.Setup, o Options) *stochastic {
	r := &stochastic{Options: o, Iterate: s.NewIterate(), before: slices.Clone(s.X), origin: slices.Clone(s.X), scratch: s.Model.X.New(), seen: newGradientWatch(s.Model.X)}
	if o.OuterStep == nil {
		r.sizes, r.relapse.best = newLearnedSizes(s, o.Optimiser != nil), s.Model.X.New()
	} else if o.Optimiser == nil {
		// With so large an ε, Adam evens out only the elements whose gradients are above the mean.
		r.Optimiser = outer.NewAdam(len(s.X), outer.Adam{Beta1: 0.5, Beta2: 0.999, Epsilon: 1, Relative: true})
	}
	if !o.LastIterate {
		r.average = slices.Clone(s.X)
	}
	return r
}

func (r *stochastic) Step(k int, e outer.Estimate) (err error) {
	const vast = 1e20
	if r.OuterStep != nil {
		if r.alpha, err = r.OuterStep.Checked("OuterStep", k); err != nil {
			return err
		}
		r.alpha = math.Ldexp(r.alpha, -r.retreats)
	}
	if r.radius > vast*(1+outer.Length(r.origin)) {
		return &outer.Divergence{Iteration: k, Setting: "OuterStep", Cause: "x is growing without bound, so F may have no minimum"}
	}
	r.seen.observe(e.Gradient)
	r.trend.observe(e.Objective)
	if r.sizes != nil && r.relapses < mostRelapses && r.relapse.observe(e.Objective, r.X) {
		copy(r.X, r.relapse.best)
		r.Trust()
		r.relapses++
		r.retreat()
		return nil
	}
	if r.Clip == 0 && r.sizes == nil {
		outer.Clip(e.Gradient, r.limit(outer.Length(e.Gradient)))
	}
	outer.Clip(e.Gradient, r.Clip)
	direction := e.Gradient
	if r.Optimiser != nil {
		direction = r.Optimiser.Direction(direction, r.X)
	}
	size, watched := e.Damping*r.alpha, e.Damping*r.alpha*outer.Length(direction)
	if r.sizes != nil { // These steps grow by design, so their length is no sign of divergence.
		if direction, err = r.sizes.step(r.X, direction, math.Ldexp(e.Damping, -r.retreats)); err != nil {
			return outer.InIteration(k, err)
		}
		size, watched = 1, 0
	}
	if err := r.Allow(k, watched); err != nil {
		return err
	}
	copy(r.before, r.Answer())
	if err := r.Move(k, -size, direction); err != nil {
		return err
	}
	r.moved()
	return nil
}

// limit keeps one wild estimate from stalling Adam for thousands of steps.
func (r *stochastic) limit(length float64) float64 {
	const memory = 0.02
	if r.meanSquare == 0 {
		r.meanSquare = length * length
	}
	limit := outer.Surprise * math.Sqrt(r.meanSquare)
	length = min(length, limit)
	r.meanSquare += memory * (length*length - r.meanSquare)
	return limit
}

// moved weighs iterate k as k^power, which averages about the last 1/power of a run of any length (Shamir and Zhang, 2013).
func (r *stochastic) moved() {
	const power = 4
	isa := kernel.Best()
	isa.AddScaled(r.scratch, r.X, -1, r.origin)
	r.radius = max(r.radius, outer.Length(r.scratch))
	if r.count++; r.average != nil {
		isa.AddScaled(r.scratch, r.X, -1, r.average)
		isa.AddScaled(r.average, r.average, (power+1)/(power+float64(r.count)), r.scratch)
	}
}

func (r *stochastic) Answer() []float64 {
	if r.average != nil {
		return r.average
	}
	return r.X
}

// stepBack returns to the answer from before the last step.
func (r *stochastic) stepBack() {
	copy(r.X, r.before)
	copy(r.average, r.before)
}

// retreat goes back to the last good x, to go on with shorter steps. It reports false once that has stopped helping.
func (r *stochastic) retreat() bool {
	const most = 30
	if r.retreats >= most || r.radius > 1e20*(1+outer.Length(r.origin)) {
		return false
	}
	r.Retreat()
	r.retreats++
	if r.Optimiser != nil {
		r.Optimiser.Forget()
	}
	if r.sizes != nil {
		r.sizes.shrink()
	}
	r.count = 0
	copy(r.average, r.X)
	return true
}

// typicalRate is the user's α, or else the mean over the elements of theirs.
func (r *stochastic) typicalRate() float64 {
	if r.sizes == nil {
		return r.alpha
	}
	if scale := floats.Sum(r.sizes.scale); scale > 0 {
		return floats.Sum(r.sizes.size) / scale
	}
	return 0
}

func (r *stochastic) findings(resting bool) []finding.Finding {
	return append(r.seen.findings(resting), r.trend.findings()...)
}

func (r *stochastic) Persist(s *checkpoint.State) {
	if s.Private("stochastic", stateVersion, r.persist) {
		return
	}
	for _, x := range [][]float64{r.X, r.before, r.origin} {
		copy(x, r.Answer())
	}
	if r.Trust(); r.sizes != nil {
		r.sizes.begin(r.X, r.X)
	}
}

func (r *stochastic) persist(s *checkpoint.State) {
	r.Iterate.Persist(s)
	if r.Optimiser != nil {
		r.Optimiser.Persist(s)
	}
	if r.sizes != nil {
		r.sizes.persist(s)
		r.relapse.persist(s)
		checkpoint.Count(s, "relapse/retreats", &r.relapses)
	}
	if r.average != nil {
		s.LikeX("auto/average", r.average)
	}
	s.LikeX("auto/before", r.before)
	s.LikeX("auto/origin", r.origin)
	s.Number("auto/reach", &r.radius)
	s.Number("auto/alpha", &r.alpha)
	s.Number("auto/mean_square", &r.meanSquare)
	checkpoint.Count(s, "auto/outer_halvings", &r.retreats)
	checkpoint.Count(s, "auto/averaged", &r.count)
	r.seen.persist(s)
	r.trend.persist(s)
}
