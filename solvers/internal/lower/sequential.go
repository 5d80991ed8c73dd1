package lower

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
)

// Infeasible is the error of a context in which no y meets the constraints.
type Infeasible struct {
	// Constraint cannot hold together with Others.
	Constraint string
	Others     []string
}

func (e *Infeasible) Error() string {
	const most = 4
	text := "no y is feasible: " + e.Constraint + " cannot hold"
	if len(e.Others) > 0 {
		text += " together with " + strings.Join(e.Others[:min(len(e.Others), most)], ", ")
	}
	if len(e.Others) > most {
		text += fmt.Sprintf(" and %d more", len(e.Others)-most)
	}
	return text + "; keep x within a range where every context has a solution, or add a costly slack to y"
}

// name describes constraint j of the quadratic program.
func (l *Lane) name(j int) string {
	if j >= len(l.equality) {
		i, _ := l.qp.bound(j)
		for t, field := range slices.Backward(l.Y.Fields) {
			if i >= l.Y.Offset(t) {
				return fmt.Sprintf("the bound on element %d of y %q", i-l.Y.Offset(t), field.Name)
			}
		}
	}
	for _, c := range l.Constraints {
		if size := c.Shape.Size(); j >= size {
			j -= size
		} else if size > 1 {
			return fmt.Sprintf("element %d of %s", j, c.Name)
		} else {
			return c.Name
		}
	}
	return fmt.Sprintf("the set that y %q is within", l.sets[j].name)
}

// solveSequence is sequential quadratic programming (Nocedal and Wright, chapter 18). Each step
// minimises ℓ's quadratic model under the constraints' tangents, with a line search on g + Σ ρⱼ·violationⱼ.
func (l *Lane) solveSequence() (solved bool, err error) {
	// mostSteps is far beyond what Newton's method takes. The Hessian is kept while it shrinks the squared step by contraction.
	const mostSteps, contraction = 200, 1e-2
	if l.qp == nil {
		l.qp = newQuadratic(l.Y.Size, l.equality)
	}
	q, gradient := l.qp, l.direction
	q.residuals, q.diagonal = l.residuals, l.diagonal
	clear(l.stiffness)
	for i := range l.free {
		l.free[i] = 1
	}
	l.header[kindAt] = unmeasured
	if l.goal.Reduction > 0 { // The hypergradient needs the right active set, and Newton's last steps are cheap.
		l.goal.Tolerance, l.goal.Reduction = math.Sqrt(stuckShare), 0
	}
	curved := slices.Contains(l.affine, false)
	last, stale := math.Inf(1), true
	for step := 0; step < min(l.goal.MaxSteps, mostSteps); step++ {
		if step == 0 || curved {
			if err := l.measureNormals(step == 0); err != nil {
				return false, err
			}
		}
		fresh := stale
		if stale {
			if err := l.measureDense(q.factor, nil); err != nil {
				return false, err
			}
		}
		copy(gradient, l.slope)
		for j, normal := range q.normals {
			addScaled(gradient, -l.prices[j], normal)
		}
		floats.SubTo(q.low, l.floor, l.point)
		floats.SubTo(q.high, l.ceiling, l.point)
		if fresh || curved || !q.resolve(gradient) {
			if impossible := q.solve(l.point, gradient); impossible >= 0 {
				if err := l.leaveOrthant(impossible, gradient); err != nil {
					return false, err
				}
				continue
			}
		}
		decrement := 0.0
		for i, d := range q.d {
			decrement += l.diagonal[i] * d * d
		}
		near := l.near(q.d, decrement, 0)
		moved, err := l.searchMerit(gradient, near)
		if err != nil {
			return false, err
		}
		if stale, last = decrement > contraction*last || !moved, decrement; !near && (moved || !fresh) {
			continue
		}
		if !fresh && near {
			if fits, err := l.confirm(); err != nil {
				return false, err
			} else if stale = !fits; stale {
				continue
			}
		}
		if crossed, err := l.cross(); err != nil || !crossed {
			return l.finishSequence(near || decrement <= stuckShare*l.energy(), err)
		}
		stale, last = false, math.Inf(1)
	}
	return l.finishSequence(false, nil)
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

// leaveOrthant answers a program with no solution. A tangent lies outside its
// convex constraint, so unless the kinks' bounds are to blame, no y is feasible.
func (l *Lane) leaveOrthant(impossible int, gradient []float64) error {
	q := l.qp
	if len(l.kinks) > 0 {
		floats.SubTo(q.low, l.low, l.point)
		floats.SubTo(q.high, l.high, l.point)
		if impossible = q.solve(l.point, gradient); impossible < 0 {
			for i, d := range q.d {
				l.point[i] = min(max(l.point[i]+d, l.low[i]), l.high[i])
			}
			return l.enter()
		}
	}
	// The normals in the certificate of infeasibility are those that the last step would have paid for.
	e := &Infeasible{Constraint: l.name(impossible)}
	for k, a := range q.active {
		_, length := q.scale(a.index)
		if _, own := q.scale(impossible); math.Abs(q.pay[k])*length > touching*own {
			e.Others = append(e.Others, l.name(a.index))
		}
	}
	return e
}

// searchMerit takes the program's multipliers, and as much of its step as lowers the merit, or all of one that is near.
func (l *Lane) searchMerit(gradient []float64, near bool) (moved bool, err error) {
	q := l.qp
	clear(l.prices)
	for _, a := range q.active {
		if a.index < len(l.prices) {
			l.prices[a.index] = a.sign * a.multiplier
		}
	}
	// The weights follow the multipliers, as Powell (1978) has them.
	for j, price := range l.prices {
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
	for length := 1.0; length > valueRounding; length /= 2 {
		kernel.Best().AddScaled(l.at, l.point, length, q.d)
		for _, a := range q.active { // Exactly on the bound, not a rounding away.
			if i, sign := q.bound(a.index); a.index >= len(l.prices) && length == 1 {
				l.at[i] = math.Inf(int(sign))
			}
		}
		l.clamp()
		if err := l.evaluate(); err != nil {
			return false, err
		}
		trial := *l.resultValue + penalty(l.trialResiduals)
		if finite(trial+floats.Sum(l.result)) && (near || trial <= merit+sufficientDecrease*length*slope+rounding) {
			l.accept()
			return true, nil
		}
	}
	copy(l.at, l.point) // The slope must be that of the new multipliers.
	err = l.evaluate()
	l.accept()
	return false, err
}

func (l *Lane) finishSequence(solved bool, err error) (bool, error) {
	q, worst, distance := l.qp, -1, 0.0
	for j, c := range l.residuals {
		if terms, _ := q.scale(j); l.violation(j, c) > distance*terms {
			worst, distance = j, l.violation(j, c)/terms
		}
	}
	if err == nil && !solved && distance > math.Sqrt(stuckShare) { // The tangents met, but the curved constraints never did.
		return false, &Infeasible{Constraint: l.name(worst)}
	}
	rest := l.scratch[0]
	copy(rest, l.slope)
	for _, a := range q.active {
		l.outcome.Resting = l.outcome.Resting || !q.isEquality(a.index)
		if i, _ := q.bound(a.index); a.index >= len(l.prices) {
			rest[i] = 0
		}
	}
	if l.firstNorm > 0 {
		l.outcome.Residual = floats.Norm(rest, 2) / l.firstNorm
	}
	if j := q.degenerate(); j >= 0 {
		l.outcome.Degenerate = 1
		for _, c := range l.Constraints {
			if j -= c.Shape.Size(); j >= 0 {
				l.outcome.Degenerate++
			}
		}
	}
	l.outcome.Flat = false // The constraints may settle what g leaves open. Conjugate gradients will tell.
	return solved, err
}
