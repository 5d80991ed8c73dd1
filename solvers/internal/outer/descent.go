package outer

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
)

// Descent is the step rule x ← project(x − α_k·direction(clip(estimate))).
type Descent struct {
	*Iterate
	optimiser Optimiser
	size      Schedule
	clip      float64

	// objective and gradient are means of about the last quarter of the estimates, of which there were so many.
	objective             float64
	gradient              []float64
	objectives, gradients int
}

// NewDescent takes the optimiser, the schedule of α and the limit on an estimate's length, or 0.
func NewDescent(it *Iterate, optimiser Optimiser, size Schedule, clip float64) *Descent {
	return &Descent{Iterate: it, optimiser: optimiser, size: size, clip: clip, gradient: it.layout.New()}
}

// Step implements [StepRule].
func (d *Descent) Step(k int, e Estimate) error {
	alpha, err := d.size.Checked("OuterStep", k)
	if err != nil {
		return err
	}
	d.observe(e)
	Clip(e.Gradient, d.clip)
	direction := d.optimiser.Direction(e.Gradient, d.X)
	alpha *= e.Damping
	if err := d.Allow(k, alpha*Length(direction)); err != nil {
		return err
	}
	return d.Move(k, -alpha, direction)
}

func (d *Descent) observe(e Estimate) {
	if !math.IsNaN(e.Objective) {
		d.objectives++
		d.objective += RecentWeight(float64(d.objectives)) * (e.Objective - d.objective)
	}
	d.gradients++
	weight := RecentWeight(float64(d.gradients))
	floats.Scale(1-weight, d.gradient)
	kernel.Best().AddScaled(d.gradient, d.gradient, weight, e.Gradient)
}

// RecentWeight is that of the k-th term in a mean over about the last quarter of a run of any length.
func RecentWeight(k float64) float64 { return min(4/k, 1) }

// Objective implements [StepRule].
func (d *Descent) Objective() float64 {
	if d.objectives == 0 {
		return math.NaN()
	}
	return d.objective
}

// Stationarity implements [StepRule].
func (d *Descent) Stationarity() float64 {
	if d.gradients == 0 {
		return math.NaN()
	}
	return d.set.Stationarity(d.layout, d.X, d.gradient)
}

// Answer implements [StepRule].
func (d *Descent) Answer() []float64 { return d.X }

// Persist implements [StepRule].
func (d *Descent) Persist(s *checkpoint.State) {
	d.persistGuard(s)
	d.optimiser.Persist(s)
	s.Private("recent", 1, func(s *checkpoint.State) {
		s.Number("objective", &d.objective)
		s.LikeX("gradient", d.gradient)
		checkpoint.Count(s, "objectives", &d.objectives)
		checkpoint.Count(s, "gradients", &d.gradients)
	})
}

// Clip shortens v to the limit, unless that is 0.
func Clip(v []float64, limit float64) {
	if length := Length(v); limit > 0 && length > limit {
		floats.Scale(limit/length, v)
	}
}

// Iterate is the run's x as a step rule moves it: within its set, and watched for divergence.
type Iterate struct {
	X []float64
	guard

	layout layout.Layout
	set    layout.Set
	// next is where a step lands before it is projected, if x is constrained.
	next     []float64
	nextView model.Values
}

// NewIterate moves x in place.
func NewIterate(x []float64, l layout.Layout, set layout.Set) *Iterate {
	it := &Iterate{X: x, guard: newGuard(x), layout: l, set: set}
	if set.Binds() {
		it.next = l.New()
		it.nextView = l.View(it.next)
	}
	return it
}

// tornStep is the error of a step that had already changed its rule's state.
type tornStep struct{ error }

func (t tornStep) Unwrap() error { return t.error }

// Move takes step k: x ← project(x + size·direction).
func (it *Iterate) Move(k int, size float64, direction []float64) error {
	if it.next == nil {
		kernel.Best().AddScaled(it.X, it.X, size, direction)
		return nil
	}
	kernel.Best().AddScaled(it.next, it.X, size, direction)
	if err := it.set.Project(it.nextView); err != nil {
		return tornStep{InIteration(k, err)}
	}
	// Packing refuses a projection that gave NaN, before x is touched.
	if err := it.layout.Pack(it.next, it.nextView); err != nil {
		return tornStep{InIteration(k, fmt.Errorf("after its projection, %w", err))}
	}
	copy(it.X, it.next)
	return nil
}

// Allow is told the length of step k before it is taken, and refuses one that has run away.
func (it *Iterate) Allow(k int, length float64) error {
	if !it.allowStep(it.X, k, length) {
		return &Divergence{Iteration: k, Setting: "OuterStep", Cause: "x is growing without bound"}
	}
	return nil
}

// LastGood implements [StepRule].
func (it *Iterate) LastGood(d *Divergence) (x []float64, iteration int) {
	if d.Setting != "OuterStep" && it.wary == 0 { // The estimate that failed was never applied.
		return nil, 0
	}
	return it.good, it.iteration
}

// Trust makes the present x the last good one.
func (it *Iterate) Trust() { copy(it.good, it.X) }

// Retreat goes back to the last good x.
func (it *Iterate) Retreat() {
	copy(it.X, it.good)
	it.wary = 0
}

// Persist implements [StepRule].
func (it *Iterate) Persist(s *checkpoint.State) {
	s.LikeX("iterate", it.X)
	it.persistGuard(s)
}

func (it *Iterate) persistGuard(s *checkpoint.State) {
	if !s.Private("guard", 1, it.persist) {
		it.Trust()
	}
}
