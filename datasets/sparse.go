package datasets

import (
	"fmt"
	"slices"

	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/internal/sparse"
	"github.com/csbo/csbo/model"
)

// Sparse returns a column of shape (n, d) with values[k] at (rows[k], columns[k]), counted from 0, and
// zeros elsewhere. Repeated entries add. Its memory, and the time of ops.MatMul, follow its entries.
//
// The tensor's Data holds only the numbers of its rows, so row i's entries are t.Sparse.Row(int(t.Data[i])), and
// [Take] and samples copy no entries.
//
// An op that needs dense rows gets them a sample or a block at a time. autodiff.Function.Eval makes all of its rows
// dense for such an op, and refuses the column if they would not fit. Eval and solvers.Adapter.Adapt compile once
// for each new matrix, so give them many rows at once. [NewFrame], [Neighbours], [SaveNPZ] and the polynomial and
// Fourier bases refuse a sparse column.
func Sparse(name string, rows, columns []int, values []float64, n, d int) (model.Tensor, error) {
	column, err := fromTriplets(name, rows, columns, values, n, d)
	if err != nil {
		return model.Tensor{}, fmt.Errorf("datasets: sparse column %q: %w", name, err)
	}
	return column, nil
}

func fromTriplets(name string, rows, columns []int, values []float64, n, d int) (model.Tensor, error) {
	if err := sparse.CheckTriplets([]int{n, d}, rows, columns, values); err != nil {
		return model.Tensor{}, err
	}
	const copies = 3 // while the entries are sorted
	if err := reserveSparse(copies*n, copies*len(values)); err != nil {
		return model.Tensor{}, err
	}
	m := sparse.FromTriplets(n, d, rows, columns, values)
	if e := slices.IndexFunc(m.Value, notFinite); e >= 0 {
		return model.Tensor{}, fmt.Errorf("repeated entries in column %d add up to %v: rescale them", m.Index[e], m.Value[e])
	}
	return sparseColumn(name, m), nil
}

// sparseBytes is the memory of a sparse column: its entries, and each row's start and number.
func sparseBytes(rows, entries int) float64 {
	return 2*memory.Number*float64(rows) + sparse.EntryBytes*float64(entries)
}

func reserveSparse(rows, entries int) error {
	return memory.Check(sparseBytes(rows, entries), func() (string, string) {
		return "a sparse column", "keep fewer rows or entries"
	})
}

// sparseColumn takes over a matrix whose rows are sorted and finite.
func sparseColumn(name string, m *sparse.Matrix) model.Tensor {
	column := Vector(name, upTo(m.Rows()))
	column.Shape, column.Sparse = []int{m.Rows(), m.Columns}, (*model.Sparse)(sparse.Share(m))
	return column
}

// checkSparse is checkSize for a sparse column.
func checkSparse(t model.Tensor) error {
	if err := layout.CheckSparse(fieldOf(t, t.Shape)); err != nil {
		return err
	}
	if len(t.Shape) != 2 || len(t.Data) != t.Shape[0] {
		return fmt.Errorf("the sparse column %q has shape %v and %d numbers in Data, which must hold one for each row", t.Name, t.Shape, len(t.Data))
	}
	if err := layout.Matrix(t.Sparse).CheckPicks(t.Data); err != nil {
		return fmt.Errorf("column %q: %w", t.Name, err)
	}
	return nil
}

// refuseSparse is for a function that reads every element of its tensors.
func refuseSparse(function string, tensors ...model.Tensor) error {
	if i := slices.IndexFunc(tensors, func(t model.Tensor) bool { return t.Sparse != nil }); i >= 0 {
		return fmt.Errorf("%q is sparse, and %s takes only dense tensors: load or encode it without Sparse", tensors[i].Name, function)
	}
	return nil
}

// fieldOf declares some rows of a column.
func fieldOf(column model.Tensor, shape []int) model.Field {
	return model.Field{Name: column.Name, Shape: shape, Sparse: column.Sparse}
}
