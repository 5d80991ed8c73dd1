package auto

import (
	"fmt"
	"math"
	"slices"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/finding"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// Audit measures the answer and the start on the whole table, since the steps may have seen only a part of it, and loose solves.
func (s *summed) Audit() (best outer.Answer, err error) {
	defer copy(s.setup.X, slices.Clone(s.setup.X))
	b, m := s.batch, s.setup.Model
	b.Listed, b.Count, b.Rows, b.To = s.growth.order, len(s.growth.order), 0, nil
	b.Goal = goals[max(s.accuracy, 1)]
	b.Goal.Exact, b.Goal.Check = s.secondOrder, true
	if b.Count != s.batch.Count {
		b.From = nil
	}
	measure := func(x []float64) (outer.Answer, error) {
		copy(s.setup.X, x)
		found, err := s.sum.Evaluate(b, new(program.Work))
		if err != nil || found.Trouble != nil {
			return outer.Answer{X: x, Objective: math.Inf(1), Stationarity: math.NaN()}, err
		}
		return outer.Answer{X: x, Objective: found.F, Stationarity: m.SetX().Stationarity(m.X, x, found.Gradient)}, nil
	}
	if best, err = measure(s.rule.X); err != nil || slices.Equal(s.rule.X, s.rule.Origin()) {
		return best, err
	}
	b.From = nil
	start, err := measure(s.rule.Origin())
	if err != nil || start.Objective >= best.Objective {
		return best, err
	}
	s.audited = []finding.Finding{{Kind: finding.Worse, Message: fmt.Sprintf("the budget ended where F is %.4g on all the data, "+
		"against %.4g at the start, so x is its start: give the run a larger budget", best.Objective, start.Objective)}}
	return start, nil
}
