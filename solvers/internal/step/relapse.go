package step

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
	// relapses is the number found so far.
	relapses int
}

const (
	// mostRelapses is low, since estimates of F may also rise because they have lost a bias.
	mostRelapses = 2
	// A relapse is relapsePatience estimates in a row, each relapseJitters above the lowest level, which noise all but never gives.
	relapsePatience, relapseJitters = 8, 5
)

// observe takes the estimate of F at x, and reports whether x should go back to the best.
func (w *relapseWatch) observe(value float64, x []float64) bool {
	if w.relapses >= mostRelapses {
		return false
	}
	w.count++
	if w.count > 1 { // The memory is long, so that a rare cost counts as noise.
		w.jitter += newClip(float64(w.count-1)).weight * (math.Abs(value-w.recent[0]) - w.jitter)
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
	w.high++
	if value <= w.lowest+max((w.first-w.lowest)/2, relapseJitters*w.jitter, negligibleRise*math.Abs(value)) {
		w.high = 0
	}
	if w.high < relapsePatience {
		return false
	}
	w.count, w.high, w.relapses = 0, 0, w.relapses+1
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
	checkpoint.Count(s, "relapse/found", &w.relapses)
}
