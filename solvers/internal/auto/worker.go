package auto

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/parallel"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/lower"
)

// A context's term of the sum is its weighted ∇F, under the jackknife its correction d, and a tally. The tally is
// the weighted f and left-over bias, the work, and then 1 or 0 for each thing that befell the context. Where y has limits,
// there follow a 1 for the constraint that is degenerate, and for each element of x that has a gradient.
const (
	objectiveAt = iota
	leftOverAt
	withinAt
	squaresAt
	cyclesAt
	stalledAt
	flatAt
	failedAt
	infeasibleAt
	restingAt
	tallies
)

// worker solves its share of an iteration's contexts.
type worker struct {
	*exact
	solvers map[shape]*loaded
	// drawer has memory of its own, from which contexts that cannot be listed are copied.
	drawer *draw.Drawer
	sample model.Values
	stream draw.Stream

	// Contexts first to end − 1 have been solved, in the present solver's lanes.
	first, end int
	present    *loaded
	contexts   [program.MostLanes]context
	terms      [program.MostLanes]*parallel.Tracked
	rows       parallel.Sparse
	errs       [program.MostLanes]error
	halves     [program.MostLanes][2]lower.Record
	halfU      [program.MostLanes][]float64
	job        func(*lower.Lane) error
	work       program.Work
	// trouble is why the context of the lowest index had no solution, if any had none.
	trouble error
}

// loaded is a solver, and the listed context that its first lane holds.
type loaded struct {
	*lower.Solver
	holds, rows int
}

func newWorker(e *exact) *worker {
	m := e.setup.Model
	w := &worker{exact: e, solvers: map[shape]*loaded{}, sample: m.Eta.View(m.Eta.New())}
	w.drawer, w.job = draw.NewDrawer(e.setup.Source, m.Signature, m.Xi.View(m.Xi.New()), w.sample), w.solveOne
	return w
}

func (w *worker) begin() {
	w.end, w.work, w.trouble = 0, program.Work{}, nil
	for _, s := range w.solvers {
		s.XChanged()
	}
}

func (w *worker) close() {
	for _, s := range w.solvers {
		s.Close()
	}
}

// find looks up the context at an index of the iteration, unless it must be drawn.
func (w *worker) find(c *context, index int) {
	switch {
	case w.reader.listing.Context == nil:
		c.id, c.shape = index, shape{blocks: 1, rows: [mostParts]int{w.samples}}
	case w.summed:
		w.reader.lookUp(c, w.order[index], w.mostRows)
	default:
		w.stream.Seek(w.setup.Seed, draw.ForContext, w.iteration, index)
		w.reader.lookUp(c, w.reader.pick(w.stream.Float64()), math.MaxInt)
	}
}

// run solves the context at first, together with those after it that have the same shape.
func (w *worker) run(first, end int) error {
	w.find(&w.contexts[0], first)
	s, err := w.solver(w.contexts[0].shape)
	if err != nil {
		return err
	}
	count := 1
	for ; count < min(s.Width(), end-first); count++ {
		if w.find(&w.contexts[count], first+count); w.contexts[count].shape != w.contexts[0].shape {
			break
		}
	}
	w.first, w.end, w.present = first, first+count, s
	for lane := range count {
		switch c, l := &w.contexts[lane], s.Lane(lane); {
		case w.reader.listing.Context == nil:
			if err := w.draw(l, first+lane); err != nil {
				return err
			}
		case c.shape.blocks > 1:
			w.reader.load(l, c, 0, false, false)
		case lane > 0 || s.holds != c.id || s.rows != w.mostRows:
			w.reader.load(l, c, 0, true, true)
		}
	}
	s.holds, s.rows = w.contexts[0].id, w.mostRows
	return w.solve(count)
}

func (w *worker) solver(of shape) (*loaded, error) {
	if w.solvers[of] == nil {
		p, err := w.reader.problem(of)
		if err != nil {
			return nil, err
		}
		lanes := 1
		if of.blocks == 1 && w.team != nil {
			lanes = w.team.Lanes(p.Lanes())
		}
		s := &loaded{holds: -1}
		worker := w.setup.Worker(lanes)
		if w.team != nil {
			worker.SpareCores = w.team.SpareCores()
		}
		if s.Solver, err = p.NewSolver(worker); err != nil {
			return nil, err
		}
		s.Blocks, s.Load = of.blocks, func(block int, forF, forG bool) { w.reader.load(s.Lane(0), &w.contexts[0], block, forF, forG) }
		w.solvers[of] = s
	}
	return w.solvers[of], nil
}

// draw fills a lane with a fresh context and its samples.
func (w *worker) draw(l *lower.Lane, index int) error {
	w.drawer.Seek(w.setup.Seed, draw.ForContext, w.iteration, index)
	if err := w.drawer.DrawContext(); err != nil {
		return err
	}
	for i, t := range w.drawer.Xi() {
		copy(l.Xi[i].Data, t.Data)
	}
	for j := range w.samples {
		if w.setup.Halt.Flag.Load() {
			return program.ErrHalted
		}
		if err := w.drawer.DrawSample(); err != nil {
			return err
		}
		for i, t := range w.sample {
			copy(l.Eta[i].Data[j*len(t.Data):], t.Data)
		}
	}
	if w.reader.access == manySamples {
		weigh(l, 0, w.samples)
	}
	return nil
}

// solve fills the terms of the loaded contexts.
func (w *worker) solve(count int) error {
	for lane := range count {
		if w.terms[lane] == nil {
			w.terms[lane] = parallel.NewTracked(kernel.Alloc(w.termSize))
		}
		if w.terms[lane].Clear(); !w.sparse {
			clear(w.terms[lane].Dense)
		}
		w.terms[lane].Touch(w.tallyAt, w.tallyAt+tallies+len(w.setup.Model.Constraints)+1)
		copy(w.record(w.next, lane), w.record(w.records, lane))
		w.present.Lane(lane).Work, w.errs[lane] = program.Work{}, nil
	}
	if err := w.present.Each(count, w.job); err != nil {
		return err
	}
	if w.jackknife {
		if err := w.correct(count); err != nil {
			return err
		}
	}
	for lane := range count {
		if err := w.finish(w.present.Lane(lane)); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) record(all []float64, lane int) lower.Record {
	return all[(w.first+lane)*w.recordSize:][:w.recordSize]
}

// solveOne keeps the lane's own error, so that the others go on.
func (w *worker) solveOne(l *lower.Lane) error {
	weight, record, term := 1/float64(w.count), w.record(w.next, l.Index), w.terms[l.Index]
	if w.summed {
		weight = w.reader.listing.Weights[w.order[w.first+l.Index]] / w.totalWeight
	}
	f, gradient, found, err := hypergradient(l, record, w.goal)
	if err == nil {
		err = w.setGradient(term, weight, l, gradient)
	}
	if w.errs[l.Index] = err; err == nil {
		term.Dense[w.tallyAt+objectiveAt] = weight * f
		w.note(term.Dense[w.tallyAt:], l.Outcome(), found, gradient)
	}
	return nil
}

// setGradient allows for contexts of other shapes than the first, whose problems may differ from it in being sparse.
func (w *worker) setGradient(term *parallel.Tracked, weight float64, l *lower.Lane, dense []float64) error {
	if !l.Sparse() {
		if floats.ScaleTo(term.Dense[:len(dense)], weight, dense); w.sparse {
			term.Touch(0, len(dense))
		}
		return nil
	}
	w.rows.Clear()
	err := l.SparseGradient(&w.rows)
	if term.AddScaled(0, weight, &w.rows); err == nil && !w.rows.Finite() {
		return errUpperNotFinite
	}
	return err
}

// finish counts a context that has no solution in its term, and returns any other error.
func (w *worker) finish(l *lower.Lane) error {
	size, term, err := w.tallyAt, w.terms[l.Index].Dense, w.errs[l.Index]
	w.charge(l, term[size:])
	if err == nil {
		return nil
	}
	var infeasible *lower.Infeasible
	switch {
	case errors.As(err, &infeasible):
		clear(term)
		term[size+infeasibleAt] = 1
	case errors.Is(err, lower.ErrNotFinite), errors.Is(err, lower.ErrUnbounded), errors.Is(err, errUpperNotFinite), errors.Is(err, prim.ErrDomain):
		clear(term)
		term[size+failedAt] = 1
	default:
		return err
	}
	if copy(w.record(w.next, l.Index), w.record(w.records, l.Index)); w.trouble == nil {
		w.trouble = fmt.Errorf("%s: %w", w.describe(l), err)
	}
	return nil
}

var errUpperNotFinite = errors.New("f or its gradient is not finite at the solved y")

func (w *worker) describe(l *lower.Lane) string {
	const shown = 8
	if w.reader.listing.Context != nil {
		return fmt.Sprint("context ", w.contexts[l.Index].id)
	}
	text := fmt.Sprintf("context %d of the minibatch", w.first+l.Index)
	for _, t := range l.Xi {
		if len(t.Data) <= shown {
			text += fmt.Sprintf(", with %s = %.6g", t.Name, t.Data)
		}
	}
	return text
}

func hypergradient(l *lower.Lane, record lower.Record, goal lower.Goal) (f float64, gradient []float64, found bool, err error) {
	if _, err = l.Solve(record, goal); err == nil {
		f, gradient, found, err = l.Hypergradient()
	}
	if err == nil && (math.IsNaN(f) || !l.Sparse() && kernel.Best().FirstNonFinite(gradient) >= 0) {
		err = errUpperNotFinite
	}
	return f, gradient, found, err
}

// note enters what befell a context in its tally.
func (w *worker) note(tally []float64, outcome lower.Outcome, found bool, gradient []float64) {
	tally[stalledAt], tally[flatAt], tally[restingAt] = indicator(!found), indicator(outcome.Flat), indicator(outcome.Resting)
	if outcome.Degenerate > 0 {
		tally[tallies+outcome.Degenerate-1] = 1
	}
	if w.limited {
		// An element held by a constraint keeps a gradient of the size of rounding.
		noise := 1e-11 * floats.Norm(gradient, math.Inf(1))
		for i, g := range gradient {
			tally[len(tally)-len(gradient)+i] = indicator(math.Abs(g) > noise)
		}
	}
}

// charge counts a lane's work in samples: a gradient on all of a context's rows is as many as they would fill.
func (w *worker) charge(l *lower.Lane, tally []float64) {
	ofF, ofG := int64(w.samples), int64(w.samples)
	if c := &w.contexts[l.Index]; w.reader.access == allRows {
		for i, p := range w.reader.parts {
			samples := int64(ceilDiv(c.used[p], w.setup.Model.Eta.Fields[i].Shape[0]))
			if w.reader.byF[p] {
				ofF = max(ofF, samples)
			}
			if w.reader.byG[p] {
				ofG = max(ofG, samples)
			}
		}
	}
	done := l.Work
	w.work.Add(program.Work{Contexts: 1, Samples: max(ofF, ofG), InnerSteps: max(ofG, done.GradYG),
		GradXF: ofF * done.GradXF, GradYF: ofF * done.GradYF, GradXG: ofG * done.GradXG, GradYG: ofG * done.GradYG})
	tally[cyclesAt] = float64(done.GradYG+done.GradYF+done.GradXG+done.GradXF) * float64(l.Cycles*w.present.Blocks)
}

func indicator(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
