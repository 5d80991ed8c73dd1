package outer

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
)

// Divergence reports iterates that grew without bound or stopped being finite.
type Divergence struct {
	Iteration int
	// Setting is the step size to lower.
	Setting, Cause string
	// Where names the rank that met it, if that is another.
	Where string
}

func (e *Divergence) Error() string {
	step := map[string]string{"InnerStep": "inner step size β", "OuterStep": "outer step size α", "HessianStep": "step size of the inverse Hessian"}
	return fmt.Sprintf("%sdiverged at iteration %d: %s; lower the %s (%s)", e.Where, e.Iteration, e.Cause, step[e.Setting], e.Setting)
}

// ErrNotFinite is an estimator's report of a NaN or an overflow, whose cause is yet to be found.
var ErrNotFinite = errors.New("a chain is not finite")

// ErrNotFiniteHere is for a NaN or an overflow at an x that no step has led to.
var ErrNotFiniteHere = errors.New("the gradients of f or g are not finite at this x: look for a logarithm, root or division " +
	"outside its domain, or an exponential that overflows, and check where x and y start")

// DomainAsNotFinite lets a matrix outside its op's domain be answered as a NaN is. Other errors stay as they are.
func DomainAsNotFinite(err error) error {
	if errors.Is(err, prim.ErrDomain) {
		return notFinite{err}
	}
	return err
}

type notFinite struct{ error }

func (e notFinite) Unwrap() []error { return []error{e.error, ErrNotFinite} }

// ExplainNotFinite finds the cause of a NaN or an overflow in iteration k, given the estimator's error if it had one.
func ExplainNotFinite(e Estimator, k int, xHasMoved bool, met error) error {
	if err := e.CheckInnerStep(k); err != nil {
		return err
	}
	if xHasMoved {
		return &Divergence{Iteration: k, Setting: "OuterStep", Cause: "the gradients of f or g are not finite where x has moved"}
	}
	if errors.Is(met, prim.ErrDomain) {
		return met
	}
	return ErrNotFiniteHere
}

const (
	// Runaway is the growth that counts as divergence. It is far beyond what a
	// stable run shows, and far short of overflow.
	Runaway = 1e6
	// Surprise is the growth that is worth a closer look.
	Surprise = 10
)

// guard watches the outer steps, and keeps an x from before any growth.
type guard struct {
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

func newGuard(x []float64) guard { return guard{good: slices.Clone(x)} }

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
	growing := length > Surprise*g.typical
	if g.wary = max(g.wary-1, 0); growing {
		g.wary = calmSteps
	}
	if length > 0 {
		g.steps++
		g.typical += (min(length, Surprise*g.typical) - g.typical) / float64(g.steps)
	}
	if !growing {
		return length < math.Sqrt(math.MaxFloat64)
	}
	return length <= Runaway*max(g.typical, 1, Length(g.good))
}

func (g *guard) persist(s *checkpoint.State) {
	s.Number("typical", &g.typical)
	checkpoint.Count(s, "steps", &g.steps)
	s.LikeX("good", g.good)
	checkpoint.Count(s, "iteration", &g.iteration)
	checkpoint.Count(s, "wary", &g.wary)
}

// Length is the Euclidean length, at the kernels' speed. It overflows from 1e154.
func Length(v []float64) float64 { return math.Sqrt(kernel.Best().SumSquares(v)) }
