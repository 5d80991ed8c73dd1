package lower

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
)

// tighten turns a goal that asks for a reduction into one with a tolerance, which is measured from y's start.
func (l *Lane) tighten(tolerance float64) error {
	if l.goal.Reduction == 0 {
		return nil
	}
	if l.goal.Tolerance, l.goal.Reduction = tolerance, 0; l.goal.Warm {
		return l.begin()
	}
	return nil
}

// solveSequence is sequential quadratic programming (Nocedal and Wright, chapter 18). Each step
// minimises ℓ's quadratic model under the constraints' tangents, with a line search on g + Σ ρⱼ·violationⱼ.
func (l *Lane) solveSequence() (solved bool, err error) {
	const (
		// mostSteps is far beyond what Newton's method takes, and patience counts steps that are all but lost in rounding.
		mostSteps, patience = 200, 30
		// The Hessian is kept while it shrinks the squared step by contraction.
		contraction = 1e-2
		vast        = 1e50
	)
	if l.qp == nil {
		l.qp = newQuadratic(l.Y.Size, l.equality)
	}
	// The hypergradient needs the right active set, and Newton's last steps are cheap.
	if err := l.tighten(math.Sqrt(stuckShare)); err != nil {
		return false, err
	}
	q, gradient := l.qp, l.direction
	q.residuals, q.diagonal = l.residuals, l.diagonal
	clear(l.stiffness)
	for i := range l.free {
		l.free[i] = 1
	}
	l.header[kindAt] = unmeasured
	curved := slices.Contains(l.affine, false)
	var seen evidence
	// last is the squared length of the last step in this orthant.
	last, stale, damping, idle := math.Inf(1), true, firstDamping, 0
	for step := range min(l.goal.MaxSteps, mostSteps) {
		if floats.Norm(l.point, math.Inf(1)) > vast && seen.met {
			return false, ErrUnbounded
		}
		if step == 0 || curved {
			if err := l.measureNormals(step == 0); err != nil {
				return false, err
			}
		}
		copy(gradient, l.slope)
		for j, normal := range q.normals {
			addScaled(gradient, -l.prices[j], normal)
		}
		seen.observe(l, gradient)
		fresh := stale
		if stale {
			if err := l.measureDense(q.factor, nil); err != nil {
				return false, err
			}
			l.damp(gradient, damping)
		}
		floats.SubTo(q.low, l.floor, l.point)
		floats.SubTo(q.high, l.ceiling, l.point)
		if fresh || curved || math.IsInf(last, 1) || !q.resolve(gradient) {
			if q.solve(l.point, gradient) >= 0 {
				if err := l.restore(); err != nil {
					return false, err
				}
				stale = true
				continue
			}
		}
		decrement := q.energy(q.d)
		near := finite(decrement) && l.near(q.d, decrement, 0)
		length, err := l.searchMerit(gradient, near)
		if err != nil {
			return false, err
		}
		// Only after the first step are there multipliers, with which the constraints' curvature enters.
		stale = decrement > contraction*last || length == 0 || curved && step == 0
		if decrement > last/2 && length == 1 && !near { // y is sliding along a flat direction.
			damping = max(damping/10, leastDamping)
		}
		short := decrement <= stuckShare*l.energy()
		if last = decrement; short {
			idle++
		}
		stuck := length == 0 && fresh || idle > patience
		if !near && !stuck {
			continue
		}
		if solved, err = l.optimal(gradient, stuck); err == nil && solved && !fresh && !stuck {
			solved, err = l.confirm()
		}
		if err != nil {
			return false, err
		}
		if !solved && !stuck {
			stale = true
			continue
		}
		if crossed, err := l.cross(); err != nil || !crossed {
			return l.finishSequence(solved && (near || short), seen, err)
		}
		stale, last, idle = false, math.Inf(1), 0
	}
	return l.finishSequence(false, seen, nil)
}

// measureNormals takes the gradient of each constraint that is not affine, or of all.
func (l *Lane) measureNormals(all bool) error {
	copy(l.at, l.point)
	clear(l.weights)
	for j, normal := range l.qp.normals {
		switch {
		case l.affine[j] && !all:
		case j < l.C.Size:
			l.weights[j] = 1
			if err := l.run(normalRule); err != nil {
				return err
			}
			copy(normal, l.result)
			l.weights[j] = 0
		default:
			s := l.sets[j-l.C.Size]
			for i := s.start; i < s.end; i++ {
				if normal[i] = 1; !l.affine[j] {
					normal[i] = l.point[i]
				}
			}
		}
	}
	return nil
}

// searchMerit takes the program's multipliers, and as much of its step as lowers the merit, or all of one that is near.
// It returns the share of the step that it took.
func (l *Lane) searchMerit(gradient []float64, near bool) (length float64, err error) {
	q := l.qp
	clear(l.prices)
	for _, a := range q.active {
		if a.index < len(l.prices) {
			l.prices[a.index] = a.sign * a.multiplier
		}
	}
	// The weights follow the multipliers, as Powell (1978) has them. No step breaks an affine constraint, so its past is no matter.
	for j, price := range l.prices {
		if l.affine[j] {
			l.stiffness[j] = 0
		}
		l.stiffness[j] = max(2*math.Abs(price), l.stiffness[j]/2+math.Abs(price))
	}
	penalty := func(residuals []float64) (sum float64) {
		for j, c := range residuals {
			sum += l.stiffness[j] * l.violation(j, c)
		}
		return sum
	}
	merit, slope := l.objective+penalty(l.residuals), min(dot(gradient, q.d)-penalty(l.residuals), 0)
	rounding := 100 * valueRounding * (math.Abs(merit) + l.energy())
	for length = 1; length > valueRounding; length /= 2 {
		kernel.Best().AddScaled(l.at, l.point, length, q.d)
		for _, a := range q.active { // Exactly on the bound, not a rounding away.
			if i, sign := q.bound(a.index); a.index >= len(l.prices) && length == 1 {
				l.at[i] = math.Inf(int(sign))
			}
		}
		l.clamp()
		for _, i := range l.kinks {
			if math.Abs(l.at[i]) <= violated*q.size*q.units[i] && (l.floor[i] == tiny || l.ceiling[i] == -tiny) {
				l.at[i] = math.Copysign(tiny, l.at[i])
			}
		}
		if err := l.evaluate(); err != nil {
			return 0, err
		}
		trial := *l.resultValue + penalty(l.trialResiduals)
		if finite(trial+floats.Sum(l.result)) && (near || trial <= merit+sufficientDecrease*length*slope+rounding && l.tangentsHold(length)) {
			l.accept()
			return length, nil
		}
	}
	copy(l.at, l.point) // The slope must be that of the new multipliers.
	err = l.evaluate()
	l.accept()
	return 0, err
}

// tangentsHold reports false if the last trial breaks a curved constraint by far more than the size of its terms.
// The merit cannot see that while the constraint has no multiplier, and the way back may be long.
func (l *Lane) tangentsHold(length float64) bool {
	const most = 100
	for j, c := range l.trialResiduals {
		if l.affine[j] || c <= 0 {
			continue
		}
		terms := math.Abs(l.residuals[j])
		for i, a := range l.qp.normals[j] {
			terms += math.Abs(a) * (math.Abs(l.point[i]) + length*math.Abs(l.qp.d[i]))
		}
		if terms > math.Sqrt(tiny) && c > most*terms {
			return false
		}
	}
	return true
}
