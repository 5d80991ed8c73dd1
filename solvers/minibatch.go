package solvers

import (
	"errors"
	"sync/atomic"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/internal/engine"
	"github.com/csbo/csbo/internal/parallel"
	"github.com/csbo/csbo/model"
)

// minibatch runs a method on the contexts of one iteration, across workers.
type minibatch struct {
	settings Settings
	model    *engine.Model
	// x is where the workers read the upper variables.
	x       []float64
	workers []*contexts
	// halted interrupts every worker at its next inner step.
	halted atomic.Bool

	sum     *parallel.Sum
	term    parallel.Term
	levels  engine.Stream
	current plan
	failure atomic.Pointer[error]
}

// newMinibatch checks everything that can be checked before solving, and compiles.
func newMinibatch(problem model.Problem, source model.Source, settings Settings) (*minibatch, error) {
	settings, err := settings.resolved()
	if err != nil {
		return nil, err
	}
	source, schema, err := engine.Open(source)
	if err != nil {
		return nil, err
	}
	b := &minibatch{settings: settings}
	if b.model, err = engine.NewModel(problem, schema, engine.Options{Tape: settings.Engine == autodiff.Tape}); err != nil {
		return nil, err
	}
	if b.x, err = b.model.InitialX(settings.Seed); err != nil {
		return nil, err
	}
	if settings.Start != nil {
		if err := b.model.X.Pack(b.x, settings.Start); err != nil {
			return nil, err
		}
	}
	if err := b.model.Preflight(source, b.x, settings.Seed); err != nil {
		return b, err
	}
	return b, b.startWorkers(source)
}

func (b *minibatch) startWorkers(source model.Source) error {
	loop, err := b.model.NewLoop(b.settings.Method.penalties(), false)
	if err != nil {
		return err
	}
	share := ceilDiv(b.settings.Contexts, b.settings.Workers)
	lanes := ceilDiv(share, ceilDiv(share, loop.Lanes())) // evenly filled
	for range b.settings.Workers {
		chains, err := loop.NewChains(engine.Worker{Source: source, X: b.x, Lanes: lanes, Halt: &b.halted, SpareCore: b.settings.spareCores})
		if err != nil {
			return err
		}
		b.workers = append(b.workers, &contexts{Chains: chains, innerStep: stepTable{schedule: b.settings.InnerStep}})
	}
	b.sum, b.term = parallel.NewSum(b.settings.Contexts, len(b.x), len(b.workers)), b.estimateOne
	return nil
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func (b *minibatch) plan(k int) plan {
	b.levels.Seek(b.settings.Seed, engine.ForLevel, k, 0)
	return b.settings.Method.plan(k, b.levels.Rand)
}

// estimate returns the sum of the contexts' estimates at x, valid until the
// next call, and adds the work to counts.
func (b *minibatch) estimate(p plan, counts *Counts) ([]float64, error) {
	b.current = p
	for _, c := range b.workers {
		c.XChanged()
		c.size, c.counts = 0, Counts{}
	}
	sum, err := b.sum.Run(b.term)
	if failure := b.failure.Load(); failure != nil {
		b.failure.Store(nil)
		b.halted.Store(false)
		return nil, *failure
	}
	if err != nil {
		return nil, err
	}
	for _, c := range b.workers {
		counts.add(c.counts)
	}
	return sum, nil
}

// estimateOne runs a context together with those that follow it, unless it has run already.
func (b *minibatch) estimateOne(worker, index, end int) ([]float64, error) {
	c := b.workers[worker]
	if index >= c.first+c.size || c.size == 0 {
		if err := b.run(c, b.current, index, min(end-index, len(c.Drawers))); err != nil {
			b.fail(err)
			return nil, err
		}
	}
	return c.Result(index - c.first), nil
}

func (b *minibatch) run(c *contexts, p plan, first, size int) error {
	if err := c.draw(b.settings.Seed, p.iteration, first, size); err != nil {
		return err
	}
	return b.settings.Method.estimate(c, p)
}

// fail keeps the first error, and halts the other workers, which may be deep in a level.
func (b *minibatch) fail(err error) {
	if !errors.Is(err, errHalted) {
		b.failure.CompareAndSwap(nil, &err)
		b.halted.Store(true)
	}
}
