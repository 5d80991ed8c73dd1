package solvers

import (
	"context"
	"fmt"
	"math"

	"github.com/csbo/csbo/internal/engine"
	"github.com/csbo/csbo/model"
)

// Monitor watches a metric, such as a loss on held-out data. The run then
// returns the x at which it was lowest, and can stop once it no longer falls.
type Monitor struct {
	// Metric must not modify or keep x. It is measured at the start, as Every
	// says, and at the end. NaN counts as no improvement.
	Metric func(ctx context.Context, x model.Values) (float64, error)
	// Every is the number of iterations between measurements. By default each
	// comes a tenth later than the last, and at least ten iterations.
	Every int
	// Patience, if set, ends the run after that many measurements in a row
	// with no improvement. It may be the run's only budget.
	Patience int
}

// monitor is nil without a metric.
type monitor struct {
	Monitor
	// last is the iteration of the last measurement, and misses counts those since the best.
	last, misses  int
	best          []float64
	bestIteration int
	bestValue     float64
}

func newMonitor(s *setup) *monitor {
	if s.settings.Monitor.Metric == nil {
		return nil
	}
	return &monitor{Monitor: s.settings.Monitor, last: -1, best: s.model.X.New(), bestValue: math.Inf(1)}
}

func (m *monitor) due(k int) bool {
	switch {
	case m == nil:
		return false
	case m.Every > 0:
		return m.last < 0 || k >= m.last+m.Every
	}
	return m.last < 0 || k >= m.last+max(m.last/10, 10)
}

func (m *monitor) unseen(k int) bool   { return m != nil && m.last != k }
func (m *monitor) hasBest() bool       { return m != nil && !math.IsInf(m.bestValue, 1) }
func (m *monitor) outOfPatience() bool { return m != nil && m.Patience > 0 && m.misses >= m.Patience }

// watch measures the current x.
func (r *run) watch(ctx context.Context) error {
	m, k := r.monitor, r.progress.Iteration
	var value float64
	err := engine.Protect(func() (err error) {
		value, err = m.Metric(ctx, r.progress.X)
		return err
	})
	if err != nil {
		return fmt.Errorf("the monitored metric after iteration %d: %w", k, err)
	}
	if m.last, m.misses = k, m.misses+1; value < m.bestValue {
		m.misses, m.bestIteration, m.bestValue = 0, k, value
		copy(m.best, r.descent.answer())
	}
	return nil
}

func (m *monitor) persist(s *state) {
	if m == nil {
		return
	}
	persistCount(s, "monitor/last", &m.last)
	persistCount(s, "monitor/misses", &m.misses)
	s.likeX("monitor/best", m.best)
	persistCount(s, "monitor/best_iteration", &m.bestIteration)
	s.number("monitor/best_value", &m.bestValue)
}
