package auto

import (
	"math"
	"slices"

	"github.com/csbo/csbo/solvers/internal/checkpoint"
)

// relapseWatch notices when x has leapt over a valley, from which a plateau's gradient would never bring it back.
type relapseWatch struct {
	// recent are the last estimates of F, and jitter is a mean of the changes between them.
	recent [4]float64
	jitter float64
	// first is the level of the first few, and lowest the least that a few in a row have stayed under, up to the x in best.
	first, lowest float64
	best          []float64
	// count is the number of estimates, and high that of those in a row which have lost half of the gain.
	count, high int
}

// observe takes the estimate of F at x, and reports whether x should go back to the best.
func (w *relapseWatch) observe(value float64, x []float64) bool {
	const jitterWeight, deviations, patience = 0.1, 5, 8
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return false
	}
	if w.count++; w.count > 1 {
		w.jitter += max(jitterWeight, 1/float64(w.count-1)) * (math.Abs(value-w.recent[0]) - w.jitter)
	}
	copy(w.recent[1:], w.recent[:])
	w.recent[0] = value
	level := slices.Max(w.recent[:])
	if w.count == len(w.recent) {
		w.first = level
	}
	if w.count <= len(w.recent) || level < w.lowest {
		w.lowest = level
		copy(w.best, x)
	}
	if w.high++; value <= w.lowest+max((w.first-w.lowest)/2, deviations*w.jitter, 1e-14*math.Abs(value)) {
		w.high = 0
	}
	if w.high < patience {
		return false
	}
	w.count, w.high = 0, 0
	return true
}

func (w *relapseWatch) persist(s *checkpoint.State) {
	s.Array("relapse/recent", []int{len(w.recent)}, w.recent[:])
	s.Number("relapse/jitter", &w.jitter)
	s.Number("relapse/first", &w.first)
	s.Number("relapse/lowest", &w.lowest)
	s.LikeX("relapse/best", w.best)
	checkpoint.Count(s, "relapse/count", &w.count)
	checkpoint.Count(s, "relapse/high", &w.high)
}
