package batch

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/internal/ranks"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// AgreeToStop implements [outer.Peers].
func (r *Ranks) AgreeToStop(ctx context.Context, iteration int, status outer.Status, err error) (outer.Status, error) {
	if r.transport == nil {
		return status, err
	}
	own := ending{Status: status, Bystander: errors.Is(err, errOtherRank) || status == outer.TimeLimit && r.alarmed.Load()}
	switch {
	case own.Bystander:
		// If all are bystanders, rank 0's time ran out while it waited for the others.
		own.Status, err = outer.TimeLimit, nil
	case err != nil:
		r.raise(err)
	case status == outer.TimeLimit:
		r.watch.Raise(-1)
	default: // The others end this iteration first, as a lone run would have.
		r.watch.Raise(iteration)
	}
	if !r.parted {
		_, _ = r.join(&program.Work{}, errOtherRank) // A failure here shows again at the meeting.
	}
	if err == nil && ctx.Err() != nil { // It may have halted the others while this rank waited.
		own, err = ending{Status: outer.Cancelled}, ctx.Err()
	}
	own, err = r.compareEndings("the end of a run", own, err)
	if failure := r.watch.Close(); err == nil && failure != nil {
		return outer.Failed, failure
	}
	return own.Status, err
}

// ending is what a rank tells the others of how its run ended.
type ending struct {
	Status     outer.Status
	Bystander  bool
	Divergence *outer.Divergence
	// Result is rank 0's, without X.
	Result outer.Result
}

// compareEndings returns the status and error that count for this rank, and the Result of rank 0.
func (r *Ranks) compareEndings(place string, own ending, err error) (ending, error) {
	errors.As(err, &own.Divergence)
	all, shared := ranks.Meet(r.transport, place, own, err)
	var other *ranks.Error
	switch {
	case all == nil:
		return ending{Status: outer.Failed, Result: own.Result}, shared
	case err != nil:
	case errors.As(shared, &other):
		if own = all[other.Rank]; own.Divergence != nil {
			own.Divergence.Where, shared = fmt.Sprintf("rank %d: ", other.Rank), own.Divergence
		}
	default:
		own = all[max(slices.IndexFunc(all, func(e ending) bool { return !e.Bystander }), 0)]
	}
	own.Result = all[0].Result
	return own, shared
}

// ShareResult implements [outer.Peers].
func (r *Ranks) ShareResult(result outer.Result, err error) (outer.Result, error) {
	if r.transport == nil {
		return result, err
	}
	x, own := result.X, ending{Status: result.Status, Result: result}
	own.Result.X = nil
	own, err = r.compareEndings("the result of a run", own, err)
	result = own.Result
	result.X, result.Status = x, own.Status
	if failure := r.transport.Broadcast(x); failure != nil {
		result.Status, err = outer.Failed, errors.Join(err, failure)
	}
	return result, err
}
