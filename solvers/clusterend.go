package solvers

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/csbo/csbo/internal/ranks"
)

// agreeToStop gives every rank the status of the first with an error, or else with a reason of its own.
func (r *run) agreeToStop(ctx context.Context, status Status, err error) (Status, error) {
	if r.transport == nil {
		return status, err
	}
	b := r.divided()
	own := ending{Status: status, Bystander: errors.Is(err, errOtherRank) || status == TimeLimit && b.link.alarmed.Load()}
	switch {
	case own.Bystander:
		// If all are bystanders, rank 0's time ran out while it waited for the others.
		own.Status, err = TimeLimit, nil
	case err != nil:
		b.link.raise(err)
	case status == TimeLimit:
		b.link.watch.Raise(-1)
	default: // The others end this iteration first, as a lone run would have.
		b.link.watch.Raise(r.progress.Iteration)
	}
	if !b.link.parted {
		_, _ = b.join(&Counts{}, errOtherRank) // A failure here shows again at the meeting.
	}
	if err == nil && ctx.Err() != nil { // It may have halted the others while this rank waited.
		own, err = ending{Status: Cancelled}, ctx.Err()
	}
	own, err = r.compareEndings("the end of a run", own, err)
	if failure := b.link.watch.Close(); err == nil && failure != nil {
		return Failed, failure
	}
	return own.Status, err
}

// ending is what a rank tells the others of how its run ended.
type ending struct {
	Status    Status
	Bystander bool
	// Divergence travels without its Cause.
	Divergence *DivergenceError
	Cause      string
	// Result is rank 0's, without X.
	Result Result
}

// compareEndings returns the status and error that count for this rank, and the Result of rank 0.
func (r *run) compareEndings(place string, own ending, err error) (ending, error) {
	if errors.As(err, &own.Divergence) {
		own.Cause = own.Divergence.cause
	}
	all, shared := ranks.Meet(r.transport, place, own, err)
	var other *ranks.Error
	switch {
	case all == nil:
		return ending{Status: Failed, Result: own.Result}, shared
	case err != nil:
	case errors.As(shared, &other):
		if own = all[other.Rank]; own.Divergence != nil {
			own.Divergence.cause = own.Cause
			shared = fmt.Errorf("rank %d: %w", other.Rank, own.Divergence)
		}
	default:
		own = all[max(slices.IndexFunc(all, func(e ending) bool { return !e.Bystander }), 0)]
	}
	own.Result = all[0].Result
	return own, shared
}

// shareResult gives every rank the result of rank 0, and any error in saving or scoring it.
func (r *run) shareResult(result Result, err error) (Result, error) {
	if r.transport == nil {
		return result, err
	}
	x, own := result.X, ending{Status: result.Status, Result: result}
	own.Result.X = nil
	own, err = r.compareEndings("the result of a run", own, err)
	result = own.Result
	result.X, result.Status = x, own.Status
	if failure := broadcast(r.transport, x); failure != nil {
		result.Status, err = Failed, errors.Join(err, failure)
	}
	return result, err
}
