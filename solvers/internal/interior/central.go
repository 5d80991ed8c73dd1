package interior

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/numeric"
)

// Centre moves the point to the central path of a linear programme, where each slack times its multiplier is μ, in g's units.
// The solution there is smooth in the programme's data, and [Solver.Adjoint] differentiates it. It reports
// false if there is no such point, as where no point is strictly feasible. A warm point is one of a programme nearby.
func (s *Solver) Centre(p Point, warm bool, mu float64) (r Result, found bool, err error) {
	const mostCentringSteps, centred = 60, 1e-7
	s.factorisations = 0
	if err := s.begin(p, 1); err != nil {
		return r, false, err
	}
	mu *= s.cost
	if warm {
		s.centre(mu)
	} else if err := s.coldStart(); err != nil {
		return r, false, ignoreNumerical(err)
	}
	for range mostCentringSteps {
		r.Residuals, r.DualityGap = s.measure()
		r.Gap = 0
		for i := s.Equalities; i < len(s.slack); i++ {
			r.Gap = max(r.Gap, math.Abs(s.constraints[i]*s.lambda[i]/mu+1))
		}
		if found = r.Worst() <= centred; found {
			break
		}
		if err := s.stepToCentre(mu); err != nil {
			return r, false, ignoreNumerical(err)
		}
	}
	s.best.set(s.iterate)
	s.best.polished, s.factoredAtBest = false, false
	s.unscaleBest(p)
	return Result{DualityGap: r.DualityGap / s.cost, Factorisations: s.factorisations}, found, nil
}

// Unit is the size of g's terms in the last programme, and so about the μ at which its central path leaves the centre.
func (s *Solver) Unit() float64 { return 1 / s.cost }

// stepToCentre takes Newton's step for the point μ of the path, or from far above it for one on the way. It must follow measure.
func (s *Solver) stepToCentre(mu float64) error {
	const fall = 0.1
	s.scale()
	if err := s.factor(max(regularisationShare*regularisationShare*min(mu, 1), leastRegularisation), 0); err != nil {
		return err
	}
	clear(s.shift)
	mu = max(mu, fall*s.mu())
	for i := s.Equalities; i < len(s.slack); i++ {
		s.shift[i] = mu/s.lambda[i] - s.slack[i]
	}
	s.direction(0)
	primal, dual := s.stepLengths(toBoundary)
	if !numeric.Finite(primal + dual + floats.Sum(s.step)) {
		return errNoStep
	}
	dz, dLambda, _ := s.parts(s.step)
	floats.AddScaled(s.z, primal, dz)
	floats.AddScaled(s.slack, primal, s.dSlack)
	floats.AddScaled(s.lambda, dual, dLambda)
	_, err := s.evaluate(s.z)
	return err
}
