package solvers

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/csbo/csbo/internal/engine"
	"github.com/csbo/csbo/internal/parallel"
	"github.com/csbo/csbo/internal/ranks"
)

// link is a minibatch's tie to the other ranks.
type link struct {
	watch *ranks.Watch
	// begun is the last iteration that the workers began.
	begun atomic.Int64
	// alarmed says that another rank halted this one, and parted that all have agreed to stop.
	alarmed atomic.Bool
	parted  bool
	// sum is the memory of the last join's result.
	sum []float64
}

// divided returns the minibatch of a run that has a transport. Methods without one refuse a cluster.
func (r *run) divided() *minibatch { return r.estimator.(interface{ self() *minibatch }).self() }

func (b *minibatch) self() *minibatch { return b }

// listen keeps watch for alarms, until agreeToStop.
func (r *run) listen(ctx context.Context) {
	if r.transport == nil {
		return
	}
	link := &r.divided().link
	link.watch = ranks.NewWatch(r.transport)
	link.watch.Start(ctx, ranks.Handlers{
		Tick: func() {
			if r.requested.Load() { // The time may run out while this rank waits for the others.
				link.watch.Raise(-1)
			}
		},
		Alarm: func(after int) {
			if link.begun.Load() > int64(after) {
				link.alarmed.Store(true)
				r.requestHalt()
			}
		},
	})
}

// A tally holds the counts, and then these.
const (
	stopAt = len(countNames) + iota
	notFiniteAt
)

var errOtherRank = errors.New("another rank stopped")

// join ends an iteration's sum, given this rank's work and error. A rank that
// must stop says so here, so that none is left waiting for it.
func (b *minibatch) join(work *Counts, err error) ([]float64, error) {
	if err != nil && b.transport == nil {
		return nil, err
	}
	var tally [parallel.TallySize]float64
	for i, count := range work.fields() {
		tally[i] = float64(*count)
	}
	switch {
	case errors.Is(err, errNotFinite): // All ranks look into it together, and may go on.
		tally[notFiniteAt] = 1
	case err != nil:
		tally[stopAt] = 1
		b.link.raise(inIteration(b.current.iteration, err))
	}
	sum, failure := b.sum.Join(&tally)
	b.link.sum = sum
	for i, count := range work.fields() {
		*count = int64(tally[i])
	}
	switch b.link.parted = failure != nil || tally[stopAt] > 0; {
	case failure != nil:
		return nil, failure
	case b.link.parted && (err == nil || errors.Is(err, errNotFinite)):
		return nil, errOtherRank
	case err == nil && tally[notFiniteAt] > 0:
		return nil, errNotFinite
	}
	return sum, err
}

// joinReplays tells every rank whether any found the inner step unstable. It is a
// whole join, since that is what a rank that has stopped meanwhile will make.
func (b *minibatch) joinReplays(k int, err error) error {
	if b.transport == nil {
		return err
	}
	var divergence *DivergenceError
	if errors.As(err, &divergence) && divergence.Setting == "InnerStep" {
		err = errNotFinite
	}
	defer copy(b.link.sum, slices.Clone(b.link.sum)) // The step is yet to be taken.
	if _, err = b.join(&Counts{}, err); errors.Is(err, errNotFinite) {
		return unstable(k)
	}
	return err
}

// raise halts the others for an error. A divergence is worth any wait, since there is a good x to return.
func (l *link) raise(err error) {
	switch {
	case errors.Is(err, errOtherRank):
	case errors.Is(err, engine.ErrHalted), errors.As(err, new(*DivergenceError)):
		l.watch.Raise(-1)
	default:
		l.watch.Fail(err)
	}
}
