package prim

import (
	"fmt"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/sparse"
)

// NewColumn takes the matrix of a sparse column of data. Its name tells it from the model's others.
func NewColumn(name string, m *sparse.Matrix) *Sparse {
	return &Sparse{Digest: name, matrix: m, squared: sync.OnceValue(func() *Sparse {
		Reserve(1, "the squares of "+name, Shape{len(m.Value)})
		squares := *m
		squares.Value = floats.MulTo(make([]float64, len(m.Value)), m.Value, m.Value)
		return NewColumn(name+"²", &squares)
	})}
}

// Squared returns the column of the squares of a column's entries.
func (s *Sparse) Squared() *Sparse { return s.squared() }

func sparseRowsShape(op Op, args []Shape) (Shape, error) {
	return slices.Concat(args[0], Shape{op.Sparse.matrix.Columns}), nil
}

func sparseRowsValue(op *Op, out Tensor, args []Tensor) error {
	m := op.Sparse.matrix
	if err := m.CheckPicks(args[0].Data); err != nil {
		return err
	}
	clear(out.Data)
	for i, pick := range args[0].Data {
		index, value := m.Row(int(pick))
		for e, j := range index {
			out.Data[i*m.Columns+int(j)] = value[e]
		}
	}
	return nil
}

func rowsProductShape(op Op, args []Shape) (Shape, error) {
	rows, depth := args[1].Size(), op.Sparse.matrix.Columns
	if op.TransA {
		rows, depth = depth, rows
	}
	if len(args[0]) != 2 || args[0][0] != depth {
		return nil, fmt.Errorf("shape mismatch: %v must be a matrix of %d rows", args[0], depth)
	}
	return args[0].With(0, rows), nil
}

// RowKernel adds to out the product of one row of a sparse matrix, or of its transpose, with x. Both are row-major, of that width.
type RowKernel func(m *sparse.Matrix, row int, out, x []float64, width int)

func rowsProductValue(op *Op, out Tensor, args []Tensor) error {
	return op.MultiplyRows(out, args[0].Data, args[1].Data, func(m *sparse.Matrix, i int, out, x []float64, width int) {
		if row := m.Slice(i, i+1); op.TransA {
			row.AddTransposedBlockProduct(out, x, width)
		} else {
			row.AddBlockProduct(out, x, width)
		}
	})
}

// MultiplyRows computes a RowsProduct with a kernel. The copies of a row that pad a context cost nothing, however long it is.
func (op *Op) MultiplyRows(out Tensor, x, picks []float64, add RowKernel) error {
	m, width := op.Sparse.matrix, out.Shape[1]
	if err := m.CheckPicks(picks); err != nil {
		return err
	}
	clear(out.Data)
	for i, pick := range picks {
		switch {
		case op.TransA:
			if factors := x[i*width:][:width]; slices.ContainsFunc(factors, func(v float64) bool { return v != 0 }) {
				add(m, int(pick), out.Data, factors, width)
			}
		case i > 0 && pick == picks[i-1]:
			copy(out.Data[i*width:][:width], out.Data[(i-1)*width:])
		default:
			add(m, int(pick), out.Data[i*width:][:width], x, width)
		}
	}
	return nil
}

func rowsProductRule(g pullback) node {
	g.op.TransA = !g.op.TransA
	return g.Apply(g.op, g.d, g.b)
}
