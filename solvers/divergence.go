package solvers

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/csbo/csbo/internal/kernel"
)

// DivergenceError reports iterates that grew without bound or stopped being finite.
type DivergenceError struct {
	// Iteration is where it was noticed.
	Iteration int
	// Setting is the step size to lower: "InnerStep" or "OuterStep".
	Setting string

	cause string
}

// Error names the iteration, the cause and the step size to lower.
func (e *DivergenceError) Error() string {
	step := "outer step size α"
	if e.Setting == "InnerStep" {
		step = "inner step size β"
	}
	return fmt.Sprintf("diverged at iteration %d: %s; lower the %s (%s)", e.Iteration, e.cause, step, e.Setting)
}

const (
	// runaway is the growth that counts as divergence. It is far beyond what a
	// stable run shows, and far short of overflow.
	runaway = 1e6
	// surprise is the growth that is worth a closer look.
	surprise = 10
)

// watch follows a replay of one context's inner loop, with its steps scaled.
type watch struct {
	scale       float64
	limit, peak float64
	size        [1]float64
}

func (w *watch) scaled(size float64) []float64 {
	w.size[0] = w.scale * size
	return w.size[:]
}

var errSeenEnough = errors.New("the replay has shown enough")

func (w *watch) observe(norm float64, steps int) error {
	const longestReplay = 4096
	if w.peak = max(w.peak, norm); !(w.peak <= w.limit) || steps == longestReplay {
		return errSeenEnough
	}
	return nil
}

// checkInnerStep replays contexts with β/1000 and then with β, on the same
// samples. Stable chains go at most about a thousand times as far with β,
// whatever the units of y and g; unstable ones grow exponentially.
func (b *minibatch) checkInnerStep(k int, p plan, contexts int) error {
	c := b.workers[0]
	defer func() { c.watch = nil }()
	c.XChanged()
	for index := range contexts {
		limit := math.MaxFloat64
		for _, scale := range []float64{1e-3, 1} {
			c.watch = &watch{scale: scale, limit: limit}
			if err := b.run(c, p, index, 1); err != nil && !errors.Is(err, errSeenEnough) {
				return fmt.Errorf("iteration %d: %w", k, err)
			}
			if c.watch.peak <= limit {
				limit = min(runaway*c.watch.peak, math.MaxFloat64)
			} else if scale == 1 {
				return &DivergenceError{Iteration: k, Setting: "InnerStep", cause: unstable(k)}
			} else {
				break // not finite even with tiny steps, so β is not the cause
			}
		}
	}
	return nil
}

func unstable(k int) string {
	cause := "y or z grows without bound, or leaves g's domain, in the inner loop"
	if k > 1 {
		return cause + " (a too large OuterStep can also move x to where it does)"
	}
	return cause + " (g + f/λ must be strongly convex in y)"
}

// explainNotFinite finds the cause of a NaN or an overflow.
func (b *minibatch) explainNotFinite(p plan, xHasMoved bool) error {
	if err := b.checkInnerStep(p.iteration, p, b.settings.Contexts); err != nil {
		return err
	}
	if xHasMoved {
		return &DivergenceError{Iteration: p.iteration, Setting: "OuterStep", cause: "the gradients of f or g are not finite where x has moved"}
	}
	return errors.New("the gradients of f or g are not finite at this x: look for a logarithm, root or division " +
		"outside its domain, or an exponential that overflows, and check where x and y start")
}

// guard watches the outer steps, and keeps an x from before any growth.
type guard struct {
	largestEstimate float64
	// typical is a mean of the steps' lengths that a few long ones cannot drag up.
	typical float64
	steps   int

	// good is the x from which the last step of a typical length was taken,
	// or the first of the long steps since.
	good      []float64
	iteration int
	growing   bool
}

func newGuard(x []float64) *guard { return &guard{good: slices.Clone(x)} }

// surprisedBy reports whether an estimate is far longer than any that was looked into.
func (g *guard) surprisedBy(norm float64) bool {
	if norm <= surprise*g.largestEstimate {
		return false
	}
	g.largestEstimate = norm
	return true
}

// allowStep is told the length of step k before it is taken from x. A step has
// run away if it dwarfs both the usual steps and the last good x.
func (g *guard) allowStep(x []float64, k int, length float64) bool {
	if !g.growing {
		copy(g.good, x)
		g.iteration = k - 1
	}
	if g.steps == 0 {
		g.typical = length
	}
	g.growing = length > surprise*g.typical
	if length > 0 {
		g.steps++
		g.typical += (min(length, surprise*g.typical) - g.typical) / float64(g.steps)
	}
	if !g.growing {
		return length < math.Sqrt(math.MaxFloat64)
	}
	return length <= runaway*max(g.typical, 1, math.Sqrt(kernel.Best().SumSquares(g.good)))
}

// lastGood picks what a diverged run returns, given its current x.
func (g *guard) lastGood(x []float64, iteration int, err error) ([]float64, int) {
	var divergence *DivergenceError
	if errors.As(err, &divergence) && divergence.Setting == "InnerStep" && !g.growing {
		return x, iteration // the estimate that failed was never applied
	}
	return g.good, g.iteration
}
