package solvers

import (
	"errors"
	"math"

	"github.com/csbo/csbo/internal/parallel"
)

// watch follows a replay of one context's inner loop, with its steps scaled.
type watch struct {
	scale       float64
	limit, peak float64
	size        [1]float64
}

var errSeenEnough = errors.New("the replay has shown enough")

func (w *watch) scaled(size float64) []float64 {
	w.size[0] = w.scale * size
	return w.size[:]
}

func (w *watch) observe(norm float64, steps int) error {
	const longestReplay = 4096
	if w.peak = max(w.peak, norm); !(w.peak <= w.limit) || steps == longestReplay {
		return errSeenEnough
	}
	return nil
}

// checkStability replays an inner loop with β/1000 and then with β, on the same
// samples. Stable chains go at most about a thousand times as far with β,
// whatever the units of y and g; unstable ones grow exponentially.
func checkStability(k int, replay func(*watch) error) error {
	limit := math.MaxFloat64
	for _, scale := range []float64{1e-3, 1} {
		w := &watch{scale: scale, limit: limit}
		if err := replay(w); err != nil && !errors.Is(err, errSeenEnough) && !errors.Is(err, errNotFinite) {
			return err
		}
		switch {
		case w.peak <= limit:
			limit = min(runaway*w.peak, math.MaxFloat64)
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
	return &DivergenceError{Iteration: k, Setting: "InnerStep", cause: cause}
}

// checkInnerStep gives every rank the same answer.
func (b *minibatch) checkInnerStep(k int) error {
	if k == 0 {
		return b.replay(k, b.trial(), 0, 1)
	}
	first, end := parallel.Share(b.transport, b.settings.Contexts)
	return b.joinReplays(k, b.replay(k, b.planOf(k), first, end))
}

func (b *minibatch) replay(k int, p plan, first, end int) error {
	c := b.workers[0]
	defer func() { c.watch = nil }()
	c.XChanged()
	for index := first; index < end; index++ {
		err := checkStability(k, func(w *watch) error {
			c.watch = w
			return b.runOn(c, p, index, 1)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// explainNotFinite finds the cause of a NaN or an overflow in iteration k.
func explainNotFinite(e estimator, k int, xHasMoved bool) error {
	if err := e.checkInnerStep(k); err != nil {
		return err
	}
	if xHasMoved {
		return &DivergenceError{Iteration: k, Setting: "OuterStep", cause: "the gradients of f or g are not finite where x has moved"}
	}
	return errors.New("the gradients of f or g are not finite at this x: look for a logarithm, root or division " +
		"outside its domain, or an exponential that overflows, and check where x and y start")
}
