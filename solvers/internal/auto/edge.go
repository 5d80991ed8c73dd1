package auto

import (
	"errors"
	"slices"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/contexts"
	"github.com/csbo/csbo/solvers/internal/step"
)

// edge keeps x where the lower level is feasible. Each x that proves not to be gives a cut.
type edge struct {
	*step.Edge
	// flat says that no cut can leave out a feasible x.
	flat bool
	// cuts counts those since the last step.
	cuts int

	// The present iteration found this cut at outside, unless that is nil, and these stale ones.
	cut     step.Cut
	outside []float64
	stale   []int
}

const (
	// leastMargin is ten times the tolerance of a lower solve, which then still tells which constraints hold y.
	leastMargin = 1e-7
	// After so many cuts with no step between them, the step is shortened too.
	mostCutsInARow = 30
)

// newEdge returns nil if x has no say in whether y is feasible.
func newEdge(m *program.Model, set *step.Region) *edge {
	if !m.HasEdge() {
		return nil
	}
	return &edge{Edge: step.NewEdge(set, leastMargin), flat: m.FlatEdge()}
}

func (e *edge) forgetNotes() {
	if e != nil {
		e.outside, e.stale = nil, nil
	}
}

// note keeps the cut that an evaluation at x gives, and reports whether there is one.
func (e *edge) note(x []float64, found contexts.Evaluation) bool {
	if e == nil || found.Infeasible == 0 {
		return false
	}
	cut, ok := step.NewCut(x, found.Normal, found.Excess)
	if ok {
		e.cut, e.outside = cut, slices.Clone(x)
	}
	return ok
}

// verify follows a check with a verdict. One that was stuck may have met a part of the edge that has no cut yet, and a cut may hold x needlessly.
func (e *edge) verify(x []float64, verdict step.Verdict, f step.Objective) (err error) {
	if e == nil {
		return nil
	}
	cut, outside := e.cut, e.outside
	if verdict != step.Stuck || e.cuts >= mostCutsInARow {
		outside = nil
	}
	if !e.flat && e.cuts < mostCutsInARow {
		e.stale, err = e.Stale(x, f)
	}
	e.cut, e.outside = cut, outside
	return err
}

func (e *edge) changes() bool { return e != nil && (e.outside != nil || e.stale != nil) }

// reviseEdge acts on what a check has noted.
func (s *summed) reviseEdge() {
	e := s.edge
	e.Drop(e.stale)
	if e.outside != nil {
		e.Add(e.cut, e.outside, s.rule.X)
	}
	e.cuts += mostCutsInARow / 3
	s.rule.SetRegion(e.Region())
}

// meetEdge enters the cut of a trial point, and reports whether that has settled the trial.
func (s *summed) meetEdge() (settled bool, err error) {
	e, q := s.edge, s.rule
	if !e.changes() {
		return false, nil
	}
	if !q.Based() {
		e.cuts++
		return true, s.enterEdge()
	}
	if !e.Add(e.cut, e.outside, q.X) {
		return false, nil
	}
	e.cuts++
	q.SetRegion(e.Region())
	if e.cuts > mostCutsInARow {
		return false, q.Reface(false)
	}
	return true, q.Reface(true)
}

// enterEdge brings an x that is itself outside to the nearest point within the cuts. Where that leaves no room, it gives up the margin.
func (s *summed) enterEdge() error {
	e, q := s.edge, s.rule
	e.Add(e.cut, e.outside, nil)
	q.SetRegion(e.Region())
	x := slices.Clone(q.X)
	err := e.Project(x)
	for errors.Is(err, step.ErrNoRoom) && e.Margin > 0 {
		if e.Margin /= 10; e.Margin < leastMargin {
			e.Margin = 0
		}
		copy(x, q.X)
		err = e.Project(x)
	}
	if errors.Is(err, step.ErrNoRoom) || err == nil && slices.Equal(x, q.X) {
		return s.found.Trouble
	} else if err != nil {
		return err
	}
	s.growth.trying = false
	if s.accepted > 0 {
		q.Jump(x)
		return nil
	}
	q.StartAt(x)
	copy(s.answer.X, x)
	return nil
}
