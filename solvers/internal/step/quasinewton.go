package step

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/numeric"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
)

// Point is F and its gradient at some x. F is +Inf outside its domain.
type Point struct {
	Value    float64
	Gradient []float64
}

// ErrUnbounded is the error of an F that keeps falling as x grows.
var ErrUnbounded = errors.New("x is growing without bound, so F may have no minimum")

const (
	// leastReach bounds a step in each element by that share of its size, plus its unit or 1 if that is less.
	// More lets a logarithm run off to where F is flat.
	leastReach = 0.5
	// The search goes on until a few steps in a row gain only a share of the tolerance, so that most checks pass.
	idleSteps, margin = 3, 1e-2
)

// QuasiNewton is told F and ∇F at a trial point, and proposes the next. It never says that x is a minimum: see [QuasiNewton.Check].
type QuasiNewton struct {
	// Trial is where F is to be evaluated next, and X is the best point so far.
	Trial, X []float64
	// Value is F at X, and Fall is how far F has come down. Steps counts those accepted.
	Value, Fall float64
	Steps       int

	tolerance float64
	layout    layout.Layout
	model     *secant
	// here is the face at X, and there that at the trial.
	here, there face
	// gradient is ∇F at X. Both it and Value are unknown unless based.
	gradient []float64
	based    bool
	// origin is the run's start. unit is the root mean square of each element's tensor there, or 1, and extent the farthest that it has been from there.
	origin, unit, extent []float64

	search    numeric.LineSearch
	direction []float64
	// reach bounds the steps, and grows while F is as good as quadratic over them. longest is the length that it allows this search.
	reach, longest float64
	// idle counts the steps in a row that gained nothing, and is at least idleSteps once no step can.
	idle int
	last history

	step, change []float64
}

// NewQuasiNewton moves the trial point in place. tolerance is as in solvers.Settings.
func NewQuasiNewton(trial []float64, region *Region, tolerance float64) *QuasiNewton {
	l := region.layout
	q := &QuasiNewton{Trial: trial, X: slices.Clone(trial), Value: math.NaN(), tolerance: tolerance, layout: l, model: newSecant(l.Size),
		here: face{Region: region}, there: face{Region: region}, origin: slices.Clone(trial), unit: l.New(), extent: l.New(),
		gradient: l.New(), direction: l.New(), step: l.New(), change: l.New(), reach: leastReach, last: noHistory}
	q.setUnits()
	return q
}

func (q *QuasiNewton) setUnits() {
	for i := range q.unit {
		q.unit[i] = 1
	}
	for t, tensor := range q.layout.View(q.origin) {
		start, unit := tensor.Data, q.unit[q.layout.Offset(t):][:len(tensor.Data)]
		if length := floats.Norm(start, 2); length > 0 {
			floats.Scale(length/math.Sqrt(float64(len(start))), unit)
		}
	}
}

// Observe takes F at the trial point, and reports whether that is now X.
func (q *QuasiNewton) Observe(p Point) (accepted bool, err error) {
	if !q.based {
		return true, q.moveTo(p)
	}
	floats.SubTo(q.step, q.Trial, q.X)
	t := numeric.Trial{Rise: p.Value - q.Value, Noise: numeric.Rounding * math.Abs(q.Value), Before: floats.Dot(q.here.gradient, q.step),
		After: math.NaN(), Limited: q.search.Length >= q.longest || q.meetsBoundary()}
	// Before the first check, a short first trial that gains is kept, and the model lengthens the next. Only kinks need more.
	t.Limited = t.Limited || q.unchecked() && t.Rise < -t.Noise && !(q.search.AtLong.Slope > 0)
	if numeric.Finite(p.Value) {
		if err := q.there.moveTo(q.Trial, p.Gradient); err != nil {
			return false, err
		}
		t.After = floats.Dot(q.there.gradient, q.step)
	}
	switch q.search.Judge(t) {
	case numeric.Searching:
		q.search.Length = min(q.search.Length, q.longest)
		return false, nil
	case numeric.Failed:
		q.idle = idleSteps
		return false, nil
	case numeric.Unbounded:
		return false, ErrUnbounded
	}

	floats.SubTo(q.change, q.there.gradient, q.here.gradient)
	if err := q.here.tangent(q.change); err != nil {
		return false, err
	}
	const longer = 4
	if !q.model.update(q.step, q.change) {
		floats.Scale(longer, q.model.diagonal)
	}
	// The trapezoid rule is exact on a quadratic.
	fall := -(t.Before + t.After) / 2
	if misfit := max(math.Abs(t.Rise+fall)-t.Noise, 0) / -t.Before; misfit < 0.01 && q.search.Length >= q.longest {
		q.reach *= longer
	} else if misfit > 0.1 {
		q.reach = max(q.reach/longer, leastReach)
	}
	if -t.Rise > t.Noise {
		fall = -t.Rise
	}
	q.Fall, q.Steps = q.Fall+fall, q.Steps+1
	// A fall that is lost in noise is known only by that rule, which fails at a kink. There the model's own step fails too.
	trusted := -t.Rise > t.Noise || q.search.Trials == 1
	if q.idle++; trusted && fall > margin*q.allowed(p.Value, q.model.diagonal) {
		q.idle = 0
	}
	return true, q.moveTo(p)
}

func (q *QuasiNewton) unchecked() bool { return math.IsInf(q.last.value, 1) }

// meetsBoundary reports whether the projection changed the trial's step.
func (q *QuasiNewton) meetsBoundary() bool {
	const bent = 1e-2
	if q.here.low == nil {
		return false
	}
	floats.AddScaledTo(q.change, q.step, -q.search.Length, q.direction)
	return floats.Norm(q.change, 2) > bent*floats.Norm(q.step, 2)
}

func (q *QuasiNewton) moveTo(p Point) error {
	q.based, q.Value, q.search = true, p.Value, numeric.LineSearch{}
	copy(q.X, q.Trial)
	copy(q.gradient, p.Gradient)
	for i, x := range q.X {
		q.extent[i] = max(q.extent[i], math.Abs(x-q.origin[i]))
	}
	return q.here.moveTo(q.X, q.gradient)
}

// allowed is the fall that may be left at a minimum with that value of F, given the inverse of F's curvature in each element.
// It is a share of the least of three scales of F, since an offset in F, a steep start or an offset in x makes one of them vast.
func (q *QuasiNewton) allowed(value float64, inverse []float64) float64 {
	size := 0.0
	for i, x := range q.X {
		size += x * x / inverse[i]
	}
	value = math.Abs(value)
	return min(q.tolerance*min(value, q.Fall), max(q.tolerance*size, numeric.Epsilon*value))
}

// isShort reports whether a step moves each element by at most a share of its size, and of the way that it has come.
// That can end a run whose F falls to 0, of which no fall is a small share. An element that ends at 0 has only that way's rounding.
func (q *QuasiNewton) isShort(step []float64, share float64) bool {
	for i, v := range step {
		if !(math.Abs(v) <= max(share*min(math.Abs(q.X[i]), q.extent[i]), max(share*share, numeric.Rounding)*q.extent[i])) {
			return false
		}
	}
	return true
}

// Propose sets the next trial point. It leaves that at X if the search has come to rest.
func (q *QuasiNewton) Propose() error {
	const vast = 1e100
	if !(floats.Norm(q.X, math.Inf(1)) < vast*(1+floats.Norm(q.origin, math.Inf(1))) && math.Abs(q.Fall) < math.MaxFloat64) {
		return ErrUnbounded
	}
	if q.search.Trials == 0 && !q.AtRest() {
		if err := q.direct(); err != nil {
			return err
		}
	}
	if !q.AtRest() {
		floats.AddScaledTo(q.Trial, q.X, q.search.Length, q.direction)
		if err := q.here.project(q.Trial); err != nil || !q.isShort(floats.SubTo(q.step, q.Trial, q.X), margin*q.tolerance) {
			return err
		}
	}
	copy(q.Trial, q.X)
	q.idle = idleSteps
	return nil
}

// direct begins a search along the model's step.
func (q *QuasiNewton) direct() error {
	d := q.direction
	floats.ScaleTo(d, -1, q.here.gradient)
	if err := q.here.tangent(d); err != nil {
		return err
	}
	if !q.model.hasScale() && !q.firstScale(d) {
		q.idle = idleSteps
		return nil
	}
	q.model.solve(d)
	if err := errors.Join(q.here.tangent(d), q.here.settle(d)); err != nil {
		return err
	}
	if !(floats.Dot(d, q.here.gradient) < 0 && numeric.Finite(floats.Norm(d, 1))) {
		q.idle = idleSteps
		return nil
	}
	q.longest = math.Inf(1)
	for i, v := range d {
		if q.here.low != nil {
			v = min(max(v, q.here.low[i]-q.X[i]), q.here.high[i]-q.X[i])
		}
		q.longest = min(q.longest, q.reach*(min(q.unit[i], 1)+math.Abs(q.X[i]))/math.Abs(v))
	}
	q.search = numeric.NewLineSearch(min(1, q.longest))
	return nil
}

// firstScale has the first step go down the gradient in x's units, and try for a tenth of F unless that would be very short.
func (q *QuasiNewton) firstScale(downhill []float64) bool {
	const ofF, ofX = 0.1, 1e-2
	floats.MulTo(q.change, downhill, q.unit)
	steepest := floats.Norm(q.change, math.Inf(1))
	if steepest == 0 {
		return false
	}
	length := floats.Norm(q.change, 2)
	scale := max(ofF*math.Abs(q.Value)/length/length, ofX/steepest)
	for i, unit := range q.unit {
		q.model.diagonal[i] = scale * unit * unit
	}
	return true
}

// AtRest says that the search gains no more. That is a reason for a check, and no verdict.
func (q *QuasiNewton) AtRest() bool { return q.idle >= idleSteps }

// Trials counts those of the present line search that were not accepted.
func (q *QuasiNewton) Trials() int { return q.search.Trials }

// Based reports whether F is known at X.
func (q *QuasiNewton) Based() bool { return q.based }

// Rebase has the next trial be X itself, since F is now computed another way.
func (q *QuasiNewton) Rebase() {
	copy(q.Trial, q.X)
	q.based, q.idle, q.search = false, 0, numeric.LineSearch{}
}

// Restart goes back to where the run began. It reports false if X is there already.
func (q *QuasiNewton) Restart() bool {
	if slices.Equal(q.X, q.origin) {
		return false
	}
	copy(q.X, q.origin)
	q.model.forget()
	clear(q.model.diagonal)
	q.Value, q.Fall, q.reach, q.last = math.NaN(), 0, leastReach, noHistory
	q.Rebase()
	return true
}

// Origin is where the run began.
func (q *QuasiNewton) Origin() []float64 { return q.origin }

// Here is F and its gradient at X, in the rule's own memory.
func (q *QuasiNewton) Here() Point { return Point{Value: q.Value, Gradient: q.gradient} }

// Stationarity is the length of the projected gradient at X, or NaN if that is not known.
func (q *QuasiNewton) Stationarity() float64 {
	if math.IsNaN(q.Value) {
		return q.Value
	}
	return q.StationarityAt(q.X, q.gradient)
}

// StationarityAt is the same for any point of the region.
func (q *QuasiNewton) StationarityAt(x, gradient []float64) float64 {
	return q.here.within.Stationarity(q.here.layout, x, gradient)
}

// Unit is about how much F changes as each element of x does by its own size.
func (q *QuasiNewton) Unit() (change float64) {
	for i, g := range q.gradient {
		change += math.Abs(g) * max(math.Abs(q.X[i]), q.unit[i])
	}
	if change > math.Sqrt(numeric.Epsilon)*math.Abs(q.Value) {
		return change
	}
	return cmp.Or(math.Abs(q.Value), 1)
}

// Decrement is twice the fall that the model would promise at X, were that the gradient.
func (q *QuasiNewton) Decrement(gradient []float64) (float64, error) {
	copy(q.change, gradient)
	err := q.here.tangent(q.change)
	copy(q.step, q.change)
	q.model.solve(q.step)
	return floats.Dot(q.step, q.change), err
}

// StartAt makes x the run's start. The rule must not have observed anything.
func (q *QuasiNewton) StartAt(x []float64) {
	copy(q.origin, x)
	q.Jump(x)
	q.setUnits()
}

// Jump moves X, where F is then to be evaluated.
func (q *QuasiNewton) Jump(x []float64) {
	copy(q.X, x)
	q.Rebase()
}

// Change is Rebase for another function than F, of which no check knows.
func (q *QuasiNewton) Change() {
	q.last = noHistory
	q.last.steps = q.Steps
	q.Rebase()
}

// SetRegion replaces the one that x must stay within. [QuasiNewton.Reface] or a rebase must follow.
func (q *QuasiNewton) SetRegion(r *Region) { q.here.Region, q.there.Region = r, r }

// Reface finds the face at X again, and may give up the present search for one along that.
func (q *QuasiNewton) Reface(searchAgain bool) error {
	if searchAgain {
		q.search = numeric.LineSearch{}
	}
	return q.here.moveTo(q.X, q.gradient)
}

// Persist saves or loads all but X, which is the run's answer.
func (q *QuasiNewton) Persist(s *checkpoint.State) {
	for i, v := range [][]float64{q.Trial, q.gradient, q.origin, q.extent, q.direction} {
		s.LikeX("newton/"+[]string{"trial", "gradient", "origin", "extent", "direction"}[i], v)
	}
	for i, v := range []*float64{&q.Value, &q.Fall, &q.reach, &q.longest, &q.search.Length, &q.search.Short, &q.search.Long, &q.last.value, &q.last.decrement} {
		s.Number("newton/"+[]string{"value", "fall", "reach", "longest", "length", "short", "long", "checked_value", "checked_decrement"}[i], v)
	}
	for i, v := range []*float64{&q.search.AtShort.Rise, &q.search.AtShort.Slope, &q.search.AtLong.Rise, &q.search.AtLong.Slope} {
		s.Number("newton/"+[]string{"short_rise", "short_slope", "long_rise", "long_slope"}[i], v)
	}
	for i, v := range []*int{&q.Steps, &q.idle, &q.search.Trials, &q.last.steps} {
		checkpoint.Count(s, "newton/"+[]string{"steps", "idle", "trials", "checked_steps"}[i], v)
	}
	s.Flag("newton/based", &q.based)
	q.model.persist(s)
	if s.Loading() && !math.IsNaN(q.Value) {
		q.setUnits()
		_ = q.here.moveTo(q.X, q.gradient) // A projection that fails here fails the next step too.
	}
}
