package model

import (
	"slices"

	"gorgonia.org/tensor"
)

// Tensor is a named array of numbers.
type Tensor struct {
	Name string
	// Shape is empty for a scalar.
	Shape tensor.Shape
	// Data is in row-major order. In a sparse tensor it holds only the numbers of the rows of Sparse.
	Data []float64
	// Sparse is nil unless the tensor was asked for as sparse.
	Sparse *Sparse `json:",omitempty"`
}

// Values holds the tensors of one of x, y, η and ξ. Values that the library
// makes are in the order of their declaration; those that it is given are
// matched by name.
type Values []Tensor

// NewValues returns zeroed tensors for the fields, whose sizes must be positive.
func NewValues(fields ...Field) Values {
	values := make(Values, len(fields))
	for i, field := range fields {
		size := 1
		for axis, n := range field.Shape {
			if field.Sparse == nil || axis < len(field.Shape)-1 {
				size *= n
			}
		}
		values[i] = Tensor{Name: field.Name, Shape: slices.Clone(field.Shape), Data: make([]float64, size), Sparse: field.Sparse}
	}
	return values
}

// Get returns the numbers of the named tensor, not a copy, or nil if there is
// no such tensor.
func (v Values) Get(name string) []float64 {
	for i := range v {
		if v[i].Name == name {
			return v[i].Data
		}
	}
	return nil
}

// Clone returns a copy that shares no memory with v, but for sparse matrices.
func (v Values) Clone() Values {
	clone := slices.Clone(v)
	for i, t := range clone {
		clone[i].Shape, clone[i].Data = slices.Clone(t.Shape), slices.Clone(t.Data)
	}
	return clone
}
