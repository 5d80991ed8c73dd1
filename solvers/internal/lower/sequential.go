package lower

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/internal/numeric"
)

// sequential is sequential quadratic programming (Nocedal and Wright, chapter 18). Each step minimises
// ℓ's quadratic model under the constraints' tangents, with a line search on g + Σ ρⱼ·violationⱼ.
type sequential struct {
	*preconditioner
	gauge gauge
	qp    *quadratic
	cg    *numeric.CG
	// gradient is ∇_y g, and rest the part of ∇_y ℓ that no bound takes up.
	gradient, rest []float64
	// stiffness is ρ.
	stiffness []float64
}

func newSequential(p *preconditioner) (*sequential, error) {
	const squares = 4 // The Hessian, its factor, and the active set's basis and columns
	n, m := p.Y.Size, len(p.equality)
	if err := memory.Check(memory.Number*float64(n)*float64(m+squares*n), func() (string, string) {
		return fmt.Sprintf("%d constraints on %d elements of y", m, n), "look for sides of a constraint that broadcast by mistake"
	}); err != nil {
		return nil, err
	}
	return &sequential{preconditioner: p, gauge: gauge{hessian: p.hessian}, qp: newQuadratic(n, p.equality), cg: numeric.NewCG(n),
		gradient: make([]float64, n), rest: make([]float64, n), stiffness: make([]float64, m)}, nil
}

func (s *sequential) solve(goal Goal, outcome *Outcome) (r residuals, err error) {
	const (
		// mostSteps is far beyond what Newton's method takes, and roundedAfter short steps that gain nothing have met rounding.
		mostSteps, roundedAfter = 200, 3
		// The Hessian is kept while it shrinks the squared step by contraction.
		contraction = 1e-2
		vast        = 1e50
	)
	q, tolerance := s.qp, goal.Tolerance
	q.residuals, q.diagonal = s.c, s.diagonal
	clear(s.stiffness)
	for i := range s.free {
		s.free[i] = 1
	}
	s.header[formAt] = unmeasured
	curved := slices.Contains(s.affine, false)
	wasFeasible := false
	// last is the squared length of the last step in this orthant, and least that of the shortest.
	last, least, stale, damping, idle := math.Inf(1), math.Inf(1), true, firstDamping, 0
	r = unsolved
	for step := range min(goal.MaxSteps, mostSteps) {
		if floats.Norm(s.y, math.Inf(1)) > vast && wasFeasible {
			return unsolved, ErrUnbounded
		}
		if step == 0 || curved {
			if err := s.measureNormals(step == 0); err != nil {
				return unsolved, err
			}
		}
		copy(s.gradient, s.slope)
		for j, normal := range q.normals {
			numeric.AddScaled(s.gradient, -s.prices[j], normal)
		}
		wasFeasible = wasFeasible || s.nearlyFeasible()
		fresh := stale
		if stale {
			if err := s.form(); err != nil {
				return unsolved, err
			}
			s.header[formAt] = diagonalForm
			s.flat = !(q.factor.Factor(s.matrix, s.diagonal, nil, leastDamping, firstDamping) > 10*leastDamping)
			s.damp(s.gradient, damping)
		}
		floats.SubTo(q.low, s.floor, s.y)
		floats.SubTo(q.high, s.ceiling, s.y)
		if (fresh || curved || math.IsInf(last, 1) || !q.resolve(s.gradient)) && q.solve(s.y, s.gradient) >= 0 {
			if err := s.restore(); err != nil {
				return unsolved, err
			}
			stale = true
			continue
		}
		decrement := q.energy(q.d)
		near := s.gauge.measure(q.d, s.slope, s.gradient, false).step <= tolerance
		short := s.gauge.measure(q.d, s.slope, s.gradient, true).step <= roundedTolerance
		before := s.g
		length, err := s.searchMerit(s.gradient, near)
		if err != nil {
			return unsolved, err
		}
		// Only after the first step are there multipliers, with which the constraints' curvature enters.
		stale = decrement > contraction*last || length == 0 || curved && step == 0
		// Next to a logarithm's pole the steps are short too, but g falls as the model says.
		falling := before-s.g > decrement/4+100*numeric.Rounding*math.Abs(before) && before-s.g < 2*decrement
		if short && decrement >= least/2 && !falling {
			idle++
		} else if decrement >= last/2 && length == 1 { // y is sliding along a flat direction.
			damping = max(damping/10, leastDamping)
		}
		last, least = decrement, min(least, decrement)
		rounded := length == 0 && fresh || idle >= roundedAfter && short
		if !near && !rounded {
			continue
		}
		if r, err = s.residuals(tolerance, rounded); err != nil {
			return unsolved, err
		}
		ends := r.meet(tolerance) || length == 0 && fresh || idle > patience
		if ends && !fresh && !rounded {
			if ends, err = s.fits(); err != nil {
				return unsolved, err
			}
		}
		if !ends {
			r, stale = unsolved, true
			continue
		}
		if crossed, err := s.cross(s.diagonal); err != nil {
			return unsolved, err
		} else if !crossed {
			break
		}
		r, stale, last, least, idle = unsolved, false, math.Inf(1), math.Inf(1), 0
	}
	if r == unsolved && s.firstNorm > 0 {
		r.gradient = floats.Norm(s.slope, 2) / s.firstNorm
	}
	s.noteActive(outcome)
	return r, nil
}

// measureNormals takes the gradient of each constraint that is not affine, or of all.
func (s *sequential) measureNormals(all bool) error {
	copy(s.at, s.y)
	clear(s.weights)
	for j, normal := range s.qp.normals {
		switch {
		case s.affine[j] && !all:
		case j < s.C.Size:
			s.weights[j] = 1
			if err := s.run(normalRule); err != nil {
				return err
			}
			copy(normal, s.result)
			s.weights[j] = 0
		default:
			set := s.sets[j-s.C.Size]
			for i := set.start; i < set.end; i++ {
				if normal[i] = 1; !s.affine[j] {
					normal[i] = s.y[i]
				}
			}
		}
	}
	return nil
}

// searchMerit takes the program's multipliers, and as much of its step as lowers the merit, or all of one that is near.
// It returns the share of the step that it took.
func (s *sequential) searchMerit(gradient []float64, near bool) (length float64, err error) {
	q := s.qp
	clear(s.prices)
	for _, a := range q.active {
		if a.index < len(s.prices) {
			s.prices[a.index] = a.sign * a.multiplier
		}
	}
	// The weights follow the multipliers, as Powell (1978) has them. No step breaks an affine constraint, so its past is no matter.
	for j, price := range s.prices {
		if s.affine[j] {
			s.stiffness[j] = 0
		}
		s.stiffness[j] = max(2*math.Abs(price), s.stiffness[j]/2+math.Abs(price))
	}
	penalty := func(residuals []float64) (sum float64) {
		for j, c := range residuals {
			sum += s.stiffness[j] * s.violation(j, c)
		}
		return sum
	}
	merit, slope := s.g+penalty(s.c), min(numeric.Dot(gradient, q.d)-penalty(s.c), 0)
	rounding := 100 * numeric.Rounding * (math.Abs(merit) + s.energy(s.diagonal))
	for length = 1; length > numeric.Rounding; length /= 2 {
		kernel.Best().AddScaled(s.at, s.y, length, q.d)
		for _, a := range q.active { // Exactly on the bound, not a rounding away.
			if i, sign := q.bound(a.index); a.index >= len(s.prices) && length == 1 {
				s.at[i] = math.Inf(int(sign))
			}
		}
		s.clamp()
		for _, i := range s.kinks {
			if math.Abs(s.at[i]) <= violated*q.size*q.units[i] && (s.floor[i] == tiny || s.ceiling[i] == -tiny) {
				s.at[i] = math.Copysign(tiny, s.at[i])
			}
		}
		if err := s.evaluate(s.prices); err != nil {
			return 0, err
		}
		trial := *s.resultValue + penalty(s.constraints)
		if numeric.Finite(trial+floats.Sum(s.result)) && (near || trial <= merit+numeric.SufficientDecrease*length*slope+rounding && s.tangentsHold(length)) {
			s.accept()
			return length, nil
		}
	}
	copy(s.at, s.y) // The slope must be that of the new multipliers.
	err = s.evaluate(s.prices)
	s.accept()
	return 0, err
}

// tangentsHold reports false if the last trial breaks a curved constraint by far more than the size of its terms.
// The merit cannot see that while the constraint has no multiplier, and the way back may be long.
func (s *sequential) tangentsHold(length float64) bool {
	const most = 100
	for j, c := range s.constraints {
		if s.affine[j] || c <= 0 {
			continue
		}
		terms := math.Abs(s.c[j])
		for i, a := range s.qp.normals[j] {
			terms += math.Abs(a) * (math.Abs(s.y[i]) + length*math.Abs(s.qp.d[i]))
		}
		if terms > math.Sqrt(tiny) && c > most*terms {
			return false
		}
	}
	return true
}
