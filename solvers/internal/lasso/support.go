package lasso

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/numeric"
	"github.com/csbo/csbo/internal/sparse"
)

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
	return s.along(e, s.gradient) + max(e.sign, 0)*s.jump[e.index]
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
		if d := s.move[e.index]; s.jump[e.index] > 0 && d*e.sign < 0 && -s.z[e.index]/d <= length {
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
