package auto

import (
	"fmt"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/batch"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/contexts"
	"github.com/csbo/csbo/solvers/internal/finding"
)

// recentShare is the part of a run that stands for its present state.
const recentShare = 0.25

// exactWatch keeps what befell the contexts of the last iteration, or for drawn ones of about the last quarter of the run.
type exactWatch struct {
	model *program.Model
	// These are shares of the contexts. degenerate has one for each constraint, and one for all that y is Within.
	stalled, flat, resting float64
	degenerate             []float64
	iterations             int
	// exact says that differences have failed in some context.
	exact bool
	// silentFor counts the iterations since each element of x last had a gradient.
	silentFor []float64
}

func newExactWatch(s *batch.Setup) exactWatch {
	return exactWatch{model: s.Model, degenerate: make([]float64, len(s.Model.Constraints)+1), silentFor: s.Model.X.New()}
}

func (w *exactWatch) observe(found contexts.Evaluation, whole bool) {
	w.iterations++
	w.exact = w.exact || found.Exact > 0
	weight := min(1/(recentShare*float64(w.iterations)), 1)
	if whole {
		weight, w.iterations = 1, 1
	}
	blend := func(share *float64, count float64) { *share += weight * (count/float64(found.Contexts) - *share) }
	blend(&w.stalled, float64(found.Approximate))
	blend(&w.flat, float64(found.Flat))
	blend(&w.resting, float64(found.Resting))
	for i := range w.degenerate {
		blend(&w.degenerate[i], found.Degenerate[i])
	}
	for i, contexts := range found.Moved {
		w.silentFor[i]++
		if contexts > 0 {
			w.silentFor[i] = 0
		}
	}
}

func (w *exactWatch) findings() (found []finding.Finding) {
	// A rare context at a kink of F is usual, and so is a rare draw that cannot be solved.
	const rare, often = 0.01, 0.1
	add := func(kind finding.Kind, format string, args ...any) {
		found = append(found, finding.Finding{Kind: kind, Message: fmt.Sprintf(format, args...)})
	}
	if w.flat > rare && w.stalled > 0 {
		add(finding.NotStronglyConvex, "g is not strongly convex in y in %.0f%% of the contexts, so y* may not be unique: "+
			"add losses.L2 or losses.Proximal to g, or give it more weight", 100*w.flat)
	}
	if w.stalled > rare || w.stalled > 0 && w.iterations == 1 {
		add(finding.LowerUnsolved, "the lower level was not solved in %.3g%% of the contexts, so the gradient is off there: "+
			"g may have a kink at y*, or be far flatter in some directions than in others", 100*w.stalled)
	}
	for i, share := range w.degenerate {
		if name := "a limit that y is Within"; share >= often {
			if i < len(w.model.Constraints) {
				name = w.model.Constraints[i].Name
			}
			add(finding.Degenerate, "%s is degenerate in %.0f%% of the contexts: it holds with equality, but the other limits imply that or g does not press on it, "+
				"so the multipliers are not unique and F may have a kink; remove limits that repeat others", name, 100*share)
		}
	}
	for _, t := range w.model.X.View(w.silentFor) {
		var silent []int
		for i, iterations := range t.Data {
			if iterations >= max(recentShare*float64(w.iterations), 1) && w.resting >= often {
				silent = append(silent, i)
			}
		}
		if len(silent) > 0 {
			add(finding.HeldByConstraint, "%d of the %d elements of x %q, such as %v, have no gradient in any context, where y rests on a limit in %.0f%% of them: "+
				"F may be lower elsewhere, so start x from a simpler fit, or give g more curvature", len(silent), len(t.Data), t.Name, silent[:min(len(silent), 5)], 100*w.resting)
		}
	}
	return found
}

func (w *exactWatch) persist(s *checkpoint.State) {
	s.Number("exact/stalled", &w.stalled)
	s.Flag("exact/products", &w.exact)
	s.Number("exact/flat", &w.flat)
	s.Number("exact/resting", &w.resting)
	s.Array("exact/degenerate", []int{len(w.degenerate)}, w.degenerate)
	checkpoint.Count(s, "exact/watched", &w.iterations)
	s.LikeX("exact/silent_for", w.silentFor)
}
