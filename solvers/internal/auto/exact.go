package auto

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/internal/parallel"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/batch"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/lower"
	"github.com/csbo/csbo/solvers/internal/outer"
)

const (
	// mostSummed is the most contexts that are summed at each step. Beyond it, a random few serve as well.
	mostSummed = 4096
	// mostRecords bounds the numbers kept for contexts between iterations, in each of two copies: 32 MB.
	mostRecords = 1 << 22
	// mostSimulated is the largest y for which a simulator's context is drawn once and solved exactly.
	// Beyond it, that takes more rows than a chain of steps does.
	mostSimulated = 128
	// iterationCycles is the work that one iteration may stand for, about 10 ms.
	iterationCycles = 1 << 24
	mostLowerSteps  = 2000

	// coldReduction is the share of the way to y* that a solve from y's start may leave.
	coldReduction = 1e-3
)

// exact estimates ∇F by solving each context's lower level, and the linear system for z.
type exact struct {
	setup  *batch.Setup
	reader *reader
	// summed says that every iteration takes the same contexts, which are the first count of order.
	// Otherwise it draws count fresh ones.
	summed      bool
	order       []int
	count       int
	totalWeight float64
	// mostRows limits the rows of a summed context, and samples is the number drawn of a simulated one.
	mostRows, samples int
	jackknife         bool
	// limited says that y has bounds or constraints.
	limited bool
	// sparse says that a context's term is summed only where it is not zero.
	sparse bool

	// records has one for each context, as the last accepted iteration left it.
	records, next []float64
	recordSize    int
	goal          lower.Goal
	// owed is the number of iterations that the last evaluation has yet to stand for.
	owed int

	iteration, tallyAt, termSize int
	team                         *batch.Team
	workers                      []*worker
	term                         parallel.Term
	sparseTerm                   parallel.SparseTerm
	done                         func() program.Work
	watch                        exactWatch
}

// startExact returns the method, or else what stands in its way.
func startExact(s *batch.Setup, o Options, needed, outerSet bool) (_ outer.Method, obstacle string, err error) {
	m := s.Model
	e := &exact{setup: s, samples: 1, mostRows: math.MaxInt, limited: m.SetY().Binds() || len(m.Constraints) > 0 || slices.Contains(m.Kinks().AtZero, true),
		goal: lower.Goal{Reduction: coldReduction, MaxSteps: mostLowerSteps, Confirm: true}}
	if e.reader, err = newReader(s); err != nil {
		return outer.Method{}, "", err
	}
	if e.reader.access == manySamples {
		if e.samples, e.jackknife = firstSamples(m), e.reader.byG[0]; !needed && (m.Y.Size > mostSimulated || e.samples*m.Eta.Size > mostResident) {
			return outer.Method{}, "the source has only samples, and y or a sample is large", nil
		}
	}
	if e.tallyAt = len(s.X); e.jackknife {
		e.tallyAt *= 2
	}
	e.termSize = e.tallyAt + tallies + len(m.Constraints) + 1
	if e.limited {
		e.termSize += len(s.X)
	}
	if !e.limited && !e.jackknife { // Both make passes of their own over ∇F.
		e.reader.purpose = lower.TrainingSparsely
	}
	e.watch, e.term, e.sparseTerm, e.done = newExactWatch(s), e.termOf, e.sparseTermOf, e.work

	if err := memory.Check(2*memory.Number*float64(s.Contexts)*float64(lower.RecordSize(m, false)), func() (string, string) {
		return fmt.Sprintf("the solutions of %d Contexts", s.Contexts), "set fewer Contexts"
	}); err != nil {
		return outer.Method{}, "", err
	}
	contexts := len(e.reader.listing.Weights)
	e.summed = contexts > 0 && contexts <= mostSummed && !outerSet && contexts*lower.RecordSize(m, false) <= max(mostRecords, lower.RecordSize(m, false))
	if !e.summed && !m.HasY() {
		return outer.Method{}, "there is no y", nil
	}
	var method outer.Method
	if e.summed {
		method = e.startSummed(o)
	} else {
		method = e.startDrawn(o)
	}
	if s.Halt.Flag.Load() {
		return outer.Method{}, "", program.ErrHalted
	}
	if obstacle, err = e.tryFirstContext(needed); obstacle != "" || err != nil {
		return outer.Method{}, obstacle, err
	}
	e.regroup()
	return method, "", nil
}

func (e *exact) keepRecords(contexts int) {
	m := e.setup.Model
	e.recordSize = lower.RecordSize(m, contexts*lower.RecordSize(m, true) <= mostRecords)
	e.records, e.next = make([]float64, contexts*e.recordSize), make([]float64, contexts*e.recordSize)
}

// tryFirstContext solves one context, unless the graph proves that g is strongly convex. Where it is not,
// y* depends on how it is sought, and a chain of steps from y's start is what the paper defines.
func (e *exact) tryFirstContext(needed bool) (obstacle string, err error) {
	w := newWorker(e)
	w.find(&w.contexts[0], 0)
	p, err := e.reader.problem(w.contexts[0].shape)
	switch e.sparse = p != nil && p.Sparse(); {
	case err != nil:
		return "", err
	case p == nil:
		return "f or g has an op that cannot take many samples at once", nil
	case needed || e.setup.Model.StronglyConvex():
		return "", nil
	}
	if err := w.run(0, 1); err != nil {
		return "", err
	}
	if tally := w.terms[0].Dense[e.tallyAt:]; tally[stalledAt]+tally[flatAt]+tally[failedAt] > 0 {
		return "g does not seem strongly convex in y", nil
	}
	return "", nil
}

// regroup shares the present count of contexts among workers and ranks.
func (e *exact) regroup() {
	e.team, e.workers = e.setup.NewTeam(e.count, e.termSize), nil
	for range e.team.Workers {
		e.workers = append(e.workers, newWorker(e))
	}
	if e.totalWeight = 0; e.summed {
		for _, id := range e.order[:e.count] {
			e.totalWeight += e.reader.listing.Weights[id]
		}
	}
}

func (e *exact) termOf(worker, index, end int) ([]float64, error) {
	w := e.workers[worker]
	if index >= w.end {
		if err := w.run(index, end); err != nil {
			e.team.Fail(err)
			return nil, err
		}
	}
	return w.terms[index-w.first].Dense, nil
}

func (e *exact) sparseTermOf(worker, index, end int, term *parallel.Sparse) error {
	_, err := e.termOf(worker, index, end)
	if w := e.workers[worker]; err == nil {
		w.terms[index-w.first].CopyTo(term)
	}
	return err
}

func (e *exact) sum(k int, counts *program.Work) ([]float64, error) {
	if e.sparse {
		return e.team.SumSparse(k, e.sparseTerm, e.done, counts)
	}
	return e.team.Sum(k, e.term, e.done, counts)
}

func (e *exact) work() (all program.Work) {
	for _, w := range e.workers {
		all.Add(w.work)
		w.close()
	}
	return all
}

// evaluation is the sum of an iteration's terms.
type evaluation struct {
	gradient, correction, tally []float64
	// trouble is why some context had no solution, or nil.
	trouble error
}

func (found evaluation) count(at int) float64 {
	if found.tally == nil {
		return 0
	}
	return found.tally[at]
}

// evaluate leaves the contexts' new records in next.
func (e *exact) evaluate(k int, counts *program.Work) (evaluation, error) {
	e.iteration = k
	for _, w := range e.workers {
		w.begin()
	}
	sum, err := e.sum(k, counts)
	if err != nil {
		return evaluation{}, err
	}
	found := evaluation{gradient: sum[:len(e.setup.X)], correction: sum[len(e.setup.X):e.tallyAt], tally: sum[e.tallyAt:]}
	if found.tally[failedAt]+found.tally[infeasibleAt] > 0 {
		for _, w := range e.workers {
			found.trouble = cmp.Or(found.trouble, w.trouble)
		}
		found.trouble = e.setup.Ranks.FirstError(found.trouble)
	}
	return found, e.team.Gather(e.next[:e.count*e.recordSize])
}

// owe has a costly evaluation stand for several iterations, so that a budget of them stays a budget of work.
func (e *exact) owe(found evaluation) { e.owed = int(found.tally[cyclesAt] / iterationCycles) }

// idle is an iteration that an earlier evaluation stands for.
func (e *exact) idle() outer.Estimate { return outer.Estimate{Idle: true, Accept: func() { e.owed-- }} }

func (e *exact) keep() { copy(e.records, e.next[:e.count*e.recordSize]) }

// CheckInnerStep has nothing to check, since line searches choose the inner steps.
func (e *exact) CheckInnerStep(int) error { return nil }

func (e *exact) persist(s *checkpoint.State) {
	s.Array("exact/records", []int{len(e.records)}, e.records)
	checkpoint.Count(s, "exact/owed", &e.owed)
	e.watch.persist(s)
}
