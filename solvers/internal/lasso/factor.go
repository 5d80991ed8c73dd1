package lasso

import (
	"math"
	"slices"

	"github.com/csbo/csbo/internal/numeric"
)

// factor is the lower triangular L of a matrix L·Lᵀ that gains and loses a row and column at a time.
// Row i has i + 1 elements. The memory of rows that were lost lies beyond its length.
type factor [][]float64

// forward replaces v with L⁻¹·v.
func (f factor) forward(v []float64) {
	for i, row := range f {
		v[i] = (v[i] - numeric.Dot(row[:i], v[:i])) / row[i]
	}
}

// backward replaces v with L⁻ᵀ·v.
func (f factor) backward(v []float64) {
	for i, row := range slices.Backward(f) {
		v[i] /= row[i]
		numeric.AddScaled(v[:i], -v[i], row[:i])
	}
}

// add appends a row.
func (f *factor) add(row []float64, diagonal float64) {
	*f = extended(*f)
	last := &(*f)[len(*f)-1]
	*last = append(append((*last)[:0], row...), diagonal)
}

// extended has one more element, which is what that memory last held.
func extended[T any](s []T) []T { return slices.Grow(s, 1)[:len(s)+1] }

// removed moves element k beyond the slice's length.
func removed[T any](s []T, k int) []T {
	lost := s[k]
	copy(s[k:], s[k+1:])
	s[len(s)-1] = lost
	return s[:len(s)-1]
}

// remove deletes row and column k of the matrix. Givens' rotations then clear the one element that each later row has too many.
func (f *factor) remove(k int) {
	*f = removed(*f, k)
	for i, rows := k, *f; i < len(rows); i++ {
		length := math.Hypot(rows[i][i], rows[i][i+1])
		cos, sin := rows[i][i]/length, rows[i][i+1]/length
		for _, row := range rows[i:] {
			row[i], row[i+1] = cos*row[i]+sin*row[i+1], cos*row[i+1]-sin*row[i]
		}
		rows[i] = rows[i][:i+1]
	}
}
