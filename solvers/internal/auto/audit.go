package auto

import (
	"fmt"
	"math"
	"slices"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/finding"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// Audit measures the answer and the start on the whole table, since the steps may have seen only a part of it, loose solves or a smoother F.
func (s *summed) Audit() (best outer.Answer, err error) {
	if s.sample != nil && s.accepted > 0 {
		return summedRule{s}.Measured(), nil
	}
	defer copy(s.setup.X, slices.Clone(s.setup.X))
	b := s.batch
	if s.sample == nil {
		b.Listed, b.Count, b.Rows = s.growth.order, len(s.growth.order), 0
	}
	b.Goal = goals[max(s.accuracy, 1)]
	b.Goal.Exact, b.Goal.Check = s.secondOrder, true
	if b.Count != s.batch.Count {
		b.From, b.To = nil, nil
	}
	var troubles []error
	measure := func(x []float64) (outer.Answer, error) {
		copy(s.setup.X, x)
		found, err := s.measure(b, new(program.Work))
		if err != nil || found.Trouble != nil {
			troubles = append(troubles, found.Trouble)
			return outer.Answer{X: x, Objective: math.Inf(1), Violation: math.Inf(1)}, err
		}
		answer := outer.Answer{X: x, Objective: found.F, Stationarity: s.rule.StationarityAt(x, found.Gradient), Multipliers: slices.Clone(found.Weights)}
		if s.augmented != nil {
			answer.Violation = s.augmented.Violation()
			answer.Unmet = s.answer.Unmet && answer.Violation > 0
		}
		return answer, nil
	}
	if best, err = measure(s.rule.X); err != nil {
		return best, err
	}
	start := best
	if !slices.Equal(s.rule.X, s.rule.Origin()) {
		start, err = measure(s.rule.Origin())
	}
	switch {
	case err != nil:
		return best, err
	case math.IsInf(min(start.Objective, best.Objective), 1):
		return best, fmt.Errorf("the budget ended at an x that cannot be scored: %w", troubles[0])
	case start.Objective >= best.Objective || start.Violation > best.Violation:
		return best, nil
	}
	s.ending = []finding.Finding{{Kind: finding.Worse, Message: fmt.Sprintf("the budget ended where F is %.4g on all the data, "+
		"against %.4g at the start, so x is its start: give the run a larger budget", best.Objective, start.Objective)}}
	return start, nil
}
