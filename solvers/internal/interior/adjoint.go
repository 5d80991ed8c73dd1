package interior

import (
	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/numeric"
)

// adjointAccuracy is the share of ∇f that an exact adjoint may leave unexplained.
const adjointAccuracy = 1e-6

// Adjoint solves, at the last solution and on the rows that hold it,
//
//	∇²ℓ·v + μ·∇c = slope,  ∇c·v = inMultipliers
//
// Those are the gradients of some f in z and in λ, and the second may be nil. It is not exact if the solution can move in a direction that changes f and not g. Where μ is not
// unique, it stays near the multiple of −λ that is right for an f that is a multiple of g.
func (s *Solver) Adjoint(slope, inMultipliers, v, mu []float64) (exact bool, err error) {
	if !s.factoredAtBest {
		if err := s.factorBest(); err != nil {
			return false, ignoreNumerical(err)
		}
	}
	clear(s.right)
	clear(s.step)
	ofZ, ofRows, _ := s.parts(s.right)
	floats.MulTo(ofZ, s.column, slope)
	for i, slope := range inMultipliers {
		if s.scaling[i] < vast {
			ofRows[i] = slope * s.row[i] / s.cost
		}
	}
	scaledV, scaledMu, _ := s.parts(s.step)
	if squared := floats.Dot(s.gradient, s.gradient); squared > 0 && s.best.polished && len(s.cones) == 0 {
		floats.ScaleTo(scaledMu, -floats.Dot(ofZ, s.gradient)/squared, s.best.lambda)
	}
	size := largest(s.right)
	s.miss(s.step, s.right)
	s.solveOnce(s.trial, s.residual)
	floats.Sub(s.step, s.trial)
	miss := s.refine(s.step, s.right, numeric.Epsilon*size, 2*polishRefinements)
	for j, scale := range s.column {
		v[j] = scaledV[j] * scale * s.cost
	}
	for i, scale := range s.row {
		if mu[i] = scaledMu[i] * scale; s.scaling[i] >= vast {
			mu[i] = 0
		}
	}
	return miss <= adjointAccuracy*size, nil
}

func (s *Solver) factorBest() error {
	if err := s.returnTo(s.best.iterate); err != nil {
		return err
	}
	if s.best.polished {
		return s.factorActive()
	}
	if err := s.curve(s.lambda); err != nil {
		return err
	}
	s.scale()
	return s.factor(polishRegularisation, 0)
}
