package auto

import (
	"cmp"
	"fmt"
	"math"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/curvature"
	"github.com/csbo/csbo/solvers/internal/finding"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// tuner is what the sampled way knows of the lower level.
type tuner struct {
	curvature.Curvature
	// measured and next are the iterations of the last measurement and of the one to come.
	measured, next int
	// radius is the step's at the last measurement.
	radius float64
	// steps is T, and needed the least T that the bias has allowed.
	steps, needed int
	// firstShortfall is the shortfall at the start, or 0 if T is the user's.
	firstShortfall float64
	// The inner step has been halved so many times now, and unstable times in all.
	halvings, unstable, backOffs int
	// unbilled is the work of measurements that no iteration has counted yet.
	unbilled program.Work
}

const (
	firstSteps = 16
	// T may grow by this much with each iteration, from mostFirstSteps. An
	// ill-conditioned g is then not solved at once, in case F does not care.
	stepsPerIteration, mostFirstSteps = 16, 1024
)

// tune measures when it is due, and tells the workers of any change. A
// measurement depends on x and k alone, so every rank makes the same one.
func (a *sampled) tune(k int) error {
	const leap = 30 // in x's radius, after which y has another scale too
	due := k >= a.next || a.step.Radius() > leap*a.radius
	if !due && a.probe.Metric != nil && k > a.measured+1 {
		var err error
		if due, err = a.probe.Stale(); err != nil {
			return err
		}
	}
	if due {
		a.probe.Work = program.Work{}
		c, err := a.measure(k)
		if err != nil {
			return err
		}
		if a.probe.Kinks.Rounded && a.probe.Metric == nil && a.measured > 0 { // Other contexts may still be in the piece of g last seen.
			c.Greatest, c.Least, c.Confirmed = max(c.Greatest, a.Greatest/2), min(c.Least, 2*a.Least), min(c.Confirmed, 2*a.Confirmed)
		}
		if k > a.measured && a.setup.InnerStep == nil {
			a.halvings /= 4 // One wild sample must not shorten the steps for good.
		}
		a.Curvature, a.measured, a.next, a.radius = c, k, k+k/2+16, a.step.Radius()
		a.unbilled.Add(a.probe.Work)
		if a.Steps == 0 {
			wanted := min(a.wantedSteps(), float64(mostFirstSteps+stepsPerIteration*k))
			a.steps = max(firstSteps, a.needed, 4*int(math.Ceil(wanted/4)))
			a.firstShortfall = cmp.Or(a.firstShortfall, a.shortfall())
		}
	}
	if a.applied == a.tuner {
		return nil
	}
	if metric := a.probe.Metric; metric != nil && a.loop.diagonal == nil {
		loop, err := newInnerLoop(a.setup, a.form, true)
		if err != nil {
			return err
		}
		a.loop = loop
	}
	if a.probe.Metric != nil {
		a.loop.follow(a.probe.Metric)
	}
	a.applied, a.loop.steps, a.loop.penalty = a.tuner, a.steps, a.choices().Lambda
	schedule := a.innerStep()
	for _, c := range a.loop.Workers {
		c.InnerStep.Follow(schedule)
	}
	return nil
}

// measure finds g's curvature, in a fresh metric where that shortens the inner loop enough to pay for its dearer steps.
func (a *sampled) measure(k int) (curvature.Curvature, error) {
	const illConditioned, worthwhile = 32, 4
	inPresentMetric := func() (curvature.Curvature, error) {
		c, err := a.probe.Measure(k, curvature.Effort{Contexts: 2, Samples: 32, Iterations: min(a.setup.Model.Y.Size, 12)})
		if math.IsNaN(c.Least) {
			c.Least, c.Confirmed = 0, math.Inf(1) // Nothing is known.
		}
		return c, err
	}
	c, err := inPresentMetric()
	old, overridden := a.probe.Metric, a.Steps != 0 || a.setup.InnerStep != nil
	// Where g is not convex, other steps would lead to another y.
	if err != nil || overridden || !curvature.CanRescale(a.setup.Model.SetY()) || !outer.Positive(c.Greatest) || c.Least < -curvature.Flat*c.Greatest ||
		c.Condition() < illConditioned && old == nil {
		return c, err
	}
	var fitted curvature.Curvature
	if err = a.probe.FitMetric(k, c.Greatest); err == nil {
		fitted, err = inPresentMetric()
	}
	if gain := c.Condition() / fitted.Condition(); err == nil && (gain >= worthwhile || gain > 1 && old != nil) {
		c = fitted
	} else {
		a.probe.Metric = old
	}
	if err == nil && a.probe.Metric != nil {
		if err = a.probe.Witness(); err != nil {
			a.probe.Metric = old
		}
	}
	return c, err
}

// steadySteps is t₀ = 2L/μ, after which β_t = 2/(μt) is below 1/L.
func steadySteps(c curvature.Curvature) float64 {
	const unknown = 32
	if condition := c.Condition(); !math.IsInf(condition, 1) {
		return 2 * condition
	}
	return unknown
}

// wantedSteps leaves about 1.5% of the way to y* at 3t₀, where the estimate's mean begins.
func (t *tuner) wantedSteps() float64 { return 6 * steadySteps(t.Curvature) }

// shortfall is how many times too short the loop is, if it is too short.
func (t *tuner) shortfall() float64 { return max(t.wantedSteps()/float64(t.steps), 1) }

// damping holds x back where it makes g stiffer faster than T may grow, as a
// learned penalty does. The estimates there are mostly bias.
func (t *tuner) damping() float64 {
	if t.firstShortfall == 0 {
		return 1
	}
	return math.Pow(min(t.firstShortfall/t.shortfall(), 1), 2)
}

func (a *sampled) innerStep() outer.Schedule {
	if given, scale := a.setup.InnerStep, math.Ldexp(1, -a.halvings); given != nil {
		return func(t int) float64 { return scale * given(t) }
	}
	c := a.choices()
	return func(t int) float64 { return c.FirstInnerStep * min(1, c.SteadySteps/float64(t)) }
}

func (a *sampled) choices() Choices {
	c := Choices{
		LeastCurvature: a.Least, GreatestCurvature: a.Greatest, Symmetric: a.Symmetric,
		Steps: a.steps, Contexts: a.setup.Contexts, OuterStep: a.step.Rate(), Way: Sampled, Reason: a.reason, BackOffs: a.backOffs,
		Preconditioned: a.probe.Metric != nil,
	}
	// A short loop must still let β fall, and a long one must not rely on μ.
	greatest, steps := cmp.Or(a.Greatest, 1), float64(a.steps)
	c.SteadySteps = min(max(steadySteps(a.Curvature), math.Sqrt(steps)/2), steps/4)
	c.FirstInnerStep = math.Ldexp(1/greatest, -a.halvings)

	// f/λ moves y by about 1/ratio of its size. The chains share their samples, so
	// on a smooth g a large λ adds no variance. A kink between them adds λ.
	ratio := 1e4
	if a.Symmetric || a.probe.Kinks.Sharp() {
		ratio = 4 * math.Pow(steps/firstSteps, 0.25)
	}
	c.Lambda = ratio * cmp.Or(a.UpperWeight, greatest) * c.SteadySteps / (2 * greatest)
	c.Lambda = cmp.Or(a.Lambda, c.Lambda)
	return c
}

// Recover answers a divergence, and reports false once that has stopped helping.
func (a *sampled) Recover(divergence *outer.Divergence) bool {
	const mostHalvings = 30
	switch {
	case a.halvings >= mostHalvings:
		return false
	case divergence.Setting == "OuterStep":
		if !a.step.Retreat() {
			return false
		}
		a.next = divergence.Iteration
	case a.measured < divergence.Iteration: // x may have moved to where g is stiffer.
		a.next = divergence.Iteration
	default:
		a.halvings, a.unstable = a.halvings+1, a.unstable+1
	}
	a.backOffs++
	return true
}

func (a *sampled) findings() []finding.Finding {
	found := a.step.Findings(false)
	if !a.step.Started() && a.unstable == 0 { // It never got going.
		return found
	}
	found = append(a.Convexity(), found...)
	if a.unstable > 0 {
		found = append(found, finding.Finding{Kind: finding.UnstableInnerStep, Message: fmt.Sprintf("the inner step was unstable, and was halved %d times: "+
			"rare samples may have a far greater curvature than %.3g, as rows with outliers do", a.unstable, a.Greatest)})
	}
	return append(found, a.Progress(a.innerStep(), a.steps, "a longer run lengthens the loop, and features on one scale shorten the way")...)
}

func (t *tuner) persist(s *checkpoint.State) {
	t.Persist(s)
	checkpoint.Count(s, "auto/measured", &t.measured)
	checkpoint.Count(s, "auto/next", &t.next)
	s.Number("auto/measured_reach", &t.radius)
	checkpoint.Count(s, "auto/steps", &t.steps)
	checkpoint.Count(s, "auto/needed", &t.needed)
	s.Number("auto/first_shortfall", &t.firstShortfall)
	checkpoint.Count(s, "auto/inner_halvings", &t.halvings)
	checkpoint.Count(s, "auto/back_offs", &t.backOffs)
	s.Work("auto/unbilled/", &t.unbilled)
}
