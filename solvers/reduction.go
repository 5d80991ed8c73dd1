package solvers

import (
	"errors"

	"github.com/csbo/csbo/solvers/internal/outer"
)

// Reduction is the baseline of Bouscary et al. (2025), rebuilt from the paper's
// description of it. It puts y = WΦ(ξ), and solves the ordinary bilevel problem in
// x and W by [StocBiO], from W = 0. Its error is that of the best W, however long it runs.
type Reduction struct {
	// Basis is Φ: [Chebyshev], [Fourier], [Monomial], [OneHot] or one's own.
	Basis Basis
	// Steps, Terms and HessianStep are those of [StocBiO]. The curvature in W is
	// up to ‖Φ‖² times that in y, so both step sizes must be that much smaller.
	Steps, Terms int
	HessianStep  float64
}

func (m Reduction) start(s *setup) (started, error) {
	if m.Basis == nil {
		return started{}, outer.Invalid(errors.New("the Reduction has no Basis"))
	}
	solver := StocBiO{m.Steps, m.Terms, m.HessianStep}
	if err := solver.check(s); err != nil {
		return started{}, err
	}
	s.settings.Method = Reduction{m.Basis, solver.Steps, solver.Terms, solver.HessianStep}
	if !s.Model.HasY() {
		return s.descendWithoutY()
	}
	b, err := newStocBiO(s, "Reduction", solver, m.Basis)
	if err != nil {
		return started{}, err
	}
	return s.descend(b, 0)
}
