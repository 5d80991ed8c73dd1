package contexts

import (
	"cmp"

	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/parallel"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/batch"
	"github.com/csbo/csbo/solvers/internal/lower"
)

// Batch is the contexts of one evaluation, and how to solve them.
type Batch struct {
	// Listed names the contexts, which then count by their weights. If it is nil, they are drawn from the
	// stream of that purpose and iteration, and count equally.
	Listed    []int
	Count     int
	Stream    draw.Purpose
	Iteration int
	// Fixed draws the same contexts in every iteration.
	Fixed bool
	// Rows limits those of a table's context, unless it is 0. Samples stand for any other.
	Rows, Samples int

	Goal         lower.Goal
	SkipGradient bool
	// From holds an equal record for each context to start from, and To receives those that they leave. Both may be nil.
	From, To []float64
	// Weigh, if set, is told a context's levels of the requirements. It sets their weights in the hypergradient, and returns their penalty.
	// It is called from several goroutines.
	Weigh func(index int, levels, weights []float64) float64
	// Visit, if set, is called for each context, from several goroutines. A context with no solution is then an error.
	Visit func(Solved) error
}

// Sum evaluates F and ∇F at a setup's x, on its workers and ranks.
type Sum struct {
	setup *batch.Setup
	data  *Data
	terms
	// sparse says that a context's term is summed only where it is not zero.
	sparse bool

	batch       Batch
	totalWeight float64
	team        *batch.Team
	workers     []*worker
	term        parallel.Term
	sparseTerm  parallel.SparseTerm
	done        func() program.Work
}

// NewSum compiles nothing yet.
func NewSum(setup *batch.Setup, data *Data, extras Extras) *Sum {
	s := &Sum{setup: setup, data: data, terms: newTerms(data.sample, extras)}
	s.term, s.sparseTerm, s.done = s.termOf, s.sparseTermOf, s.work
	return s
}

// Prepare compiles for a batch's first context, and shares the batch among the workers and ranks.
// All ranks must call it, or [Sum.Evaluate], at the same points of a run.
func (s *Sum) Prepare(b Batch) error {
	s.regroup(b)
	w := s.workers[0]
	if err := w.find(0, 0); err != nil {
		return err
	}
	p, err := s.data.problem(w.places[0].shape)
	s.sparse = err == nil && p.Sparse()
	return err
}

func (s *Sum) regroup(b Batch) {
	if s.team == nil || b.Count != s.batch.Count {
		s.team = s.setup.NewTeam(b.Count, s.size)
	}
	for len(s.workers) < s.team.Workers {
		s.workers = append(s.workers, newWorker(s))
	}
	s.batch, s.totalWeight = b, 0
	for _, id := range b.Listed {
		s.totalWeight += s.data.Weights[id]
	}
}

// Evaluate solves a batch, and adds its work to the counts. The result lasts until the next call.
func (s *Sum) Evaluate(b Batch, counts *program.Work) (_ Evaluation, err error) {
	s.regroup(b)
	for _, w := range s.workers {
		w.begin()
	}
	var sum []float64
	if s.sparse {
		sum, err = s.team.SumSparse(b.Iteration, s.sparseTerm, s.done, counts)
	} else {
		sum, err = s.team.Sum(b.Iteration, s.term, s.done, counts)
	}
	if err != nil {
		return Evaluation{}, err
	}
	e := s.read(sum, b.Count)
	if e.Failed+e.Infeasible > 0 {
		for _, w := range s.workers {
			e.Trouble = cmp.Or(e.Trouble, w.trouble)
		}
		e.Trouble = s.setup.Ranks.FirstError(e.Trouble)
	}
	if b.To != nil {
		err = s.team.Gather(b.To)
	}
	return e, err
}

// Gather gives every rank the whole of a vector that the last batch's Weigh wrote, with an equal part for each context.
func (s *Sum) Gather(vector []float64) error { return s.team.Gather(vector) }

func (s *Sum) weight(index int) float64 {
	if s.batch.Listed == nil {
		return 1 / float64(s.batch.Count)
	}
	return s.data.Weights[s.batch.Listed[index]] / s.totalWeight
}

func (s *Sum) termOf(worker, index, end int) ([]float64, error) {
	w := s.workers[worker]
	if index >= w.end {
		if err := w.run(index, end); err != nil {
			s.team.Fail(err)
			return nil, err
		}
	}
	return w.places[index-w.first].term.Dense, nil
}

func (s *Sum) sparseTermOf(worker, index, end int, term *parallel.Sparse) error {
	_, err := s.termOf(worker, index, end)
	if w := s.workers[worker]; err == nil {
		w.places[index-w.first].term.CopyTo(term)
	}
	return err
}

func (s *Sum) work() (all program.Work) {
	for _, w := range s.workers {
		all.Add(w.work)
		w.close()
	}
	return all
}
