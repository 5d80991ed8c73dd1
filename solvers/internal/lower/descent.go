package lower

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/numeric"
)

// descent minimises g within bounds. L-BFGS, with the preconditioner as its first model, comes near y*.
// Newton's steps by conjugate gradients then measure how near, since a model cannot see a direction that it has not tried.
type descent struct {
	*preconditioner
	gauge gauge
	cg    *numeric.CG
	model numeric.LBFGS
	// scale multiplies the preconditioner, in the function initial.
	scale   float64
	initial func([]float64)
	// fresh says that the preconditioner was measured at this point, and shortened that the last step was cut short.
	fresh, shortened bool
	// left is the number of steps that the solve may still take.
	left                    int
	direction, step, change []float64
}

const (
	// pairs is the memory of L-BFGS, and patience the number of steps without a gain after which a loop ends.
	pairs, patience = 10, 30
	// jacobiPairs are enough beside the Hessian's own diagonal, and more would cost more than a sparse gradient does.
	jacobiPairs = 5
	// handOver is the share of the way from which Newton's steps, with that diagonal, cost less than those of L-BFGS.
	handOver = 1e-2
	// crossEvery spreads the cost of looking beyond the kinks.
	crossEvery = 4
	// farthest is the share of y's energy that a solve which only reduces the distance to y* may leave.
	farthest = 1e-4
	// forcing is the share of the gradient that conjugate gradients may leave in Newton's step.
	forcing = 1e-3
)

func newDescent(p *preconditioner) *descent {
	n := p.Y.Size
	d := &descent{preconditioner: p, gauge: gauge{hessian: p.hessian}, cg: numeric.NewCGIn(p.other, p.result), model: numeric.LBFGS{Capacity: pairs},
		direction: kernel.Alloc(n), step: kernel.Alloc(n), change: kernel.Alloc(n)}
	if p.rules[diagonalRule] != nil {
		d.model.Capacity = jacobiPairs
	}
	d.initial = func(v []float64) {
		d.Precondition(v, v)
		floats.Scale(d.scale, v)
	}
	return d
}

func (d *descent) solve(goal Goal, outcome *Outcome) (r residuals, err error) {
	defer func() { outcome.Resting = d.chooseFree() }()
	d.forget()
	d.fresh, d.left = false, goal.MaxSteps
	err = d.update()
	for crossed := true; crossed && err == nil; {
		var near bool
		if near, err = d.approach(goal); err != nil || near && goal.Reduction > 0 {
			return residuals{}, err
		}
		if r, err = d.polish(goal.tolerance()); err == nil {
			crossed, err = d.cross(d.diagonal)
		}
		if crossed && d.left <= 0 {
			return unsolved, err
		}
	}
	return r, err
}

func (d *descent) forget() {
	d.model.Reset()
	d.scale, d.shortened = 1, false
}

func (d *descent) refresh() error {
	d.forget()
	d.fresh = true
	return d.measure()
}

// update measures the preconditioner at this point, if that costs only one step.
func (d *descent) update() error {
	if d.rules[diagonalRule] == nil || d.fresh || d.factor() != nil {
		return nil
	}
	return d.refresh()
}

// approach takes steps of L-BFGS, and reports whether its model puts y* as near as the goal asks.
func (d *descent) approach(goal Goal) (near bool, err error) {
	first, least, start, idle := 0.0, math.Inf(1), d.g, 0
	for step := 0; d.left > 0 && idle < patience; step++ {
		d.left--
		if step%crossEvery == 0 {
			if _, err := d.cross(d.diagonal); err != nil {
				return false, err
			}
		}
		if d.chooseFree(); !d.fresh && d.due() {
			if err := d.refresh(); err != nil {
				return false, err
			}
		}
		decrement := d.direct()
		if first = max(first, decrement); d.isNear(goal, decrement, first) {
			if again, err := d.confirm(goal); err != nil || !again {
				return true, err
			}
			first, least = 0, math.Inf(1)
			continue
		}
		before := d.g
		if moved, err := d.searchLine(numeric.Rounding * math.Abs(d.g)); err != nil || !moved {
			return false, err
		}
		const gain = 1e-11 // of the fall so far
		if idle++; decrement < 0.9*least || before-d.g > gain*(start-d.g)+numeric.Rounding*math.Abs(before) {
			least, idle = min(least, decrement), 0
		}
		d.count(step)
	}
	return false, nil
}

// isNear takes the squared length of the model's step in g's measure, now and at its longest.
func (d *descent) isNear(goal Goal, decrement, first float64) bool {
	energy := d.energy(d.diagonal)
	if goal.Reduction > 0 {
		return decrement <= min(goal.Reduction*goal.Reduction*first, farthest*energy) || decrement <= roundingShare*energy
	}
	// One step of Newton's should finish from here, and a second bear that out.
	share := goal.Tolerance / forcing
	if d.rules[diagonalRule] != nil {
		share = max(share, handOver)
	}
	return decrement <= share*share*min(energy, first) || decrement <= roundingShare*energy
}

// confirm reports whether the approach must go on: with a new preconditioner, or beyond a kink.
func (d *descent) confirm(goal Goal) (again bool, err error) {
	if (goal.Check || !goal.Warm) && !d.fresh && !d.rough && (d.rules[diagonalRule] == nil || goal.Reduction > 0) { // Or else polish measures it.
		if fits, err := d.fits(); err != nil {
			return false, err
		} else if !fits {
			return true, d.refresh()
		}
	}
	return d.cross(d.diagonal)
}

// direct sets the direction to the model's step, and returns −∇g·direction.
func (d *descent) direct() (decrement float64) {
	floats.ScaleTo(d.direction, -1, d.slope)
	d.mask(d.direction)
	d.model.Solve(d.direction, d.initial)
	for i, free := range d.free {
		y, to := d.y[i], d.y[i]-d.slope[i]/d.diagonal[i]
		if free == 0 || y <= d.floor[i] && d.direction[i] < 0 || y >= d.ceiling[i] && d.direction[i] > 0 {
			d.direction[i] = 0
		} else if d.shortened && (to < d.floor[i] || to > d.ceiling[i]) {
			// An element next to a bound goes straight to it, and no longer cuts every step short (Bertsekas, 1982).
			d.direction[i] = min(max(to, d.floor[i]), d.ceiling[i]) - y
		}
	}
	if decrement = -numeric.Dot(d.slope, d.direction); decrement > 0 || len(d.model.Pairs) == 0 {
		return max(decrement, 0)
	}
	d.forget()
	return d.direct()
}

// searchLine steps along the direction's projection onto the bounds.
func (d *descent) searchLine(noise float64) (moved bool, err error) {
	for search := numeric.NewLineSearch(1); ; {
		kernel.Best().AddScaled(d.at, d.y, search.Length, d.direction)
		clamped := d.clamp()
		kernel.Best().AddScaled(d.step, d.at, -1, d.y)
		before := numeric.Dot(d.slope, d.step)
		if before == 0 && !clamped {
			return false, nil
		}
		if err := d.evaluate(d.prices); err != nil {
			return false, err
		}
		trial := numeric.Trial{Rise: *d.resultValue - d.g, Noise: noise, Before: before, After: numeric.Dot(d.result, d.step), Limited: clamped}
		switch search.Judge(trial) {
		case numeric.Accepted:
			d.remember()
			d.shortened, d.fresh = d.free != nil && search.Length < 1, false
			d.accept()
			return true, nil
		case numeric.Failed:
			return false, nil
		case numeric.Unbounded:
			return false, ErrUnbounded
		}
	}
}

// remember adds the pair of the step to the last evaluation.
func (d *descent) remember() {
	kernel.Best().AddScaled(d.change, d.result, -1, d.slope)
	d.mask(d.change)
	// A dense preconditioner needs no scale of its own while it fits.
	if d.model.Add(d.step, d.change) && d.factor() == nil {
		squared := 0.0
		for i, v := range d.change {
			squared += v * v / d.diagonal[i]
		}
		d.scale = numeric.Dot(d.step, d.change) / squared
	}
}

// polish takes Newton's steps until the residuals meet the tolerance, or stop falling.
func (d *descent) polish(tolerance float64) (residuals, error) {
	// Newton's method gains at every step near y*, so a few that do not have met rounding.
	const roundedAfter = 3
	least, idle := math.Inf(1), 0
	if err := d.update(); err != nil {
		return unsolved, err
	}
	for {
		d.chooseFree()
		measured, err := d.newton()
		if err != nil {
			return unsolved, err
		}
		decrement := -numeric.Dot(d.slope, d.direction)
		if idle++; decrement < least/2 {
			least, idle = decrement, 0
		}
		if r := d.residuals(measured, idle >= roundedAfter); r.meet(tolerance) || idle >= patience || d.left <= 0 {
			return r, nil
		}
		d.left--
		// The terms of g may be far larger than their sum.
		if moved, err := d.searchLine(numeric.Rounding * d.energy(d.diagonal)); err != nil || !moved {
			return d.residuals(measured, true), err
		}
	}
}

// newton sets the direction to Newton's step. It reports false if it found only a direction in which g falls.
func (d *descent) newton() (measured bool, err error) {
	if d.flat { // Differences cannot tell a little curvature from none.
		if _, err := d.becomeExact(); err != nil {
			return false, err
		}
	}
	if d.header[formAt] == unmeasured || d.factor() != nil && !d.fresh && d.due() {
		if err := d.refresh(); err != nil {
			return false, err
		}
	}
	cg := d.cg
	clear(d.direction)
	floats.ScaleTo(cg.Residual, -1, d.slope)
	d.mask(cg.Residual)
	cg.Restart(d)
	if measured, err = d.solveSystem(cg, d.direction, forcing*forcing*cg.Squared, max(d.left, slowSteps)); err != nil || !cg.Flat {
		return measured, err
	}
	if changed, err := d.becomeExact(); err != nil {
		return false, err
	} else if changed {
		return d.newton()
	}
	// Where g is level too, y is one of many minimisers.
	if d.flat = true; cg.Squared <= roundingShare*d.energy(d.diagonal) {
		return true, nil
	}
	floats.Add(d.direction, cg.Direction)
	return false, nil
}

func (d *descent) residuals(measured, rounded bool) residuals {
	copy(d.change, d.slope)
	d.mask(d.change)
	r := d.gauge.measure(d.direction, d.change, nil, rounded)
	if !measured {
		r.step = math.Inf(1)
	}
	return r
}

func (d *descent) adjoint(v []float64, goal Goal) (solved bool, err error) {
	cg := d.cg
	copy(cg.Residual, d.result)
	d.mask(cg.Residual)
	d.mask(v)
	copy(d.direction, cg.Residual)
	cg.Restart(d)
	whole := cg.Squared
	if !(whole > 0) {
		clear(v)
		return true, nil
	}
	if numeric.Dot(v, v) > 0 {
		if err := d.Multiply(d.step, v); err != nil {
			return false, err
		}
		floats.Sub(cg.Residual, d.step)
		if cg.Restart(d); !(cg.Squared < whole) { // The warm start is worse than none.
			clear(v)
			copy(cg.Residual, d.direction)
			cg.Restart(d)
		}
	}
	solved, err = d.solveSystem(cg, v, goal.adjoint(whole, cg.Squared), goal.MaxSteps)
	if d.flat = d.flat || cg.Flat; !solved || !goal.Check {
		return solved, err
	}
	return d.checkAdjoint(d, cg, v, d.direction, goal)
}
