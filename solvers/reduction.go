package solvers

import (
	"cmp"
	"errors"

	"github.com/csbo/csbo/internal/engine"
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

func (m Reduction) start(s *setup) (estimator, error) {
	if m.Basis == nil {
		return nil, invalid(errors.New("the Reduction has no Basis"))
	}
	return newStocBiO(s, StocBiO{m.Steps, m.Terms, m.HessianStep}, m.Basis)
}

// start refuses what shows itself to have several contexts, whose y it would mix up.
func (m StocBiO) start(s *setup) (estimator, error) {
	several, err := s.model.HasSeveralContexts(s.source)
	if several {
		err = cmp.Or(err, errors.New("StocBiO keeps one y, but the source has several contexts: use Reduction, which runs it on y = WΦ(ξ)"))
	}
	if err != nil {
		return nil, err
	}
	b, err := newStocBiO(s, m, Monomial{})
	if err != nil {
		return nil, err
	}
	for lane, drawer := range b.chains.Drawers {
		drawer.Seek(s.settings.Seed, engine.ForContext, 0, lane)
		err = cmp.Or(err, drawer.DrawContext())
	}
	// With Φ = 1, W is y, and starts where the problem says.
	err = cmp.Or(err, b.chains.Start(1))
	for i, y := range b.chains.Y(0) {
		copy(b.kept[i], y.Lane(0, y.Stride))
	}
	return b, err
}
