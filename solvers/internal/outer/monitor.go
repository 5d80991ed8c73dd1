package outer

import (
	"context"
	"fmt"
	"math"

	"github.com/csbo/csbo/internal/protect"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
)

// Monitor keeps the x at which a metric was lowest. A nil one does nothing.
type Monitor struct {
	metric          func(context.Context) (float64, error)
	every, patience int
	// last is the iteration of the last measurement, and misses counts those since the best.
	last, misses  int
	best          Answer
	bestIteration int
	bestValue     float64
}

// NewMonitor takes a metric of the run's answer, the fields of solvers.Monitor, and the size of x.
func NewMonitor(metric func(context.Context) (float64, error), every, patience, size int) *Monitor {
	return &Monitor{metric: metric, every: every, patience: patience, last: -1, best: Unmeasured(make([]float64, size)), bestValue: math.Inf(1)}
}

// due takes the fewest iterations between measurements, unless the user has set them.
func (m *Monitor) due(k, fewest int) bool {
	switch {
	case m == nil:
		return false
	case m.every > 0:
		return m.last < 0 || k >= m.last+m.every
	}
	return m.last < 0 || k >= m.last+max(m.last/10, fewest)
}

func (m *Monitor) unseen(k int) bool   { return m != nil && m.last != k }
func (m *Monitor) hasBest() bool       { return m != nil && !math.IsInf(m.bestValue, 1) }
func (m *Monitor) outOfPatience() bool { return m != nil && m.patience > 0 && m.misses >= m.patience }

func (m *Monitor) measure(ctx context.Context, k int, rule StepRule) error {
	var value float64
	err := protect.Call(func() (err error) {
		value, err = m.metric(ctx)
		return err
	})
	if err != nil {
		return fmt.Errorf("the monitored metric after iteration %d: %w", k, err)
	}
	if m.last, m.misses = k, m.misses+1; value < m.bestValue {
		m.misses, m.bestIteration, m.bestValue = 0, k, value
		m.best.Objective, m.best.Stationarity = rule.Objective(), rule.Stationarity()
		copy(m.best.X, rule.Answer())
	}
	return nil
}

// persist keeps the best as the checkpoint's x, and the step rule's latest answer apart.
func (m *Monitor) persist(s *checkpoint.State, latest []float64) {
	if !m.hasBest() {
		copy(m.best.X, latest)
	}
	s.LikeX("x", m.best.X)
	checkpoint.Count(s, "monitor/last", &m.last)
	checkpoint.Count(s, "monitor/misses", &m.misses)
	s.LikeX("monitor/latest", latest)
	checkpoint.Count(s, "monitor/best_iteration", &m.bestIteration)
	s.Number("monitor/best_value", &m.bestValue)
	s.Private("monitor", 1, func(s *checkpoint.State) {
		s.Number("objective", &m.best.Objective)
		s.Number("stationarity", &m.best.Stationarity)
	})
}
