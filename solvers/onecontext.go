package solvers

import (
	"context"
	"slices"
	"time"

	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/contexts"
	"github.com/csbo/csbo/solvers/internal/lower"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// exactEstimator solves lower levels to a tolerance, and may have their last solutions.
type exactEstimator interface {
	Contexts() (_ *contexts.Data, records []float64)
}

// solveOnlyContext returns y*(x) if the source lists one context and y* is found, or else nil. The run is over, so nothing here can fail it.
func (s *setup) solveOnlyContext(ctx context.Context, e outer.Estimator, x []float64, status Status) (y model.Values) {
	if _, listed := s.Source.(model.Finite); !listed || !s.Model.HasY() {
		return nil
	}
	if several, err := draw.HasSeveralContexts(s.Source, s.Model.Signature); several || err != nil {
		return nil
	}
	// A run that had to end at some time must not go on for long.
	if budget := s.settings.Time; budget > 0 || status == Stopped {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, max(budget/10, 100*time.Millisecond))
		defer cancel()
	}
	defer s.Halt.With(ctx)()

	settings, _ := LowerSettings{}.resolved()
	b := contexts.Batch{Listed: []int{0}, Count: 1, Samples: 1, Goal: settings.goal(), SkipGradient: true, Visit: func(c contexts.Solved) error {
		y = c.Solver.Solution()
		return nil
	}}
	var data *contexts.Data
	if exact, ok := e.(exactEstimator); ok {
		data, b.From = exact.Contexts()
		b.To, b.Goal.Warm = slices.Clone(b.From), true
	} else if s.Model.StronglyConvex() { // Any other y* depends on how it is sought.
		data, _ = contexts.Open(s.Model, s.Source, lower.Scoring)
	}
	if data == nil || data.Weights == nil {
		return nil
	}
	copy(s.X, x)
	if _, err := contexts.NewSum(s.Alone(), data, false, false).Evaluate(b, new(program.Work)); err != nil {
		return nil
	}
	return y
}
