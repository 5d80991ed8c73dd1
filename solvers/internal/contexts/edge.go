package contexts

import (
	"errors"
	"sync"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/lower"
)

// elasticProblem compiles [program.Model.Elastic] once a context proves infeasible.
func elasticProblem(m *program.Model) func() (*lower.Problem, error) {
	return sync.OnceValues(func() (*lower.Problem, error) {
		elastic, err := m.Elastic()
		if err != nil {
			return nil, err
		}
		return lower.NewProblem(elastic, lower.Scoring, lower.Whole)
	})
}

// measureEdge enters the least violation ½‖t‖² of an infeasible lane, and its gradient in x, into its term.
func (w *worker) measureEdge(lane int) error {
	const tolerance, mostSteps = 1e-10, 2000
	p, err := w.data.elastic()
	if err == nil && w.elastic == nil {
		w.elastic, err = p.NewLanes(w.setup.Worker(1))
	}
	if err != nil {
		return err
	}
	place := &w.places[lane]
	for i, xi := range place.xi {
		copy(w.elastic.Solvers[0].Xi[i].Data, xi)
	}
	w.elastic.XChanged()
	err = w.elastic.Each(1, func(s *lower.Solver) error {
		if _, err := s.Solve(make(lower.Record, lower.RecordSize(p.Model, true)), lower.Goal{Tolerance: tolerance, MaxSteps: mostSteps}); err != nil {
			return err
		}
		h, err := s.Hypergradient()
		if err == nil {
			place.term.Dense[w.tallyAt+excessAt] = 2 * h.F
			copy(place.term.Dense[w.normalAt:], h.Gradient)
		}
		return err
	})
	if errors.Is(err, lower.ErrNotFinite) || errors.As(err, new(*lower.Infeasible)) { // There is then no cut.
		return nil
	}
	return err
}
