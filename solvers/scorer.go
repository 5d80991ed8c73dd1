package solvers

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/protect"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/lower"
)

// scorer is one worker of a yardstick.
type scorer struct {
	*Yardstick
	level         lower.Solver
	term          []float64
	worstResidual float64
}

func (s *scorer) score(ctx context.Context, x model.Values, index int) error {
	clear(s.term)
	weight := s.data.Weights[index]
	if weight == 0 {
		return nil
	}
	xi, samples, err := s.data.Context(index)
	if err != nil {
		return err
	}
	if err := s.level.Load(x, xi, samples); err != nil {
		return err
	}
	solution, err := s.level.Solve(ctx)
	if err != nil {
		return err
	}
	s.worstResidual = max(s.worstResidual, solution.Residual)

	gradient, totals := s.term[:s.layout.Size], s.term[s.layout.Size:]
	if s.settings.SkipGradient {
		gradient = nil
	}
	var exact bool
	if totals[objectiveAt], exact, err = s.level.Hypergradient(ctx, gradient, solution.Stalled); err != nil {
		return err
	}
	if kernel.Best().FirstNonFinite(s.term) >= 0 {
		return errors.New("f or its gradient is not finite at the solved y")
	}
	for i, name := range s.metrics {
		for _, eta := range samples {
			err := protect.Call(func() error {
				value, err := s.settings.Metrics[name](index, x, solution.Y, eta, xi)
				totals[metricsAt+i] += value / float64(len(samples))
				return err
			})
			if err != nil {
				return fmt.Errorf("metric %q: %w", name, err)
			}
		}
	}
	floats.Scale(weight, s.term)
	totals[stalledAt], totals[inexactAt] = indicator(solution.Stalled), indicator(!exact)
	return nil
}

func indicator(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
