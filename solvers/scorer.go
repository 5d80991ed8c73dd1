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
	starts        *lower.Starts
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
	gradient, totals := s.term[:s.layout.Size], s.term[s.layout.Size:]
	var y model.Values
	var outcome lower.Outcome
	exact := true
	err = s.compiler.With(ctx, x, xi, samples, func(l *lower.Lane) (err error) {
		record, goal := s.starts.Start(l, index, s.settings.Lower.goal())
		if outcome, err = l.Solve(record, goal); err != nil {
			return err
		}
		if y = l.Solution(); s.settings.SkipGradient {
			totals[objectiveAt], err = l.Upper()
			return err
		}
		var found []float64
		totals[objectiveAt], found, exact, err = l.Hypergradient()
		copy(gradient, found)
		return err
	})
	if err != nil {
		return err
	}
	if kernel.Best().FirstNonFinite(s.term) >= 0 {
		return errors.New("f or its gradient is not finite at the solved y")
	}
	s.worstResidual = max(s.worstResidual, outcome.Residual)
	for i, name := range s.metrics {
		for _, eta := range samples {
			err := protect.Call(func() error {
				value, err := s.settings.Metrics[name](index, x, y, eta, xi)
				totals[metricsAt+i] += value / float64(len(samples))
				return err
			})
			if err != nil {
				return fmt.Errorf("metric %q: %w", name, err)
			}
		}
	}
	floats.Scale(weight, s.term)
	totals[stalledAt], totals[inexactAt] = indicator(outcome.Stalled), indicator(!exact)
	return nil
}

func indicator(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
