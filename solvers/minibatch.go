package solvers

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/engine"
	"github.com/csbo/csbo/internal/parallel"
)

// contextMethod is a method that solves each context afresh.
type contextMethod interface {
	// plan decides what all contexts of iteration k share.
	plan(k int, rng *rand.Rand) plan
	// trial is a plan long enough to show whether the inner step is stable.
	trial() plan
	// run is the inner loop, on contexts that have been drawn.
	run(c *contexts, p plan) error
	longestLoop() int
}

// plan is what the contexts of one iteration share.
type plan struct {
	iteration int
	level     int
	// damping multiplies the outer step.
	damping float64
}

// trialLevel gives a trial 2⁶ inner steps.
const trialLevel = 6

// minibatch runs a method on the contexts of one iteration, across workers and ranks.
type minibatch struct {
	*setup
	contextMethod
	workers []*contexts

	sum     *parallel.Sum
	term    parallel.Term
	levels  engine.Stream
	current plan
	failure atomic.Pointer[error]
	link    link
}

// newMinibatch takes results of the given size from each context.
func newMinibatch(s *setup, method contextMethod, loop *engine.Loop, size int) (*minibatch, error) {
	count := s.settings.Contexts
	first, end := parallel.Share(s.transport, count)
	own := max(end-first, 1) // A rank with none still runs the trial.
	workers := min(s.settings.Workers, own)
	share := ceilDiv(own, workers)
	w := s.worker(ceilDiv(share, ceilDiv(share, loop.Lanes()))) // evenly filled
	w.SpareCore = min(s.settings.Workers, runtime.GOMAXPROCS(0)) >= 2*workers

	b := &minibatch{setup: s, contextMethod: method, sum: parallel.NewSumAcross(s.transport, count, size, workers)}
	b.term = b.estimateOne
	for range workers {
		chains, err := loop.NewChains(w)
		if err != nil {
			return nil, err
		}
		b.workers = append(b.workers, &contexts{Chains: chains, result: chains.Result, innerStep: stepTable{schedule: s.settings.InnerStep}})
	}
	return b, nil
}

// newPenaltyMinibatch compiles the first-order loop for a method with that many penalties at once.
func newPenaltyMinibatch(s *setup, method contextMethod, penalties int, symmetric bool) (*minibatch, error) {
	loop, err := s.model.NewLoop(penalties, formOf(symmetric))
	if err != nil {
		return nil, err
	}
	return newMinibatch(s, method, loop, len(s.x))
}

func formOf(symmetric bool) engine.Form {
	if symmetric {
		return engine.Symmetric
	}
	return engine.OneSided
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func (b *minibatch) planOf(k int) plan {
	b.levels.Seek(b.settings.Seed, engine.ForLevel, k, 0)
	return b.plan(k, b.levels.Rand)
}

func (b *minibatch) estimate(k int, counts *Counts) (estimate, error) {
	b.current = b.planOf(k)
	b.link.begun.Store(int64(k))
	for _, c := range b.workers {
		c.XChanged()
		c.size, c.counts = 0, Counts{}
	}
	err := b.sum.Compute(b.term)
	if failure := b.failure.Swap(nil); failure != nil {
		err = *failure
		b.goOn()
	}
	var work Counts
	for _, c := range b.workers {
		work.add(c.counts)
	}
	sum, err := b.join(&work, err)
	if err != nil {
		return estimate{}, err
	}
	counts.add(work)
	floats.Scale(1/float64(b.settings.Contexts), sum)
	return estimate{gradient: sum, level: b.current.level, damping: b.current.damping}, nil
}

// estimateOne runs a context together with those that follow it, unless it has run already.
func (b *minibatch) estimateOne(worker, index, end int) ([]float64, error) {
	c := b.workers[worker]
	if index >= c.first+c.size || c.size == 0 {
		if err := b.runOn(c, b.current, index, min(end-index, len(c.Drawers))); err != nil {
			b.fail(err)
			return nil, err
		}
	}
	return c.result(index - c.first), nil
}

func (b *minibatch) runOn(c *contexts, p plan, first, size int) error {
	if err := c.draw(b.settings.Seed, p.iteration, first, size); err != nil {
		return err
	}
	return b.run(c, p)
}

// fail keeps the first error, and halts the other workers, which may be deep in a level.
func (b *minibatch) fail(err error) {
	if !errors.Is(err, engine.ErrHalted) {
		b.failure.CompareAndSwap(nil, &err)
		b.halted.Store(true)
	}
}

// Nothing is carried from one context to the next.
func (b *minibatch) persist(*state) {}
