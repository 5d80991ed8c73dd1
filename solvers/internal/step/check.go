package step

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/numeric"
)

// Objective computes F as accurately as it can be. The gradient lasts until the next call.
type Objective func(x []float64) (Point, error)

// Verdict is what a check makes of X.
type Verdict int

// The verdicts.
const (
	// GoOn says that there is more to gain.
	GoOn Verdict = iota
	// Minimum says that no more than the tolerance is left.
	Minimum
	// Stuck says that more should be left, but that no step gains it.
	Stuck
)

// Check is a verdict, and what was learned on the way to it.
type Check struct {
	Verdict Verdict
	// here is F at X, as the check found it.
	here Point
	// better is a point with a lower F, or nil.
	better []float64
	fall   float64
	// restart says that the run's start is such a point.
	restart   bool
	curvature *curvature
}

// history is what the last check found, and after how many steps.
type history struct {
	value, decrement float64
	steps            int
}

var noHistory = history{value: math.Inf(1), decrement: math.Inf(1)}

// checker probes F around X.
type checker struct {
	*QuasiNewton
	f Objective
	// size is a typical length of each element. at is the last point probed, and wanted the same before its projection.
	size, at, wanted []float64
	// noise is the change of F that means nothing.
	noise float64
}

// Slow says that the search has taken so many steps that a measured Hessian costs little beside them.
func (q *QuasiNewton) Slow() bool {
	const fewest, perElement = 100, 8
	return len(q.X) <= mostDense && q.search.Trials == 0 && q.Steps-q.last.steps >= fewest+perElement*len(q.X)
}

// Check measures whether X is a minimum. It relies on no earlier value of F, and changes nothing.
//
// X is one if Newton's step, on a Hessian from differences of ∇F, promises or moves no more than the tolerance, and F does not fall along a direction
// of negative curvature. At a kink, or in rounding, there is no such Hessian. The gradients around X must then cancel.
func (q *QuasiNewton) Check(f Objective) (*Check, error) {
	if err := roomFor(checkCopies, q.layout); err != nil { // That collects the last check's garbage if need be.
		return nil, err
	}
	here, err := f(q.X)
	if err != nil || !numeric.Finite(here.Value) {
		return &Check{restart: true}, err
	}
	here.Gradient = slices.Clone(here.Gradient)
	own := *q
	q = &own
	q.Value, q.here, q.there = here.Value, face{Region: q.here.Region}, face{Region: q.here.Region}
	if err := q.here.moveTo(q.X, here.Gradient); err != nil {
		return nil, err
	}
	c := &checker{QuasiNewton: q, f: f, size: make([]float64, len(q.X)), at: make([]float64, len(q.X)), noise: numeric.Rounding * math.Abs(q.Value)}
	if q.unchecked() && !slices.Equal(q.X, q.origin) { // Steps so far may have followed a rougher F.
		if start, err := f(q.origin); err != nil || start.Value < q.Value-c.noise {
			return &Check{restart: true}, err
		}
	}
	c.measureSizes()
	k, err := c.measureCurvature()
	if err != nil {
		return nil, err
	}
	found := &Check{here: here, curvature: k}
	allowed, left := q.allowed(q.Value, k.inverse), k.decrement/2
	// Newton's step from the last check has been tried since.
	futile := q.AtRest() && q.last.value-q.Value <= allowed+c.noise && !(k.decrement < q.last.decrement/2)
	switch {
	case k.smooth && k.complete && (left <= allowed || q.isShort(k.step, q.tolerance)),
		k.smooth && futile && (left <= q.tolerance*math.Abs(q.Value) || q.isShort(k.step, math.Sqrt(q.tolerance))):
		found.Verdict = Minimum
	case futile:
		if err := c.surround(found); err != nil {
			return nil, err
		}
	}
	if found.Verdict != GoOn && k.downhill != nil {
		err = c.leaveSaddle(found, allowed+c.noise)
	}
	return found, err
}

// measureSizes takes the middle one of three lengths, since an offset makes one of them vast, and a zero makes one vanish.
func (c *checker) measureSizes() {
	for i, x := range c.X {
		lengths := []float64{math.Abs(x), c.extent[i], math.Abs(c.Value / c.here.gradient[i])}
		if math.IsNaN(lengths[2]) {
			lengths[2] = math.Inf(1)
		}
		if c.size[i] = max(numeric.Median(lengths), numeric.Rounding*c.extent[i]); c.size[i] == 0 {
			c.size[i] = c.unit[i]
		}
	}
}

// probe evaluates F at X + span·v, within the set. It reports false if the set or F's domain does not reach that far.
func (c *checker) probe(v []float64, span float64) (p Point, whole bool, err error) {
	const bent = 1e-2
	floats.AddScaledTo(c.at, c.X, span, v)
	binds := c.here.low != nil || c.here.tied != nil
	if binds {
		c.wanted = append(c.wanted[:0], c.at...)
	}
	if err := c.here.project(c.at); err != nil {
		return p, false, err
	}
	if p, err = c.f(c.at); err != nil || !numeric.Finite(p.Value) {
		return p, false, err
	}
	if err := c.there.moveTo(c.at, p.Gradient); err != nil {
		return p, false, err
	}
	p.Gradient = c.there.gradient
	return p, !binds || floats.Distance(c.at, c.wanted, 2) <= bent*math.Abs(span)*floats.Norm(v, 2), nil
}

// follow lengthens a step while F falls, and enters its end as a better point if that gains more than least.
func (c *checker) follow(found *Check, v []float64, span, least float64) error {
	const longer, most = 4, 20
	for lowest, trial := c.Value+c.noise, 0; trial < most; span, trial = longer*span, trial+1 {
		p, _, err := c.probe(v, span)
		if err != nil || !(p.Value <= lowest) {
			return err
		}
		if lowest = p.Value + c.noise; c.Value-p.Value > max(least, found.fall) {
			found.Verdict, found.better, found.fall = GoOn, slices.Clone(c.at), c.Value-p.Value
		}
		if c.relative(v)*math.Abs(span) >= 1 && found.better == nil {
			break
		}
	}
	return nil
}

// relative is the largest element of v, as a share of its size.
func (c *checker) relative(v []float64) (share float64) {
	for i, size := range c.size {
		share = max(share, math.Abs(v[i])/size)
	}
	return share
}

// leaveSaddle tries both ways along the direction of negative curvature, from where the fall should just show.
func (c *checker) leaveSaddle(found *Check, least float64) error {
	const shows, shortest, longest = 100, 1e-4, 0.25
	k := found.curvature
	span := min(max(math.Sqrt(2*shows*least/-k.bend)*c.relative(k.downhill), shortest), longest) / c.relative(k.downhill)
	for _, sign := range []float64{1, -1} {
		if err := c.follow(found, k.downhill, sign*span, least); err != nil || found.better != nil {
			return err
		}
	}
	return nil
}

// surround gathers gradients within √tolerance of each element's size, always against the shortest vector of their
// hull so far (Goldstein, 1977; Lewis and Overton, 2013). Either that vector vanishes, or F falls that way, or X is stuck.
func (c *checker) surround(found *Check) error {
	const fewest, perElement, most, enough, cancelled = 20, 4, 400, 0.1, 1e-12
	radius, v := math.Sqrt(c.tolerance), make([]float64, len(c.X))
	var hull numeric.Hull
	longest, gradient := 0.0, c.here.gradient
	for range min(fewest+perElement*len(v), most) {
		if err := roomFor(hull.Copies(), c.layout); err != nil {
			return err
		}
		scaled := slices.Clone(gradient)
		if err := c.here.tangent(scaled); err != nil {
			return err
		}
		floats.Mul(scaled, c.size)
		hull.Add(scaled)
		longest = max(longest, floats.Norm(scaled, 2))
		slope := floats.Norm(hull.Shortest, 2)
		if slope <= max(radius*min(math.Abs(c.Value), c.Fall), cancelled*longest) {
			found.Verdict = Minimum
			return nil
		}
		floats.MulTo(v, hull.Shortest, c.size)
		p, _, err := c.probe(v, -radius/slope)
		if err != nil {
			return err
		}
		if !numeric.Finite(p.Value) {
			break
		}
		if c.Value-p.Value > enough*radius*slope+c.noise {
			return c.follow(found, v, -radius/slope, c.noise)
		}
		gradient = p.Gradient
	}
	found.Verdict = Stuck
	return nil
}

// Apply has the search go on from what a check learned. It reports whether the
// gradient that the search was following differed from the check's by enough to matter.
func (q *QuasiNewton) Apply(c *Check) (misled bool, err error) {
	const matters = 1e-2 // of the decrement
	switch k := c.curvature; {
	case c.restart:
		q.Restart()
		q.Rebase()
		q.last.value = math.MaxFloat64
	case c.better != nil:
		copy(q.X, c.better)
		q.Fall, q.last = q.Fall+c.fall, history{q.Value, math.Inf(1), q.Steps}
		q.Rebase()
	default:
		k.teach(q.model)
		off, err := q.Decrement(floats.SubTo(make([]float64, len(q.X)), q.gradient, c.here.Gradient))
		q.last, q.idle = history{c.here.Value, k.decrement, q.Steps}, 0
		copy(q.Trial, q.X)
		return k.smooth && off > matters*k.decrement, errors.Join(err, q.moveTo(c.here))
	}
	return false, nil
}
