package solvers

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/csbo/csbo/internal/engine"
	"github.com/csbo/csbo/internal/fingerprint"
	"github.com/csbo/csbo/internal/parallel"
	"github.com/csbo/csbo/internal/ranks"
	"github.com/csbo/csbo/model"
)

// Cluster is a group of processes that each make the same call of [Minimize].
// Package cluster provides it, and nothing else can.
type Cluster interface{ ranks.Cluster }

// Every rank takes every outer step, on the same sum of estimates. They meet at
// the start, once in each iteration, and at the end. In between, an alarm halts
// the others when one has to stop.

// link is a minibatch's tie to the other ranks.
type link struct {
	watch *ranks.Watch
	// begun is the last iteration that the workers began.
	begun atomic.Int64
	// alarmed says that another rank halted this one, and parted that all have agreed to stop.
	alarmed atomic.Bool
	parted  bool
}

// divided returns the minibatch of a run that has a transport. Methods without one refuse a cluster.
func (r *run) divided() *minibatch { return r.estimator.(interface{ self() *minibatch }).self() }

func (b *minibatch) self() *minibatch { return b }

func (s *setup) leads() bool { return ranks.Leads(s.transport) }

// timeBudget is kept by one rank, since the others cannot tell when it is off the clock.
func (s *setup) timeBudget() time.Duration {
	if !s.leads() {
		return 0
	}
	return s.settings.Time
}

// agreeToStart refuses ranks that would not take the same steps. r may be nil if err is not.
func (r *run) agreeToStart(settings Settings, err error) error {
	t := ranks.Of(settings.Cluster)
	if t == nil {
		return err
	}
	var traits []ranks.Trait
	if err == nil {
		for _, t := range r.identity {
			traits = append(traits, ranks.Trait{Words: t.Words, Digest: t.Digest})
		}
		start := fingerprint.New()
		start.Values(r.model.X.View(r.x))
		traits = append(traits,
			ranks.Trait{Words: "another Engine", Digest: fmt.Sprint(settings.Engine)},
			ranks.Trait{Words: "another start of x", Digest: start.Sum()},
			ranks.Trait{Words: "another budget or Checkpoint", Digest: fmt.Sprint(
				settings.Iterations, settings.InnerSteps, settings.Time, settings.Monitor.Patience, settings.Checkpoint.Path != "")})
	}
	return ranks.Agree(t, "the start of a run", traits, err)
}

// shareState gives every rank the state that rank 0 has loaded.
func (r *run) shareState(err error) error {
	if _, err := ranks.Meet(r.transport, "the checkpoint", true, err); err != nil || r.transport == nil {
		return err
	}
	arrays := r.arrays().Clone()
	if err := broadcast(r.transport, arrays); err != nil {
		return err
	}
	return r.restore(arrays)
}

func broadcast(t ranks.Transport, values model.Values) error {
	for _, array := range values {
		if err := t.Broadcast(array.Data); err != nil {
			return err
		}
	}
	return nil
}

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
