package batch

import (
	"errors"
	"math"

	"github.com/csbo/csbo/solvers/internal/outer"
)

// Replay follows one context's inner loop, run again with its steps scaled.
type Replay struct {
	scale       float64
	limit, peak float64
	size        [1]float64
}

var errSeenEnough = errors.New("the replay has shown enough")

// Scaled is the list of one step to take in place of the given one.
func (r *Replay) Scaled(size float64) []float64 {
	r.size[0] = r.scale * size
	return r.size[:]
}

// Observe takes the length of the chains after a number of steps. Its error ends the replay.
func (r *Replay) Observe(norm float64, steps int) error {
	const longestReplay = 4096
	if r.peak = max(r.peak, norm); !(r.peak <= r.limit) || steps == longestReplay {
		return errSeenEnough
	}
	return nil
}

// CheckStability replays an inner loop with β/1000 and then with β, on the same
// samples. Stable chains go at most about a thousand times as far with β,
// whatever the units of y and g; unstable ones grow exponentially.
func CheckStability(k int, replay func(*Replay) error) error {
	limit := math.MaxFloat64
	for _, scale := range []float64{1e-3, 1} {
		r := &Replay{scale: scale, limit: limit}
		if err := replay(r); err != nil && !errors.Is(err, errSeenEnough) && !errors.Is(err, outer.ErrNotFinite) {
			return err
		}
		switch {
		case r.peak <= limit:
			limit = min(outer.Runaway*r.peak, math.MaxFloat64)
		case scale == 1:
			return unstable(max(k, 1))
		default:
			return nil // not finite even with tiny steps, so β is not the cause
		}
	}
	return nil
}

func unstable(k int) error {
	cause := "y or z grows without bound, or leaves g's domain, in the inner loop"
	if k > 1 {
		cause += " (a too large OuterStep can also move x to where it does)"
	} else {
		cause += " (g + f/λ must be strongly convex in y)"
	}
	return &outer.Divergence{Iteration: k, Setting: "InnerStep", Cause: cause}
}

// CheckInnerStep gives every rank the same answer.
func (b *Minibatch) CheckInnerStep(k int) error {
	if k == 0 {
		return b.replay(k, b.loop.Trial(), 0, 1)
	}
	return b.setup.Ranks.joinReplays(k, b.replay(k, b.plan(k), b.team.First, b.team.End))
}

func (b *Minibatch) replay(k int, p Plan, first, end int) error {
	c := b.Workers[0]
	defer func() { c.replay = nil }()
	c.XChanged()
	for index := first; index < end; index++ {
		err := CheckStability(k, func(r *Replay) error {
			c.replay = r
			return b.runOn(c, p, index, 1)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
