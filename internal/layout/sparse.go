package layout

import (
	"fmt"

	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/sparse"
	"github.com/csbo/csbo/model"
)

// A sparse tensor is held as the numbers of its rows, so all that draws, pads and stacks samples sees a narrow dense one.

// Matrix returns the rows that a sparse tensor picks from.
func Matrix(s *model.Sparse) *sparse.Matrix { return (*sparse.Shared)(s).Matrix() }

// held is the shape of a field's numbers in a vector.
func held(field model.Field) prim.Shape {
	if field.Sparse != nil {
		return prim.Shape(field.Shape[:len(field.Shape)-1])
	}
	return prim.Shape(field.Shape)
}

// CheckSparse refuses a field whose shape does not fit its sparse matrix, if it has one.
func CheckSparse(field model.Field) error {
	if field.Sparse == nil {
		return nil
	}
	if width, last := Matrix(field.Sparse).Columns, len(field.Shape)-1; last < 0 || field.Shape[last] != width || width == 0 {
		return fmt.Errorf("%q has shape %v, but its last axis must have the %d columns of its sparse matrix", field.Name, prim.Shape(field.Shape), width)
	}
	return nil
}

// Tensor names some numbers as tensor i.
func (l Layout) Tensor(i int, data []float64) model.Tensor {
	field := l.Fields[i]
	return model.Tensor{Name: field.Name, Shape: append([]int{}, field.Shape...), Data: data, Sparse: field.Sparse}
}

// CheckMatrix refuses a tensor that is not dense or sparse as tensor i is, or that picks rows which its matrix lacks.
func (l Layout) CheckMatrix(i int, t model.Tensor) (err error) {
	switch own := l.Fields[i].Sparse; {
	case t.Sparse != own:
		return fmt.Errorf("%s %q must have the Sparse of its field: the same matrix, or none", l.Role, t.Name)
	case own != nil:
		err = Matrix(own).CheckPicks(t.Data)
	}
	if err != nil {
		return fmt.Errorf("%s %q: %w", l.Role, t.Name, err)
	}
	return nil
}

// OneMatrix returns samples in which the sparse tensors of each name share a matrix. It copies their rows only if they do not yet.
func OneMatrix(samples []model.Values) ([]model.Values, error) {
	for _, first := range samples[0] {
		differs := false
		for _, sample := range samples {
			for _, t := range sample {
				differs = differs || t.Name == first.Name && first.Sparse != nil && t.Sparse != first.Sparse
			}
		}
		if !differs {
			continue
		}
		var err error
		if samples, err = joinMatrices(samples, first); err != nil {
			return nil, err
		}
	}
	return samples, nil
}

func joinMatrices(samples []model.Values, first model.Tensor) ([]model.Values, error) {
	shared, joined := sparse.Share(new(sparse.Matrix)), make([]model.Values, len(samples))
	all := shared.Matrix()
	all.Reset(Matrix(first.Sparse).Columns)
	for s, sample := range samples {
		for _, t := range sample {
			if t.Name == first.Name && t.Sparse != nil && Matrix(t.Sparse).Columns == all.Columns {
				if err := Matrix(t.Sparse).CheckPicks(t.Data); err != nil {
					return nil, fmt.Errorf("eta %q: %w", t.Name, err)
				}
				all.AppendPicked(Matrix(t.Sparse), t.Data)
				t.Sparse, t.Data = (*model.Sparse)(shared), make([]float64, len(t.Data))
				for i := range t.Data {
					t.Data[i] = float64(all.Rows() - len(t.Data) + i)
				}
			}
			joined[s] = append(joined[s], t)
		}
	}
	return joined, nil
}
