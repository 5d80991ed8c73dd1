package solvers

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/csbo/csbo/internal/compiler/kernel"
)

// DivergenceError reports iterates that grew without bound or stopped being finite.
type DivergenceError struct {
	// Iteration is where it was noticed.
	Iteration int
	// Setting is the step size to lower: "InnerStep", "OuterStep" or a baseline's "HessianStep".
	Setting string

	cause string
}

// Error names the iteration, the cause and the step size to lower.
func (e *DivergenceError) Error() string {
	step := map[string]string{"InnerStep": "inner step size β", "OuterStep": "outer step size α", "HessianStep": "step size of the inverse Hessian"}
	return fmt.Sprintf("diverged at iteration %d: %s; lower the %s (%s)", e.Iteration, e.cause, step[e.Setting], e.Setting)
}

const (
	// runaway is the growth that counts as divergence. It is far beyond what a
	// stable run shows, and far short of overflow.
	runaway = 1e6
	// surprise is the growth that is worth a closer look.
	surprise = 10
)

// guard watches the outer steps, and keeps an x from before any growth.
type guard struct {
	// checked is the longest estimate that was looked into.
	checked float64
	// typical is a mean of the steps' lengths that a few long ones cannot drag up.
	typical float64
	steps   int

	// good is the x from which the last step of a typical length was taken,
	// or the first of the long steps since.
	good      []float64
	iteration int
	// wary counts the typical steps still needed before x is trusted again.
	wary int
}

func newGuard(x []float64) *guard { return &guard{good: slices.Clone(x)} }

// allowStep is told the length of step k before it is taken from x. A step has
// run away if it dwarfs both the usual steps and the last good x.
func (g *guard) allowStep(x []float64, k int, length float64) bool {
	const calmSteps = 4 // A noisy estimate can be short by chance.
	if g.wary == 0 {
		copy(g.good, x)
		g.iteration = k - 1
	}
	if g.steps == 0 {
		g.typical = length
	}
	growing := length > surprise*g.typical
	if g.wary = max(g.wary-1, 0); growing {
		g.wary = calmSteps
	}
	if length > 0 {
		g.steps++
		g.typical += (min(length, surprise*g.typical) - g.typical) / float64(g.steps)
	}
	if !growing {
		return length < math.Sqrt(math.MaxFloat64)
	}
	return length <= runaway*max(g.typical, 1, length2(g.good))
}

// blamesX reports whether a diverged run's current x is part of the trouble.
func (g *guard) blamesX(err error) bool {
	var divergence *DivergenceError
	// Otherwise the estimate that failed was never applied.
	return !errors.As(err, &divergence) || divergence.Setting == "OuterStep" || g.wary > 0
}

func (g *guard) persist(s *state) {
	s.number("guard/checked", &g.checked)
	s.number("guard/typical", &g.typical)
	persistCount(s, "guard/steps", &g.steps)
	s.likeX("guard/good", g.good)
	persistCount(s, "guard/iteration", &g.iteration)
	persistCount(s, "guard/wary", &g.wary)
}

// length2 is the Euclidean length, at the kernels' speed. It overflows from 1e154.
func length2(v []float64) float64 { return math.Sqrt(kernel.Best().SumSquares(v)) }
