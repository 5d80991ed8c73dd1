package lower

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
)

// The constants of the line search are those of Nocedal and Wright, chapter 3, and of Hager and Zhang (2005).
const (
	sufficientDecrease = 1e-4
	curvatureCondition = 0.9
	approximateWolfe   = 0.8
	valueRounding      = 1e-14
	mostTrials         = 60
)

// descend minimises g within the bounds by L-BFGS, with the preconditioner as its first inverse Hessian.
func (l *Lane) descend() (solved bool, err error) {
	const (
		// patience is the number of steps after which a solve that gains nothing has stalled.
		patience = 30
		// crossEvery spreads the cost of looking beyond the kinks.
		crossEvery = 4
	)
	l.memory.reset()
	// fresh says that the preconditioner was measured at this point.
	var fresh bool
	first, best, start, nears, idle := 0.0, math.Inf(1), l.objective, 0, 0
	for step := 0; step < l.goal.MaxSteps && idle < patience; step++ {
		if step%crossEvery == 0 {
			if _, err := l.cross(); err != nil {
				return false, err
			}
		}
		l.outcome.Resting = l.chooseFree()
		if !fresh && l.wantsMeasuring() {
			if fresh, err = true, l.measure(); err != nil {
				return false, err
			}
		}
		decrement := l.direct()
		if first = max(first, decrement); l.rough || l.near(l.direction, decrement, first) {
			nears++
		} else {
			nears = 0
		}

		before, moved := l.objective, false
		if solved = decrement == 0 || nears > l.checkingSteps() && l.gradientIsShort(roundingShare); !solved {
			if moved, err = l.searchLine(); err != nil {
				return false, err
			}
			solved = !moved && (l.rough || decrement <= stuckShare*l.energy()) && l.gradientIsShort(stuckShare*stuckShare)
		}
		if moved {
			idle++
			if fresh = false; decrement < curvatureCondition*best || before-l.objective > 1e-11*(start-l.objective)+valueRounding*math.Abs(before) {
				best, idle = min(best, decrement), 0
			}
			l.waste(step)
			continue
		}

		fits := fresh || l.rough || solved && !l.goal.Confirm
		if solved && !fits {
			if fits, err = l.confirm(); err != nil {
				return false, err
			}
		}
		if !fits {
			l.header[wastedAt], first, best = math.MaxFloat64, 0, math.Inf(1)
			continue
		}
		if crossed, err := l.cross(); err != nil || !crossed {
			return solved, err
		}
		nears = 0
	}
	l.chooseFree()
	return l.gradientIsShort(stuckShare*stuckShare) && (l.rough || best <= stuckShare*l.energy()), nil
}

// checkingSteps is how many short steps must bear out the model's claim that y* is near.
// A diagonal cannot see a direction that is far flatter than the rest, but a line search along it can.
func (l *Lane) checkingSteps() int {
	switch {
	case l.goal.Reduction > 0 || l.rough:
		return 0
	case l.header[kindAt] == denseKind:
		return 1
	}
	return 2
}

// gradientIsShort compares the free part of the gradient with that at y's start, and else with a share of the energy.
func (l *Lane) gradientIsShort(share float64) bool {
	if l.goal.Reduction > 0 {
		return true
	}
	g, scaled := l.scratch[0], 0.0
	copy(g, l.slope)
	l.mask(g)
	for i, v := range g {
		scaled += v * v / l.diagonal[i]
	}
	if l.firstNorm > 0 {
		l.outcome.Residual = floats.Norm(g, 2) / l.firstNorm
	}
	return l.outcome.Residual <= l.goal.Tolerance || scaled <= share*l.energy()
}

// direct sets the direction by the two-loop recursion, and returns −∇g·direction.
func (l *Lane) direct() (decrement float64) {
	m, d, q := &l.memory, l.direction, l.scratch[0]
	for i, g := range l.slope {
		q[i] = -g
	}
	l.mask(q)
	for k := m.count - 1; k >= 0; k-- {
		p := m.at(k)
		p.alpha = dot(p.step, q) / p.curvature
		addScaled(q, -p.alpha, p.change)
	}
	l.precondition(d, q)
	if m.count > 0 {
		for i := range d {
			d[i] *= m.scale
		}
	}
	for k := range m.count {
		p := m.at(k)
		addScaled(d, p.alpha-dot(p.change, d)/p.curvature, p.step)
	}
	for i, free := range l.free {
		y, g := l.point[i], l.slope[i]
		if free == 0 || y <= l.floor[i] && d[i] < 0 || y >= l.ceiling[i] && d[i] > 0 {
			d[i] = 0
		} else if bound := nearBound(y, g/l.diagonal[i], l.floor[i], l.ceiling[i]); m.jammed && bound != y {
			d[i] = bound - y
		}
	}
	if decrement = -dot(l.slope, d); decrement > 0 || m.count == 0 {
		return max(decrement, 0)
	}
	m.reset()
	return l.direct()
}

// nearBound is the bound that a step of −push from y would pass, or else y. Sending such an element
// straight to it keeps it from cutting every step short (Bertsekas, 1982).
func nearBound(y, push, floor, ceiling float64) float64 {
	if to := y - push; to < floor || to > ceiling {
		return min(max(to, floor), ceiling)
	}
	return y
}

// searchLine takes a step that meets the weak Wolfe conditions, along the direction's projection onto the bounds.
// Where the change in g is lost in rounding, the slope alone decides.
func (l *Lane) searchLine() (moved bool, err error) {
	step, rounding := l.scratch[1], valueRounding*math.Abs(l.objective)
	length, short, long := 1.0, 0.0, math.Inf(1)
	for trial := range mostTrials {
		kernel.Best().AddScaled(l.at, l.point, length, l.direction)
		clamped := l.clamp()
		kernel.Best().AddScaled(step, l.at, -1, l.point)
		slope := dot(l.slope, step)
		if slope == 0 && !clamped {
			return false, nil
		}
		if err := l.evaluate(); err != nil {
			return false, err
		}
		value, newSlope := *l.resultValue, dot(l.result, step)
		lower := slope < 0 && finite(value+newSlope) &&
			(value <= l.objective+sufficientDecrease*slope || value <= l.objective+rounding && newSlope <= -approximateWolfe*slope)
		switch {
		case !lower:
			long = length
		case newSlope < curvatureCondition*slope && !clamped && (trial < mostTrials-1 || math.IsInf(long, 1)) && long > short*(1+1e-3):
			short = length
		default:
			l.remember(step, newSlope-slope)
			l.memory.jammed = l.free != nil && length < 1
			l.accept()
			return true, nil
		}
		switch {
		case math.IsInf(long, 1):
			length = 4 * short
		case short == 0 && newSlope > 0 && slope < 0: // to where the slope would be 0
			length *= min(max(slope/(slope-newSlope), 0.1), 0.5)
		case short == 0:
			length /= 4
		default:
			length = (short + long) / 2
		}
	}
	if math.IsInf(long, 1) {
		return false, ErrUnbounded
	}
	return false, nil
}

// pairs is the memory of L-BFGS.
type pairs struct {
	ring         [10]pair
	first, count int
	// scale multiplies the preconditioner.
	scale float64
	// jammed says that the last step was cut short.
	jammed bool
}

// pair is a step, and the change in the gradient over it.
type pair struct {
	step, change     []float64
	curvature, alpha float64
}

func (m *pairs) reset()         { m.count, m.jammed = 0, false }
func (m *pairs) at(k int) *pair { return &m.ring[(m.first+k)%len(m.ring)] }

// remember adds the pair of the step to the last evaluation.
func (l *Lane) remember(step []float64, curvature float64) {
	m := &l.memory
	if !(curvature > 0) {
		return
	}
	if m.count == len(m.ring) {
		m.first, m.count = m.first+1, m.count-1
	}
	p := m.at(m.count)
	if m.count++; p.step == nil {
		p.step, p.change = kernel.Alloc(len(step)), kernel.Alloc(len(step))
	}
	copy(p.step, step)
	kernel.Best().AddScaled(p.change, l.result, -1, l.slope)
	l.mask(p.change)
	p.curvature, m.scale = curvature, 1

	// A dense preconditioner needs no scale of its own while it fits.
	sum := 0.0
	for i, v := range p.change {
		sum += v * v / l.diagonal[i]
	}
	if l.header[kindAt] != denseKind && sum > 0 {
		m.scale = curvature / sum
	}
}
