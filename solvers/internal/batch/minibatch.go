package batch

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/parallel"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// InnerLoop is a method that solves each context afresh.
type InnerLoop interface {
	// Plan decides what all contexts of iteration k share.
	Plan(k int, rng *rand.Rand) Plan
	// Trial is a plan long enough to show whether the inner step is stable.
	Trial() Plan
	// Run works on contexts that have been drawn.
	Run(c *Contexts, p Plan) error
	// Result is a lane's vector, once Run has returned. It must have the capacity for one more number, as
	// a [program.Program.Result] has. It is not asked for if the program is [program.Program.Sparse].
	Result(c *Contexts, lane int) []float64
	// Objective is a lane's estimate of F, once Run has returned.
	Objective(c *Contexts, lane int) float64
}

// SparseLoop is an [InnerLoop] whose vector is not its program's result itself.
type SparseLoop interface {
	// SparseResult stands for Result if the program is sparse.
	SparseResult(c *Contexts, lane int, term *parallel.Sparse)
}

// Plan is what the contexts of one iteration share.
type Plan struct {
	Iteration, Level int
	// Damping multiplies the outer step.
	Damping float64
}

// TrialLevel gives a trial 2⁶ inner steps.
const TrialLevel = 6

// Minibatch is the [outer.Estimator] that averages an inner loop's results over fresh contexts.
type Minibatch struct {
	Workers []*Contexts

	setup *Setup
	loop  InnerLoop
	team  *Team
	term  parallel.Term
	// sparseTerm is nil unless the program's result is sparse.
	sparseTerm parallel.SparseTerm
	done       func() program.Work
	levels     draw.Stream
	current    Plan
	// size is that of a context's vector, which its objective follows in the sum.
	size int
}

// NewMinibatch takes a compiled program, its usual step, and the size of a context's result.
func (s *Setup) NewMinibatch(loop InnerLoop, p *program.Program, step *program.Rule, size int) (_ *Minibatch, err error) {
	b := &Minibatch{setup: s, loop: loop, team: s.divide(s.Contexts), size: size}
	b.term, b.done = b.estimateOne, b.work
	if p.Sparse() {
		b.sparseTerm = b.estimateSparse
	}
	w := s.Worker(b.team.Lanes(step.Lanes()))
	sums := float64(size) * float64(parallel.Vectors(ceilDiv(b.team.End-b.team.First, b.team.Workers)))
	if err := p.Check(b.team.Workers, w.Lanes, sums); err != nil {
		return nil, err
	}
	// Each half of a step has memory of its own.
	if p.Check(3*b.team.Workers, w.Lanes, sums) == nil {
		w.SpareCores = b.team.SpareCores()
	}
	b.team.allocate(s.Contexts, size+1)
	for i := range b.team.Workers {
		c := &Contexts{Worker: i, InnerStep: StepTable{Schedule: s.InnerStep}, lowerHasDomain: s.Model.LowerHasDomain()}
		if c.Lanes, err = p.NewLanes(w); err != nil {
			return nil, err
		}
		b.Workers = append(b.Workers, c)
	}
	return b, nil
}

func (b *Minibatch) plan(k int) Plan {
	b.levels.Seek(b.setup.Seed, draw.ForLevel, k, 0)
	return b.loop.Plan(k, b.levels.Rand)
}

// Estimate implements [outer.Estimator].
func (b *Minibatch) Estimate(k int, counts *program.Work) (outer.Estimate, error) {
	b.current = b.plan(k)
	for _, c := range b.Workers {
		c.XChanged()
		c.end, c.Work = 0, program.Work{}
	}
	sum, err := b.sum(k, counts)
	if err != nil {
		return outer.Estimate{}, err
	}
	if b.setup.Contexts > 1 {
		floats.Scale(1/float64(b.setup.Contexts), sum)
	}
	return outer.Estimate{Gradient: sum[:b.size], Objective: sum[b.size], Level: b.current.Level, Damping: b.current.Damping}, nil
}

func (b *Minibatch) sum(k int, counts *program.Work) ([]float64, error) {
	if b.sparseTerm != nil {
		return b.team.SumSparse(k, b.sparseTerm, b.done, counts)
	}
	return b.team.Sum(k, b.term, b.done, counts)
}

func (b *Minibatch) work() (all program.Work) {
	for _, c := range b.Workers {
		all.Add(c.Work)
	}
	return all
}

func (b *Minibatch) estimateOne(worker, index, end int) ([]float64, error) {
	c := b.Workers[worker]
	if err := b.reach(c, index, end); err != nil {
		return nil, err
	}
	return append(b.loop.Result(c, index-c.first), b.loop.Objective(c, index-c.first)), nil
}

func (b *Minibatch) estimateSparse(worker, index, end int, term *parallel.Sparse) error {
	c := b.Workers[worker]
	if err := b.reach(c, index, end); err != nil {
		return err
	}
	lane := index - c.first
	if loop, is := b.loop.(SparseLoop); is {
		loop.SparseResult(c, lane, term)
	} else if err := c.SparseResult(lane, term); err != nil {
		return err
	}
	term.Add(b.size, []float64{b.loop.Objective(c, lane)})
	return nil
}

// reach runs a context together with those that follow it, unless it has run already.
func (b *Minibatch) reach(c *Contexts, index, end int) error {
	if index < c.end {
		return nil
	}
	err := b.runOn(c, b.current, index, min(end-index, len(c.Drawers)))
	if err != nil {
		b.team.Fail(err)
	}
	return err
}

func (b *Minibatch) runOn(c *Contexts, p Plan, first, size int) error {
	if err := c.draw(b.setup.Seed, p.Iteration, first, size); err != nil {
		return err
	}
	return b.loop.Run(c, p)
}

// Persist keeps nothing, since nothing is carried from one context to the next.
func (b *Minibatch) Persist(*checkpoint.State) {}
