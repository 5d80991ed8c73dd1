package step

import (
	"fmt"
	"slices"

	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/finding"
)

// GradientWatch notes which variables of x have ever had a gradient.
type GradientWatch struct {
	layout layout.Layout
	// nonzero is 1 for each tensor that has had one.
	nonzero []float64
	count   int
}

// NewGradientWatch has seen no gradient yet.
func NewGradientWatch(x layout.Layout) GradientWatch {
	return GradientWatch{layout: x, nonzero: make([]float64, len(x.Fields))}
}

// Observe takes note of a gradient.
func (w *GradientWatch) Observe(gradient []float64) {
	w.count++
	for t, nonzero := range w.nonzero {
		if nonzero == 0 && slices.ContainsFunc(gradient[w.layout.Offset(t):][:w.layout.Shape(t).Size()], func(g float64) bool { return g != 0 }) {
			w.nonzero[t] = 1
		}
	}
}

// Findings has nothing to add where y rests on its limits, which is then the likelier cause.
func (w *GradientWatch) Findings(resting bool) (found []finding.Finding) {
	for t, nonzero := range w.nonzero {
		if nonzero == 0 && w.count > 0 && !resting {
			found = append(found, finding.Finding{Kind: finding.NoEffect, Message: fmt.Sprintf("x %q never had a gradient: unless it began at its best, "+
				"start it elsewhere, or have it enter f, or move g's minimiser while f depends on y; no gradient flows through y's start", w.layout.Fields[t].Name)})
		}
	}
	return found
}

// Persist saves or restores the watch.
func (w *GradientWatch) Persist(s *checkpoint.State) {
	s.Array("watch/nonzero", []int{len(w.nonzero)}, w.nonzero)
	checkpoint.Count(s, "watch/gradients", &w.count)
}
