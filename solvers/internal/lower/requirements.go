package lower

import (
	"fmt"
	"math"
	"slices"
)

// Levels returns the elements of the requirements at the solved y, and the sizes of their terms.
// The caller then sets the weights, with which they join f in the hypergradient.
func (s *Solver) Levels() (levels, terms, weights []float64, err error) {
	copy(s.at, s.y)
	copy(s.multipliers, s.prices)
	if err := s.run(levelRule); err != nil {
		return nil, nil, nil, err
	}
	if s.outside != nil || slices.ContainsFunc(s.levels, func(level float64) bool { return !(level < math.Inf(1)) }) {
		err = fmt.Errorf("%w, or a requirement is not", s.upperNotFinite())
	}
	return s.levels, s.levelTerms, s.levelWeights, err
}
