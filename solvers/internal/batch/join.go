package batch

import (
	"context"
	"errors"
	"slices"

	"github.com/csbo/csbo/internal/parallel"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/internal/ranks"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// Listen implements [outer.Peers].
func (r *Ranks) Listen(ctx context.Context) {
	if r.transport == nil {
		return
	}
	r.watch = ranks.NewWatch(r.transport)
	r.watch.Start(ctx, ranks.Handlers{
		Tick: func() {
			if r.halt.Requested() { // The time may run out while this rank waits for the others.
				r.watch.Raise(-1)
			}
		},
		Alarm: func(after int) {
			if r.begun.Load() > int64(after) {
				r.alarmed.Store(true)
				r.halt.Request()
			}
		},
	})
}

// A tally holds the counts, and then these.
const (
	stopAt = program.WorkFields + iota
	notFiniteAt
)

var errOtherRank = errors.New("another rank stopped")

// join ends an iteration's sum, given this rank's work and error. A rank that
// must stop says so here, so that none is left waiting for it.
func (r *Ranks) join(work *program.Work, err error) ([]float64, error) {
	if err != nil && r.transport == nil {
		return nil, err
	}
	var tally [parallel.TallySize]float64
	for i, count := range work.Fields() {
		tally[i] = float64(*count)
	}
	switch {
	case errors.Is(err, outer.ErrNotFinite): // All ranks look into it together, and may go on.
		tally[notFiniteAt] = 1
	case err != nil:
		tally[stopAt] = 1
		r.raise(outer.InIteration(int(r.begun.Load()), err))
	}
	sum, failure := r.sum.Join(&tally)
	r.joined = sum
	for i, count := range work.Fields() {
		*count = int64(tally[i])
	}
	switch r.parted = failure != nil || tally[stopAt] > 0; {
	case failure != nil:
		return nil, failure
	case r.parted && (err == nil || errors.Is(err, outer.ErrNotFinite)):
		return nil, errOtherRank
	case err == nil && tally[notFiniteAt] > 0:
		return nil, outer.ErrNotFinite
	}
	return sum, err
}

// joinReplays tells every rank whether any found the inner step unstable. It is a
// whole join, since that is what a rank that has stopped meanwhile will make.
func (r *Ranks) joinReplays(k int, err error) error {
	if r.transport == nil {
		return err
	}
	var divergence *outer.Divergence
	if errors.As(err, &divergence) && divergence.Setting == "InnerStep" {
		err = outer.ErrNotFinite
	}
	defer copy(r.joined, slices.Clone(r.joined)) // The step is yet to be taken.
	if _, err = r.join(&program.Work{}, err); errors.Is(err, outer.ErrNotFinite) {
		return unstable(k)
	}
	return err
}

// raise halts the others for an error. A divergence is worth any wait, since there is a good x to return.
func (r *Ranks) raise(err error) {
	switch {
	case errors.Is(err, errOtherRank):
	case errors.Is(err, program.ErrHalted), errors.As(err, new(*outer.Divergence)):
		r.watch.Raise(-1)
	default:
		r.watch.Fail(err)
	}
}
