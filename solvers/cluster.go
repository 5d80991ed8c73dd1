package solvers

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/csbo/csbo/internal/kernel"
	"github.com/csbo/csbo/internal/parallel"
	"github.com/csbo/csbo/internal/ranks"
	"github.com/csbo/csbo/model"
)

// Cluster is a group of processes that each make the same call of [Minimize].
// Package cluster provides it, and nothing else can.
type Cluster interface{ ranks.Cluster }

// Every rank takes every outer step, on the same sum of estimates. They meet
// once at the start, once in each iteration, and twice at the end.

func (s *setup) leads() bool { return s.transport == nil || s.transport.Rank() == 0 }

// timeBudget is kept by one rank, since the others cannot tell when it is off the clock.
func (s *setup) timeBudget() time.Duration {
	if !s.leads() {
		return 0
	}
	return s.settings.Time
}

// word is what a rank tells the others of how things stand.
type word struct {
	Error     string
	Status    Status
	Bystander bool
	Identity  []trait
}

// meet returns every rank's word, and this rank's error or else the first of the others'.
func meet(t ranks.Transport, own word, err error) ([]word, error) {
	if err != nil {
		own.Error = err.Error()
	}
	words, failure := ranks.Gather(t, own)
	if failure != nil || err != nil {
		return words, errors.Join(err, failure)
	}
	for rank, w := range words {
		if w.Error != "" {
			return words, fmt.Errorf("rank %d: %s", rank, w.Error)
		}
	}
	return words, nil
}

// agreeToStart refuses ranks that would not take the same steps. r may be nil if err is not.
func (r *run) agreeToStart(settings Settings, err error) error {
	t := ranks.Of(settings.Cluster)
	if t == nil {
		return err
	}
	var own word
	if err == nil {
		own.Identity = append(slices.Clone(r.identity),
			trait{Words: "another instruction set", Digest: runtime.GOARCH + " " + kernel.Best().Name},
			trait{Words: "another Engine", Digest: fmt.Sprint(settings.Engine)},
			trait{Words: "another start of x", Digest: fmt.Sprint(length2(r.x))},
			trait{Words: "another budget or Checkpoint", Digest: fmt.Sprint(
				settings.Iterations, settings.InnerSteps, settings.Time, settings.Monitor.Patience, settings.Checkpoint.Path != "")})
	}
	words, err := meet(t, own, err)
	if err != nil {
		return err
	}
	for rank, w := range words {
		for i, t := range words[0].Identity {
			if i >= len(w.Identity) || w.Identity[i] != t {
				return fmt.Errorf("rank %d has %s than rank 0: all ranks must make the same call on like processors", rank, t.Words)
			}
		}
	}
	return nil
}

// shareState gives every rank the state that rank 0 has loaded.
func (r *run) shareState(err error) error {
	if r.transport == nil {
		return err
	}
	if _, err := meet(r.transport, word{}, err); err != nil {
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
	tally[notFiniteAt] = indicator(errors.Is(err, errNotFinite))
	tally[stopAt] = indicator(err != nil) - tally[notFiniteAt]
	sum, failure := b.sum.Join(&tally)
	for i, count := range work.fields() {
		*count = int64(tally[i])
	}
	switch b.parted = failure != nil || tally[stopAt] > 0; {
	case failure != nil:
		return nil, failure
	case b.parted && (err == nil || errors.Is(err, errNotFinite)):
		return nil, errOtherRank
	case err == nil && tally[notFiniteAt] > 0:
		return nil, errNotFinite
	}
	return sum, err
}

func (b *minibatch) part() {
	if !b.parted {
		_, _ = b.join(&Counts{}, errOtherRank) // A failure here shows again at the next meeting.
	}
}

// agreeToStop gives every rank one status: that of the first rank with an error, or else with a reason.
func (r *run) agreeToStop(status Status, err error) (Status, error) {
	if r.transport == nil {
		return status, err
	}
	r.estimator.(interface{ part() }).part() // The other methods refuse a cluster.
	own := word{Status: status, Bystander: errors.Is(err, errOtherRank)}
	if own.Bystander {
		err = nil
	}
	words, shared := meet(r.transport, own, err)
	i := slices.IndexFunc(words, func(w word) bool { return w.Error != "" })
	if i < 0 && shared == nil {
		i = slices.IndexFunc(words, func(w word) bool { return !w.Bystander })
	}
	switch {
	case err != nil:
		return status, shared
	case i < 0:
		return Failed, shared
	case words[i].Status == Cancelled:
		return Cancelled, fmt.Errorf("rank %d: %w", i, context.Canceled)
	}
	return words[i].Status, shared
}

// shareResult gives every rank the result of rank 0, and any error in saving it.
func (r *run) shareResult(result Result, err error) (Result, error) {
	if r.transport == nil {
		return result, err
	}
	_, shared := meet(r.transport, word{}, err)
	if err == nil && shared != nil {
		result.Status, err = Failed, shared
	}
	numbers := []float64{float64(result.Iterations), float64(result.Elapsed)}
	if failure := broadcast(r.transport, append(slices.Clone(result.X), model.Tensor{Data: numbers})); failure != nil {
		return result, errors.Join(err, failure)
	}
	result.Iterations, result.Elapsed = int(numbers[0]), time.Duration(numbers[1])
	return result, err
}
