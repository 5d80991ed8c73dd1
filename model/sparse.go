package model

import (
	"errors"
	"fmt"

	"gorgonia.org/tensor"

	"github.com/csbo/csbo/internal/sparse"
)

// Sparse is a compressed matrix that never changes. A tensor or a field of η or ξ that has one
// stands for some of its rows, which lie along the last axis. Package datasets makes them.
type Sparse sparse.Shared

// Row returns the columns, in ascending order, and the values of one row's entries. They must not be modified.
func (s *Sparse) Row(i int) (columns []int32, values []float64) {
	return (*sparse.Shared)(s).Matrix().Row(i)
}

var errEncoded = errors.New("a sparse matrix cannot be encoded with gob: send its entries")

// GobEncode refuses. Without it, gob would refuse dense tensors too.
func (*Sparse) GobEncode() ([]byte, error) { return nil, errEncoded }

// GobDecode refuses, as [Sparse.GobEncode] does.
func (*Sparse) GobDecode([]byte) error { return errEncoded }

// Format prints a field's name and shape, and then whether it is sparse.
func (f Field) Format(state fmt.State, verb rune) {
	format(state, verb, f.Sparse, struct {
		Name  string
		Shape tensor.Shape
	}{f.Name, f.Shape})
}

// Format prints a tensor's name, shape and Data, and then whether it is sparse.
func (t Tensor) Format(state fmt.State, verb rune) {
	format(state, verb, t.Sparse, struct {
		Name  string
		Shape tensor.Shape
		Data  []float64
	}{t.Name, t.Shape, t.Data})
}

func format(state fmt.State, verb rune, matrix *Sparse, rest any) {
	_, _ = fmt.Fprintf(state, fmt.FormatString(state, verb), rest)
	if matrix != nil {
		_, _ = fmt.Fprint(state, "(sparse)")
	}
}
