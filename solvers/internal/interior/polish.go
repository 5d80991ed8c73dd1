package interior

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/numeric"
)

const (
	// polishRegularisation is about the root of the rounding unit, which balances the factor's two errors.
	polishRegularisation = 1e-8
	// polishRefinements bounds the solves that take that regularisation out again.
	polishRefinements = 10
	// mostRounds bounds the Newton steps of a polish, and polished is the residual at which more would gain nothing.
	mostRounds, polished = 8, 1e-12
	// zeroShare is the share of the largest element of z under which a polished one is rounding.
	zeroShare = 1e-14
	// hopeless is the residual after one Newton step that shows the active set to be far off.
	hopeless = 0.5
)

// polish takes semismooth Newton steps on λ = Π(λ + c): each solves the programme with the rows that
// λ + c marks as equalities, and without the others. It gives true zeros and exact prices. It gives up once
// as many steps as its patience have failed to halve the residuals. The model must be at z.
func (s *Solver) polish(patience int) error {
	least := math.Inf(1)
	for round := range mostRounds {
		if err := s.factorActive(); err != nil {
			return ignoreNumerical(err)
		}
		ofZ, ofRows, _ := s.parts(s.right)
		floats.ScaleTo(ofZ, -1, s.gradient)
		floats.ScaleTo(s.shift, -1, s.lambda)
		s.jacobian.AddTransposedProduct(ofZ, s.shift)
		for i, c := range s.constraints {
			ofRows[i] = s.elastic*s.lambda[i] - c - s.slack[i]
		}
		s.solveOnce(s.step, s.right)
		s.refine(s.step, s.right, numeric.Epsilon*min(largest(s.z), largest(s.lambda)), polishRefinements)

		dz, dLambda, _ := s.parts(s.step)
		floor := zeroShare * max(largest(s.z), largest(dz))
		for j, d := range dz {
			if s.z[j] += d; math.Abs(s.z[j]) <= floor {
				s.z[j] = 0
			}
		}
		floats.Add(s.lambda, dLambda)
		if inside, err := s.evaluate(s.z); err != nil || !inside {
			return err
		}
		copy(s.unprojected, s.lambda)
		s.project(s.lambda)
		worst := s.keepIfBest(true)
		s.factoredAtBest = s.factoredAtBest && s.Quadratic && len(s.cones) == 0
		if worst <= polished || s.best.polished && s.solved() && !(worst < least/2) {
			return nil
		}
		if !(worst < least/2) || round == 0 && worst > hopeless {
			patience--
		}
		if least = min(least, worst); patience <= 0 {
			return nil
		}
		copy(s.lambda, s.unprojected) // The next round drops the rows whose multipliers came out negative.
	}
	return nil
}

// project moves multipliers into their cone.
func (s *Solver) project(lambda []float64) {
	for i := s.Equalities; i < s.firstCone(); i++ {
		if lambda[i] < 0 || s.scaling[i] >= vast {
			lambda[i] = 0
		}
	}
	for i := range s.cones {
		c := &s.cones[i]
		if copy(c.point, c.of(lambda)); c.across >= vast {
			clear(c.point)
		}
		c.split(c.left, c.of(lambda), c.point, 0)
	}
}

// factorActive makes s and λ complementary, and factors with the H that the central path ends on.
func (s *Solver) factorActive() error {
	clear(s.slack)
	clear(s.scaling)
	for i := s.Equalities; i < s.firstCone(); i++ {
		if c := s.constraints[i] - s.elastic*s.lambda[i]; s.lambda[i]+c <= 0 {
			s.lambda[i], s.slack[i], s.scaling[i] = 0, -c, vast
		}
	}
	for i := range s.cones {
		c := &s.cones[i]
		floats.AddScaledTo(c.point, c.of(s.constraints), 1-s.elastic, c.of(s.lambda))
		c.split(c.of(s.slack), c.of(s.lambda), c.point, 0)
	}
	if err := s.curve(s.lambda); err != nil {
		return err
	}
	s.factoredAtBest = false
	return s.factor(polishRegularisation, s.elastic)
}
