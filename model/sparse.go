package model

import "github.com/csbo/csbo/internal/sparse"

// Sparse is a compressed matrix that never changes. A tensor or a field of η or ξ that has one
// stands for some of its rows, which lie along the last axis. Package datasets makes them.
type Sparse sparse.Shared

// Row returns the columns, in ascending order, and the values of one row's entries. They must not be modified.
func (s *Sparse) Row(i int) (columns []int32, values []float64) {
	return (*sparse.Shared)(s).Matrix().Row(i)
}
