// Package lasso minimises a quadratic in y and u = A·y, plus a kink where each element of y is 0. It is the
// primal active-set method of Osborne, Presnell and Turlach (2000), which is exact even where the
// support fills A's rank. Only the columns of the support and of a working set are read between passes over A.
package lasso

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/numeric"
	"github.com/csbo/csbo/internal/sparse"
)

const (
	// workingSet is how many of the worst elements a pass over A picks.
	workingSet = 64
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
	// slopes is the whole gradient in y, from the last pass.
	slopes []float64
	// move is a step in z, bent is its product with the Hessian, and short has an element for each of the support.
	move, bent, short []float64
	worst             []int
}

// NewSolver allocates for n elements of y and so many rows of A.
func NewSolver(n, rows int) *Solver {
	return &Solver{n: n, slopes: make([]float64, n), gradient: make([]float64, n+rows), move: make([]float64, n+rows), bent: make([]float64, n+rows)}
}

// Solve starts from the y in z, and sets z to the solution.
func (s *Solver) Solve(p Problem, z []float64) error {
	s.Problem, s.z, s.Passes = p, z, 0
	if err := s.begin(); err != nil {
		return err
	}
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
			s.combine(s.z, func(k int) float64 { return s.z[s.support[k].index] })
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
	s.combine(s.z, func(k int) float64 { return s.z[s.support[k].index] })
	copy(s.gradient, s.Slope)
	s.Hessian.AddTransposedProduct(s.gradient, s.z)
	return nil
}

// addCandidate gathers an element's column.
func (s *Solver) addCandidate(j int, sign float64) *element {
	rows := len(s.z) - s.n
	s.candidates = extended(s.candidates)
	e, width := &s.candidates[len(s.candidates)-1], len(s.Design)/rows
	e.index, e.sign, e.column = j, sign, append(e.column[:0], make([]float64, rows)...)
	for r := 0; r < rows && j >= s.First && j < s.First+width; r++ {
		e.column[r] = s.Design[r*width+j-s.First]
	}
	return e
}

// along is the dot product of a vector like z with an element's own direction.
func (s *Solver) along(e element, v []float64) float64 {
	return v[e.index] + numeric.Dot(e.column, v[s.n:])
}

// slope is the gradient in an element, on its side of the kink.
func (s *Solver) slope(e element) float64 {
	return s.along(e, s.gradient) + max(e.sign, 0)*s.Jump[e.index]
}

// combine sets out to a sum of the support's directions. The weights may be out's own elements.
func (s *Solver) combine(out []float64, weight func(k int) float64) {
	clear(out[s.n:])
	for k, e := range s.support {
		out[e.index] = weight(k)
		kernel.Best().AddScaled(out[s.n:], out[s.n:], out[e.index], e.column)
	}
}

// project sets short to the row that an element would add to the factor. It returns the curvature that the support leaves it, and its own.
func (s *Solver) project(e element) (left, own float64) {
	clear(s.bent)
	index, value := s.Hessian.Row(e.index)
	for k, j := range index {
		s.bent[j] += value[k]
	}
	rowsOfU := sparse.Matrix{Start: s.Hessian.Start[s.n:], Index: s.Hessian.Index, Value: s.Hessian.Value}
	rowsOfU.AddTransposedProduct(s.bent, e.column)
	s.short = s.short[:0]
	for _, other := range s.support {
		s.short = append(s.short, s.along(other, s.bent))
	}
	s.factor.forward(s.short)
	own = s.along(e, s.bent)
	return own - numeric.Dot(s.short, s.short), own
}

// add must follow project. It trades the memory of the element's column for the support's.
func (s *Solver) add(e *element, left float64) {
	s.factor.add(s.short, math.Sqrt(left))
	s.support = extended(s.support)
	last := &s.support[len(s.support)-1]
	*last, e.column = *e, last.column
}

// advance goes along move for a length, or until an element of the support reaches its kink and leaves. It reports whether one did.
func (s *Solver) advance(length float64) (blocked bool, err error) {
	first := -1
	for k, e := range s.support {
		if d := s.move[e.index]; s.Jump[e.index] > 0 && d*e.sign < 0 && -s.z[e.index]/d <= length {
			first, length = k, max(-s.z[e.index]/d, 0)
		}
	}
	if !numeric.Finite(length) {
		return false, ErrUnsuited
	}
	floats.Scale(length, s.move)
	floats.Add(s.z, s.move)
	s.Hessian.AddTransposedProduct(s.gradient, s.move)
	if first >= 0 {
		s.z[s.support[first].index] = 0
		s.support = removed(s.support, first)
		s.factor.remove(first)
	}
	return first >= 0, nil
}

// solveOnSupport sets out, which is like z, to H⁻¹·b for the support's H.
func (s *Solver) solveOnSupport(out []float64, b func(element) float64) {
	s.short = s.short[:0]
	for _, e := range s.support {
		s.short = append(s.short, b(e))
	}
	s.factor.forward(s.short)
	s.factor.backward(s.short)
	clear(out)
	s.combine(out, func(k int) float64 { return s.short[k] })
}

// minimiseOnSupport takes Newton's steps until one is whole.
func (s *Solver) minimiseOnSupport() (err error) {
	for blocked := true; blocked && err == nil; {
		s.solveOnSupport(s.move, func(e element) float64 { return -s.slope(e) })
		blocked, err = s.advance(1)
	}
	return err
}

// pass sets the slopes, as if each y were below its kink.
func (s *Solver) pass() {
	s.Passes++
	copy(s.slopes, s.gradient)
	ofU := s.gradient[s.n:]
	width := len(s.Design) / len(ofU)
	slopes, isa := s.slopes[s.First:][:width], kernel.Best()
	for r, g := range ofU {
		isa.AddScaled(slopes, slopes, g, s.Design[r*width:][:width])
	}
}

// excess is the rate at which g falls as an element leaves 0, on the better side.
func (s *Solver) excess(j int) float64 { return max(s.slopes[j], -s.slopes[j]-s.Jump[j]) }

// price makes candidates of the zeros along which g falls fastest. It returns the rate below which others may be better.
func (s *Solver) price() (least float64) {
	s.pass()
	least = roundingShare * max(floats.Norm(s.slopes, math.Inf(1)), floats.Norm(s.gradient[:s.n], math.Inf(1)))
	for _, e := range s.support {
		s.slopes[e.index] = 0
	}
	s.worst, s.candidates = s.worst[:0], s.candidates[:0]
	for j := range s.slopes {
		if s.excess(j) > least {
			s.worst = append(s.worst, j)
		}
	}
	if len(s.worst) > workingSet {
		slices.SortFunc(s.worst, func(a, b int) int { return cmp.Compare(s.excess(b), s.excess(a)) })
		s.worst, least = s.worst[:workingSet], s.excess(s.worst[workingSet])/2
	}
	for _, j := range s.worst {
		s.addCandidate(j, -math.Copysign(1, s.slopes[j]))
	}
	return least
}

// enterCandidates brings in the steepest of them, again and again.
func (s *Solver) enterCandidates(least float64) error {
	for first := true; ; first = false {
		best, steepest := -1, least
		if first { // Rounding must not leave a pass with nothing done.
			steepest = math.Inf(-1)
		}
		for k, e := range s.candidates {
			if rate := -e.sign * s.slope(e); rate > steepest {
				best, steepest = k, rate
			}
		}
		if best < 0 {
			return nil
		}
		if err := s.enter(&s.candidates[best]); err != nil {
			return err
		}
		s.candidates = removed(s.candidates, best)
	}
}

// enter moves an element off its kink, and the support so that its own slopes stay 0. With no
// curvature left that way, the move goes on until another element leaves.
func (s *Solver) enter(e *element) error {
	for len(s.support) < s.MostSupport {
		left, own := s.project(*e)
		length := math.Inf(1)
		if left > dependent*own {
			length = max(-e.sign*s.slope(*e), 0) / left
		}
		clear(s.move)
		weights := s.bent[:len(s.short)]
		copy(weights, s.short)
		s.factor.backward(weights)
		s.combine(s.move, func(k int) float64 { return -e.sign * weights[k] })
		s.move[e.index] = e.sign
		numeric.AddScaled(s.move[s.n:], e.sign, e.column)
		if blocked, err := s.advance(length); err != nil {
			return err
		} else if !blocked {
			s.add(e, left)
			return nil
		}
	}
	return ErrUnsuited
}
