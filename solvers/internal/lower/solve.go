package lower

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/model"
)

// Goal says when a solve ends. No test depends on the units of g, or of any element of y.
type Goal struct {
	// Tolerance asks for each element of y to that share of its size, or of the
	// typical element's, and for ‖∇_y g‖ at that share of its value at y's start.
	Tolerance float64
	// Reduction, if set, asks only that the distance to y* falls to that share of what it was.
	Reduction float64
	MaxSteps  int
	// Warm starts from the record's y and v. Its preconditioner is used either way.
	Warm bool
	// Confirm checks that the preconditioner still fits before a solve may end.
	Confirm bool
}

// Outcome is how a solve ended.
type Outcome struct {
	G float64
	// Residual is ‖∇_y g‖ over its value at y's start, where a Tolerance was given.
	Residual float64
	Stalled  bool
	// Flat says that g was seen not to be strongly convex.
	Flat bool
	// Resting says that a bound or an inequality holds y back.
	Resting bool
	// Degenerate counts from 1 to a constraint that holds with equality but has no definite
	// multiplier. One more than the last stands for y's Within, and 0 for none.
	Degenerate int
}

// The errors of a context that has no solution at this x. An [Infeasible] is another.
var (
	ErrUnbounded = errors.New("g falls without bound in y: it must be strongly convex in y")
	ErrNotFinite = errors.New("g or its gradient is not finite at y's start")
)

// state is a lane's own memory. Its vectors follow y's packed layout.
type state struct {
	goal    Goal
	outcome Outcome
	// header, point, adjoint, diagonal and factor are the parts of the record.
	header, point, adjoint, diagonal, factor []float64

	// objective, slope and residuals are g, ∇_y ℓ and c at the point, for the multipliers in prices.
	objective                float64
	slope, residuals, prices []float64
	// trialResiduals is c at the last evaluation.
	trialResiduals []float64
	// firstNorm is ‖∇_y g‖ at y's start.
	firstNorm float64

	// floor and ceiling are the bounds within the present orthant. free is 0 where one holds y, and 1 elsewhere.
	floor, ceiling, free []float64
	direction            []float64
	scratch              [4][]float64
	memory               pairs
	hessian              []float64
	qp                   *quadratic
	// stiffness is the weight of each constraint in a merit function or an augmented Lagrangian.
	stiffness []float64
}

func (l *Lane) allocate() {
	vector := func() []float64 { return kernel.Alloc(l.Y.Size) }
	l.slope, l.direction = vector(), vector()
	for i := range l.scratch {
		l.scratch[i] = vector()
	}
	if l.low != nil {
		l.floor, l.ceiling, l.free = vector(), vector(), vector()
	}
	m := len(l.equality)
	l.residuals, l.trialResiduals, l.prices, l.stiffness = make([]float64, m), make([]float64, m), make([]float64, m), make([]float64, m)
}

// Solve minimises g in y, in the record's memory.
func (l *Lane) Solve(record Record, goal Goal) (_ Outcome, err error) {
	n := l.Y.Size
	body := record[headerSize:]
	l.header, l.point, l.adjoint, l.diagonal, l.factor = record[:headerSize], body[:n], body[n:2*n], body[2*n:3*n], body[3*n:]
	if l.rough {
		l.factor = nil // A difference across a kink is no curvature.
	}
	goal.Warm = goal.Warm && l.header[kindAt] != unmeasured
	l.goal, l.outcome = goal, Outcome{}
	if err := l.begin(); err != nil {
		return l.outcome, err
	}

	var solved bool
	switch l.method {
	case quasiNewton:
		solved, err = l.descend()
	case sequential:
		solved, err = l.solveSequence()
	case projected:
		solved, err = l.solveProjected()
	}
	l.outcome.G, l.outcome.Stalled = l.objective, !solved
	return l.outcome, err
}

// begin goes to the record's y if the goal is warm and g is finite there, or else to y's start.
func (l *Lane) begin() error {
	clear(l.prices)
	warm := l.scratch[0]
	copy(warm, l.point)
	if !l.goal.Warm || l.goal.Reduction == 0 {
		if err := l.moveToStart(); err != nil {
			return err
		}
	}
	if !l.goal.Warm {
		clear(l.adjoint)
		return nil
	}
	copy(l.point, warm)
	if err := l.enter(); !errors.Is(err, ErrNotFinite) {
		return err
	}
	clear(l.adjoint)
	return l.moveToStart()
}

func (l *Lane) moveToStart() error {
	if err := l.run(startRule); err != nil {
		return err
	}
	copy(l.point, l.result)
	if err := l.project(l.point); err != nil {
		return err
	}
	err := l.enter()
	l.firstNorm = floats.Norm(l.slope, 2)
	return err
}

func (l *Lane) project(y []float64) error {
	if within := l.SetY(); within.Binds() {
		return within.Project(l.Y.View(y))
	}
	return nil
}

// enter evaluates g at the point, on the near side of any kink.
func (l *Lane) enter() error {
	l.chooseOrthant()
	copy(l.at, l.point)
	if err := l.evaluate(); err != nil {
		return err
	}
	if l.accept(); !finite(l.objective) || kernel.Best().FirstNonFinite(l.slope) >= 0 || !finite(floats.Sum(l.residuals)) {
		return ErrNotFinite
	}
	return nil
}

// evaluate computes g, ∇_y ℓ and c at l.at.
func (l *Lane) evaluate() error {
	if len(l.prices) == 0 {
		return l.run(lowerRule)
	}
	copy(l.multipliers, l.prices)
	if err := l.run(lowerRule); err != nil {
		return err
	}
	for i, s := range l.sets {
		j, y := l.C.Size+i, l.at[s.start:s.end]
		if l.equality[j] {
			l.trialResiduals[j] = floats.Sum(y) - s.Size
			floats.AddConst(l.prices[j], l.result[s.start:s.end])
		} else {
			l.trialResiduals[j] = (floats.Dot(y, y) - s.Size*s.Size) / 2
			floats.AddScaled(l.result[s.start:s.end], l.prices[j], y)
		}
	}
	copy(l.trialResiduals, l.constraints)
	return nil
}

// differentiate is evaluate where only ∇_y ℓ and c are wanted.
func (l *Lane) differentiate() error {
	if l.rules[slopeRule] != nil && len(l.prices) == 0 {
		return l.run(slopeRule)
	}
	return l.evaluate()
}

// accept moves the point to the last evaluation.
func (l *Lane) accept() {
	l.objective = *l.resultValue
	copy(l.point, l.at)
	copy(l.slope, l.result)
	copy(l.residuals, l.trialResiduals)
}

// energy is the squared size of y in g's own measure, Σ Hᵢᵢyᵢ² + |g|. The second term stands in where y is near 0.
func (l *Lane) energy() float64 {
	sum := math.Abs(l.objective)
	for i, y := range l.point {
		if l.free == nil || l.free[i] != 0 {
			sum += l.diagonal[i] * y * y
		}
	}
	return sum
}

// Shares of the energy. A squared distance below roundingShare is lost in rounding, and no
// solve may end at one above loosestShare. One that cannot go on is solved below stuckShare.
const (
	roundingShare = 1e-26
	stuckShare    = 1e-12
	loosestShare  = 1e-4
)

// near reports whether the point meets the goal, given the step to y* that the model predicts
// and its squared length in g's measure, now and at the first step.
func (l *Lane) near(step []float64, decrement, first float64) bool {
	energy, tolerance := l.energy(), l.goal.Tolerance
	switch r := l.goal.Reduction; {
	case decrement <= roundingShare*energy:
		return true
	case r > 0:
		return decrement <= r*r*first && decrement <= loosestShare*energy
	case decrement > 4*tolerance*tolerance*energy:
		return false
	}
	// One stiff element can hold nearly all the energy, so each is also held to its own size.
	sizes := l.scratch[3][:0]
	for i, y := range l.point {
		if size := math.Sqrt(l.diagonal[i]) * math.Abs(y); size*size > roundingShare*energy {
			sizes = append(sizes, size)
		}
	}
	typical := math.Sqrt(energy)
	if slices.Sort(sizes); len(sizes) > 0 {
		typical = sizes[(len(sizes)-1)/2]
	}
	for i, d := range step {
		if math.Abs(d) > tolerance*(math.Abs(l.point[i])+typical/math.Sqrt(l.diagonal[i])) {
			return false
		}
	}
	return true
}

// Outcome is that of the last solve, and of any hypergradient since.
func (l *Lane) Outcome() Outcome { return l.outcome }

// Solution returns a copy of the solution, with true zeros on its kinks.
func (l *Lane) Solution() model.Values {
	y := slices.Clone(l.point)
	for _, i := range l.kinks {
		if math.Abs(y[i]) <= tiny {
			y[i] = 0
		}
	}
	return l.ShowY(y)
}

// Multipliers returns a copy of those of each of the problem's constraints, and the worst violation of any.
func (l *Lane) Multipliers() (all model.Values, violation float64) {
	rest := slices.Clone(l.prices)
	for _, c := range l.Constraints {
		size := c.Shape.Size()
		all, rest = append(all, model.Tensor{Name: c.Name, Shape: append([]int{}, c.Shape...), Data: rest[:size:size]}), rest[size:]
	}
	for j, c := range l.residuals[:l.C.Size] {
		violation = max(violation, l.violation(j, c))
	}
	return all, violation
}

func (l *Lane) violation(j int, c float64) float64 {
	if l.equality[j] {
		return math.Abs(c)
	}
	return max(c, 0)
}

// dot and addScaled loop in Go over the short vectors of small contexts, where a call costs more than the sum.
const shortVector = 12

func dot(a, b []float64) (sum float64) {
	if len(a) > shortVector {
		return floats.Dot(a, b[:len(a)])
	}
	for i, v := range a {
		sum += v * b[i]
	}
	return sum
}

func addScaled(to []float64, scale float64, b []float64) {
	if len(to) > shortVector {
		floats.AddScaled(to, scale, b[:len(to)])
		return
	}
	for i := range to {
		to[i] += scale * b[i]
	}
}
