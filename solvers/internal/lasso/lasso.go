// Package lasso minimises a quadratic in y and u = A·y, plus a kink where each element of y is 0. It is the
// primal active-set method of Osborne, Presnell and Turlach (2000), which is exact even where the
// support fills A's rank. Only the columns of the support and of a working set are read between passes over A.
package lasso

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/sparse"
)

const (
	// workingSet is how many of the worst elements a pass over A picks.
	workingSet = 64
	// stage is the factor by which the kinks lighten from one stage to the next.
	stage = 3
	// An element enters the support if its slope is above this share of the largest.
	roundingShare = 1e-13
	// dependent is the share of its own curvature under which a column lies in the support's span.
	dependent = 1e-11
)

// ErrUnsuited says that another method must solve the problem: its support is too large, or it is not convex or not bounded.
var ErrUnsuited = errors.New("the active-set method does not suit this lasso")

// Problem is in z = (y, u). The vectors of z's length have y first.
type Problem struct {
	// Design is A, in row-major order. Its columns are for the elements of y from First on.
	Design []float64
	First  int
	// Slope is the gradient in z just below 0, and Jump is what that in y gains across 0.
	Slope, Jump []float64
	// Hessian is in z.
	Hessian *sparse.Matrix
	// MostSupport bounds the elements that are not 0, and so the cost of a step.
	MostSupport int
	Halted      func() error
}

// element is one of y's, with its column of A and its side of the kink.
type element struct {
	index  int
	column []float64
	sign   float64
}

// Solver is one worker's memory.
type Solver struct {
	Problem
	// Passes counts those over A in the last solve.
	Passes int

	n int
	// z is the point, and gradient is that in z, as if each y were below its kink.
	z, gradient []float64
	support     []element
	factor      factor
	candidates  []element
	// slopes is the whole gradient in y, from the last pass, and jump is that of the present stage.
	slopes, jump []float64
	// move is a step in z, bent is its product with the Hessian, and short has an element for each of the support.
	move, bent, short []float64
	worst             []violator
}

// NewSolver allocates for n elements of y and so many rows of A.
func NewSolver(n, rows int) *Solver {
	return &Solver{n: n, slopes: make([]float64, n), jump: make([]float64, n), gradient: make([]float64, n+rows), move: make([]float64, n+rows), bent: make([]float64, n+rows)}
}

// Solve starts from the y in z, and sets z to the solution. Where the start suits far heavier kinks, it comes
// down their path in stages, since elements that enter out of turn mostly leave again.
func (s *Solver) Solve(p Problem, z []float64) error {
	s.Problem, s.z, s.Passes = p, z, 0
	if err := s.begin(); err != nil {
		return err
	}
	for weight := s.heaviest() / stage; weight > 1; weight /= stage {
		s.weighKinks(weight)
		if err := s.descend(); err != nil {
			return err
		}
	}
	s.weighKinks(1)
	err := s.descend()
	s.weighKinks(1) // The steps have left their rounding in u.
	return err
}

// heaviest is the least factor on the kinks under which every zero of y would stay.
func (s *Solver) heaviest() (weight float64) {
	s.pass()
	for j, jump := range s.jump {
		if s.z[j] == 0 && jump > 0 {
			weight = max(weight, 1+2*s.excess(j)/jump)
		}
	}
	return min(weight, 1/roundingShare)
}

// weighKinks multiplies each about its middle, and computes u and the gradient afresh.
func (s *Solver) weighKinks(weight float64) {
	floats.ScaleTo(s.jump, weight, s.Jump)
	s.combine(s.z, func(k int) float64 { return s.z[s.support[k].index] })
	copy(s.gradient, s.Slope)
	floats.AddScaled(s.gradient[:s.n], (1-weight)/2, s.Jump)
	s.Hessian.AddTransposedProduct(s.gradient, s.z)
}

// descend solves under the present kinks.
func (s *Solver) descend() error {
	// Each pass adds at least one element, and few leave again.
	for range 10 * s.MostSupport {
		if err := s.Halted(); err != nil {
			return err
		}
		if err := s.minimiseOnSupport(); err != nil {
			return err
		}
		least := s.price()
		if len(s.candidates) == 0 {
			return nil
		}
		if err := s.enterCandidates(least); err != nil {
			return err
		}
	}
	return ErrUnsuited
}

// begin factors the start's support, without the elements that depend on the others.
func (s *Solver) begin() error {
	s.support, s.factor = s.support[:0], s.factor[:0]
	if floats.Min(s.Jump) < 0 || floats.Count(func(v float64) bool { return v != 0 }, s.z[:s.n]) > s.MostSupport {
		return ErrUnsuited
	}
	for j, y := range s.z[:s.n] {
		if y == 0 {
			continue
		}
		s.candidates = s.candidates[:0]
		e := s.addCandidate(j, math.Copysign(1, y))
		if left, own := s.project(*e); left > dependent*own {
			s.add(e, left)
		} else {
			s.z[j] = 0
		}
	}
	s.weighKinks(1)
	return nil
}
