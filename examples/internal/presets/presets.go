// Package presets holds the settings that the examples give each method: the
// paper's printed ones, and defaults whose steps come from one search.
package presets

import (
	"math"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/solvers"
)

// The names that -method takes.
const (
	Penalty    = "penalty"
	RTMLMC     = "rtmlmc"
	Hessian    = "hessian"
	DoubleLoop = "hessian-dl"
	Reduction  = "reduction"
	OneHot     = "reduction-onehot"
	Auto       = "auto"
	// Undamped is Algorithm 2 with a₁ = 1, as in the paper's Figure 4.
	Undamped = "rtmlmc-undamped"
)

// Tuned lists the methods whose steps are searched for, which are all but [Auto].
var Tuned = []string{Penalty, RTMLMC, Hessian, DoubleLoop, Reduction, OneHot}

// Presets derives every method's settings from the scale of one problem.
type Presets struct {
	// Least and Greatest are μ and L, between which g's curvature in y lies.
	Least, Greatest float64
	// OuterUnit scales every outer step, and should fall as F's curvature grows.
	OuterUnit float64
	// Contexts is the minibatch of every tuned method.
	Contexts int
	// Levels is Algorithm 2. The Hessian methods go as deep as its Threshold.
	Levels solvers.RTMLMC
	// Table must number its contexts in ξ, as [ContextID]. Chebyshev is the paper's basis on it.
	Table     *datasets.Table
	Chebyshev solvers.Basis

	// Searches has an entry for each of [Tuned]. Without one, [Undamped] takes that of [RTMLMC].
	Searches map[string]Search
	// AutoSteps is the default budget of [Auto] in inner steps, since it lengthens its own loop.
	AutoSteps int64
	// AutoOptimiser, if set, is that of [Auto].
	AutoOptimiser solvers.Optimiser
	Paper         Paper
}

// Steps are the first outer and inner steps, in units that follow the problem's scale.
type Steps struct{ Outer, Inner float64 }

// Search is one method's search for its steps.
type Search struct {
	// Iterations is the budget of each run, and the method's default. All methods' take about as long.
	Iterations int
	// Centre is the middle of the grid, and Best the factors of it that won.
	Centre, Best Steps
}

// Default returns a method's default settings.
func (p Presets) Default(method string) (solvers.Settings, error) {
	if method == Auto {
		return solvers.Settings{InnerSteps: p.AutoSteps, Optimiser: p.AutoOptimiser}, nil
	}
	return p.At(method, p.SearchOf(method).Best)
}

// SearchOf returns a tuned method's search.
func (p Presets) SearchOf(method string) Search {
	if search, ok := p.Searches[method]; ok || method != Undamped {
		return search
	}
	return p.Searches[RTMLMC]
}

// At returns a tuned method's settings at one point of its grid.
func (p Presets) At(method string, factors Steps) (solvers.Settings, error) {
	search := p.SearchOf(method)
	outer, inner := factors.Outer*search.Centre.Outer*p.OuterUnit, factors.Inner*search.Centre.Inner
	// The outer steps fall, so that their noise does not hold the stationarity up.
	halvedAfter := float64(search.Iterations)
	s := solvers.Settings{
		Iterations: search.Iterations, Contexts: p.Contexts,
		OuterStep: solvers.Harmonic(outer*halvedAfter, halvedAfter),
		InnerStep: solvers.Harmonic(inner/p.Least, p.Greatest/p.Least),
	}

	// The series for the inverse Hessian is stable for the same steps as the inner
	// loop, so they share a size. At 2/L, it takes L/2μ terms to add up to 1/μ.
	terms := int(min(max(math.Ceil(p.Greatest/(2*p.Least)), 4), 100))
	switch method {
	case Penalty:
		s.Method, s.OuterStep = solvers.Penalty{}, solvers.InverseSqrt(outer)
	case RTMLMC:
		s.Method = p.Levels
	case Undamped:
		p.Levels.Damping = 1
		s.Method = p.Levels
	case Hessian, DoubleLoop:
		// K epochs take 2ᴷ⁺¹ − 2 steps.
		s.Method = solvers.Hessian{Epochs: p.Levels.Threshold - 1, DoubleLoop: method == DoubleLoop, Terms: terms, HessianStep: inner / p.Greatest}
	case Reduction, OneHot:
		basis := p.basis(method)
		gain, err := p.gain(basis)
		if err != nil {
			return s, err
		}
		step := inner / (gain * p.Greatest)
		s.Method = solvers.Reduction{Basis: basis, Steps: terms, Terms: terms, HessianStep: step}
		s.InnerStep = solvers.Constant(step)
	}
	return s, nil
}
