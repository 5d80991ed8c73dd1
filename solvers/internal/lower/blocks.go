package lower

import (
	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/parallel"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
)

// Storage says where a context's η is while it is solved.
type Storage int

// The kinds of storage. Under the last two, a rule's result is the mean over blocks of rows, and there is one lane.
const (
	// Whole has all of it in a lane.
	Whole Storage = iota
	// Held gives each block memory of its own.
	Held
	// Streamed loads one block after another.
	Streamed
)

// blocks shares the blocks among the spare cores, and sums them in a tree that does not depend on those.
type blocks struct {
	// runners has one for each held block, or else for each core. The first has the solver's own memory.
	runners []runner
	cores   int
	// sums are those of gradients, by their sizes.
	sums map[int]*parallel.Sum
	// running is the rule at work, and term runs it on a block.
	running rule
	term    parallel.Term
}

// runner is the memory in which blocks run. term is a result and then a value.
type runner struct {
	*oracle
	term []float64
}

// NewBlockLanes is [Problem.NewLanes] with a runner for each η. It is for a [Held] context, whose blocks those are, and are read where they are.
func (p *Problem) NewBlockLanes(w program.Worker, etas []model.Values) (*Lanes, error) {
	b := &blocks{cores: 1 + w.SpareCores, sums: map[int]*parallel.Sum{}}
	w.SpareCores = 0
	for _, w.Eta = range etas {
		l, err := p.allocate(w)
		if err != nil {
			return nil, err
		}
		b.runners = append(b.runners, runner{oracle: newOracle(l, 0)})
	}
	l := b.runners[0].lanes
	l.blocks, b.term = b, l.runBlock
	return l, l.addSolver(b.runners[0].oracle)
}

// others lists the runners besides the solver's own. A nil b has none.
func (b *blocks) others() []runner {
	if b == nil {
		return nil
	}
	return b.runners[1:]
}

// output is where a rule leaves its gradient.
func (o *oracle) output(r rule) []float64 {
	if r >= penaltyRule {
		return o.estimate
	}
	return o.result
}

func (l *Lanes) runBlocks(r rule) error {
	b, o := l.blocks, l.Solvers[0].oracle
	out := o.output(r)
	if b.sums[len(out)] == nil {
		b.sums[len(out)] = parallel.NewSum(l.Blocks, len(out)+1, min(b.cores, l.Blocks))
	}
	b.running = r
	sum, err := b.sums[len(out)].Run(b.term)
	if err == nil {
		floats.ScaleTo(out, 1/float64(l.Blocks), sum[:len(out)])
		*o.resultValue = sum[len(out)] / float64(l.Blocks)
	}
	return err
}

func (l *Lanes) runBlock(core, block, _ int) ([]float64, error) {
	r, own, on := l.blocks.running, l.Solvers[0].oracle, &l.blocks.runners[core]
	if l.problem.storage == Held {
		on = &l.blocks.runners[block]
	} else {
		l.Load(on.Eta, block, r == upperRule || r >= penaltyRule, r != upperRule)
	}
	if on.oracle != own {
		on.copyInputs(own)
	}
	err := on.lanes.runOnce(r)
	on.term = append(append(on.term[:0], on.output(r)...), *on.resultValue)
	return on.term, err
}

func (o *oracle) copyInputs(from *oracle) {
	copy(o.at, from.at)
	copy(o.other, from.other)
	copy(o.multipliers, from.multipliers)
	copy(o.weights, from.weights)
	copy(o.levelWeights, from.levelWeights)
	*o.penalty = *from.penalty
}
