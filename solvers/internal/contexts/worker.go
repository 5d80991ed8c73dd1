package contexts

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/parallel"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/batch"
	"github.com/csbo/csbo/solvers/internal/lower"
)

// worker solves its share of a batch.
type worker struct {
	*Sum
	lanes   map[shape]*lanes
	elastic *lower.Lanes
	drawer  *drawer
	stream  draw.Stream

	// Contexts first to end − 1 of the batch have been solved, in the present lanes.
	first, end int
	present    *lanes
	places     [program.MostLanes]place
	records    [program.MostLanes]lower.Record
	job        func(*lower.Solver) error
	work       program.Work
	// trouble is why the context of the lowest index had no solution, if any had none.
	trouble error
}

// place is what a worker keeps for one lane.
type place struct {
	*view
	term *parallel.Tracked
	err  error
	// steps counts the gradients of g in y, and the products with its Hessian.
	steps int64
	// record is the one in use. spare serves a batch that keeps none, and halves the jackknife.
	record, spare lower.Record
	halves        [2]lower.Record
}

// lanes also know the listed context that their first one holds, and how many of its rows.
type lanes struct {
	*lower.Lanes
	team                    *batch.Team
	spareCores, holds, rows int
}

func newWorker(s *Sum) *worker {
	w := &worker{Sum: s, lanes: map[shape]*lanes{}}
	w.job = w.solveOne
	return w
}

func (w *worker) begin() {
	w.end, w.work, w.trouble = 0, program.Work{}, nil
	for _, l := range w.lanes {
		l.XChanged()
	}
}

func (w *worker) close() {
	for _, l := range w.lanes {
		l.Close()
	}
}

// find looks up or draws the context at an index of the batch.
func (w *worker) find(lane, index int) error {
	p, b, iteration := &w.places[lane], &w.batch, w.batch.Iteration
	if b.Fixed {
		iteration = 0
	}
	if p.view == nil {
		p.view, p.term = w.data.newView(), parallel.NewTracked(kernel.Alloc(w.size))
	}
	switch {
	case w.data.list == nil:
		if w.drawer == nil {
			w.drawer = newDrawer(w.data, w.setup.Halt)
		}
		w.drawer.Seek(w.setup.Seed, b.Stream, iteration, index)
		return w.drawer.draw(p.view, index, b.Samples, b.Visit != nil)
	case b.Listed != nil:
		return w.data.lookUp(p.view, b.Listed[index], b.Rows, &w.setup.Halt.Flag)
	}
	w.stream.Seek(w.setup.Seed, b.Stream, iteration, index)
	return w.data.lookUp(p.view, w.data.pick(w.stream.Float64()), b.Rows, &w.setup.Halt.Flag)
}

// run solves the context at first, together with those after it that have the same shape.
func (w *worker) run(first, end int) error {
	if err := w.find(0, first); err != nil {
		return w.blame(first, err)
	}
	of := w.places[0].shape
	l, err := w.lanesFor(of, 1)
	if err != nil {
		return err
	}
	count := 1
	for ; count < min(len(l.Solvers), end-first); count++ {
		if err := w.find(count, first+count); err != nil {
			return w.blame(first+count, err)
		}
		if w.places[count].shape != of {
			break
		}
	}
	w.first, w.end, w.present = first, first+count, l
	for lane := range count {
		if c := w.places[lane].view; lane > 0 || w.data.list == nil || l.holds != c.id || l.rows != w.batch.Rows {
			w.data.load(l.Solvers[lane], c)
		}
	}
	l.holds, l.rows = w.places[0].id, w.batch.Rows
	return w.solve(count)
}

// blame names the context of an error, where the caller looks at each.
func (w *worker) blame(index int, err error) error {
	if w.batch.Visit == nil || errors.Is(err, program.ErrHalted) {
		return err
	}
	if w.batch.Listed != nil {
		index = w.batch.Listed[index]
	}
	return fmt.Errorf("context %d: %w", index, err)
}

// lanesFor keeps the lanes of each shape while they suit the team. There are at least so many.
func (w *worker) lanesFor(of shape, least int) (*lanes, error) {
	l := w.lanes[of]
	if of.storage == lower.Held && l != nil && l.rows != w.batch.Rows {
		l = nil
	}
	if l != nil && l.team == w.team && len(l.Solvers) >= least {
		return l, nil
	}
	p, err := w.data.problem(of)
	if err != nil {
		return nil, err
	}
	worker := w.setup.Worker(1)
	if worker.SpareCores = w.team.SpareCores(); of.blocks == 1 {
		worker.Lanes = max(w.team.Lanes(p.Width()), least)
	}
	if l == nil || len(l.Solvers) < worker.Lanes || l.spareCores != worker.SpareCores {
		l = &lanes{holds: -1, spareCores: worker.SpareCores}
		if of.storage == lower.Held {
			l.Lanes, err = p.NewBlockLanes(worker, w.data.hold(w.places[0].view))
		} else {
			l.Lanes, err = p.NewLanes(worker)
		}
		if err != nil {
			return nil, err
		}
		l.Blocks = of.blocks
		l.Load = func(eta model.Values, block int, forF, forG bool) {
			w.data.loadBlock(eta, w.places[0].view, block, forF, forG)
		}
	}
	l.team, w.lanes[of] = w.team, l
	return l, nil
}

// solve fills the terms of the loaded contexts.
func (w *worker) solve(count int) error {
	for lane := range count {
		p := &w.places[lane]
		if p.term.Clear(); !w.sparse {
			clear(p.term.Dense)
		}
		p.term.Touch(w.tallyAt, w.movedAt)
		w.takeRecord(lane)
		w.present.Solvers[lane].Work, p.err, p.steps, w.records[lane] = program.Work{}, nil, 0, p.record
	}
	if err := w.present.SolveEach(w.records[:count], w.batch.Goal, !w.batch.SkipGradient, w.job); err != nil {
		return err
	}
	if w.Jackknife {
		if err := w.correct(count); err != nil {
			return err
		}
	}
	for lane := range count {
		if err := w.finish(lane); err != nil {
			return w.blame(w.first+lane, err)
		}
	}
	return nil
}

// takeRecord copies the record that a context is to start from into the memory of the one that it leaves.
func (w *worker) takeRecord(lane int) {
	p, b := &w.places[lane], &w.batch
	if b.To == nil {
		p.spare = append(p.spare[:0], make(lower.Record, lower.RecordSize(w.data.sample, true))...)
		p.record = p.spare
		return
	}
	size := len(b.To) / b.Count
	p.record = b.To[(w.first+lane)*size:][:size]
	p.record.Set(b.From[(w.first+lane)*size:], w.present.Solvers[lane].Y.Size)
}

// solveOne keeps the lane's own error, so that the others go on.
func (w *worker) solveOne(s *lower.Solver) error {
	p, weight := &w.places[s.Index], w.weight(w.first+s.Index)
	var h lower.Hypergradient
	var levels []float64
	if _, p.err = s.Solve(p.record, w.batch.Goal); p.err == nil && len(s.Requirements) > 0 {
		levels, p.err = w.weighRequirements(s, weight)
	}
	if p.err == nil && w.batch.SkipGradient {
		h.F, p.err = s.Upper()
	} else if p.err == nil {
		h, p.err = s.Hypergradient()
	}
	if p.err != nil {
		return nil
	}
	if h.Rows != nil {
		p.term.AddScaled(0, weight, h.Rows)
	} else if floats.ScaleTo(p.term.Dense[:len(h.Gradient)], weight, h.Gradient); w.sparse {
		p.term.Touch(0, len(h.Gradient))
	}
	w.note(p.term.Dense, weight, s.Outcome(), h)
	if w.batch.Visit != nil {
		p.err = w.batch.Visit(Solved{Index: w.first + s.Index, F: h.F, Levels: levels, Solver: s, view: p.view, data: w.data})
	}
	return nil
}

// weighRequirements enters their part of a solved lane's term.
func (w *worker) weighRequirements(s *lower.Solver, weight float64) ([]float64, error) {
	levels, terms, weights, err := s.Levels()
	if err != nil {
		return nil, err
	}
	term := w.places[s.Index].term.Dense
	meanLevels, meanTerms, meanWeights := w.requirements(term)
	size := len(meanLevels)
	if w.batch.Weigh != nil {
		term[w.tallyAt+penaltyAt] = weight * w.batch.Weigh(w.first+s.Index, levels[:size], weights[:size])
	} else {
		clear(weights)
	}
	floats.ScaleTo(meanLevels, weight, levels[:size])
	floats.ScaleTo(meanTerms, weight, terms[:size])
	floats.ScaleTo(meanWeights, weight, weights[:size])
	return levels, nil
}

// finish counts a context that has no solution in its term, and returns any other error.
func (w *worker) finish(lane int) error {
	p := &w.places[lane]
	at := failedAt
	if infeasible, ok := errors.AsType[*lower.Infeasible](p.err); ok {
		infeasible.Context = p.id
	}
	switch err := p.err; {
	case err == nil:
		w.count(lane)
		return nil
	case w.batch.Visit != nil:
		return err
	case errors.As(err, new(*lower.Infeasible)):
		at = infeasibleAt
	case !errors.Is(err, lower.ErrNotFinite) && !errors.Is(err, lower.ErrUnbounded) && !errors.Is(err, lower.ErrUpperNotFinite):
		return err
	}
	clear(p.term.Dense)
	p.term.Dense[w.tallyAt+at] = 1
	w.count(lane)
	if w.takeRecord(lane); w.trouble == nil {
		w.trouble = fmt.Errorf("%s: %w", w.describe(lane), p.err)
	}
	if at == infeasibleAt && w.Normal {
		return w.measureEdge(lane)
	}
	return nil
}

func (w *worker) describe(lane int) string {
	const shown = 8
	if w.data.list != nil {
		return fmt.Sprint("context ", w.places[lane].id)
	}
	text := fmt.Sprintf("context %d of the minibatch", w.first+lane)
	for _, t := range w.present.Solvers[lane].Xi {
		if len(t.Data) <= shown {
			text += fmt.Sprintf(", with %s = %.6g", t.Name, t.Data)
		}
	}
	return text
}

// count adds a lane's context to the work, with its samples and its solve.
func (w *worker) count(lane int) {
	p := &w.places[lane]
	w.charge(lane, w.present.Solvers[lane])
	ofF, ofG := w.data.samples(p.view)
	w.work.Add(program.Work{Contexts: 1, Samples: max(ofF, ofG), InnerSteps: max(ofG, p.steps)})
}

// charge adds a solver's derivatives to the work.
func (w *worker) charge(lane int, s *lower.Solver) {
	p, done := &w.places[lane], &s.Work
	ofF, ofG := w.data.samples(p.view)
	w.work.Add(program.Work{GradXF: ofF * done.GradXF, GradYF: ofF * done.GradYF, GradXG: ofG * done.GradXG, GradYG: ofG * done.GradYG,
		HessYY: ofG * done.HessYY, HessXY: ofG * done.HessXY})
	p.steps += done.GradYG + done.HessYY
	derivatives := done.GradYG + done.GradYF + done.GradXG + done.GradXF + done.HessYY + done.HessXY
	p.term.Dense[w.tallyAt+cyclesAt] += float64(derivatives) * float64(s.Cycles*p.shape.blocks)
}

// samples counts a context's rows in use as the samples that they would fill, for f and for g.
func (d *Data) samples(c *view) (ofF, ofG int64) {
	ofF, ofG = 1, 1
	for i, p := range d.parts {
		samples := int64(c.used[p])
		if d.Access == AllRows {
			samples = int64(ceilDiv(c.used[p], d.batch(i)))
		}
		if d.byF[p] || d.Access == ManySamples {
			ofF = max(ofF, samples)
		}
		if d.byG[p] || d.Access == ManySamples {
			ofG = max(ofG, samples)
		}
	}
	return ofF, ofG
}
