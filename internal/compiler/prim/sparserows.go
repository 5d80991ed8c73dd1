package prim

import (
	"fmt"
	"slices"

	"github.com/csbo/csbo/internal/sparse"
)

// NewColumn takes the matrix of a sparse column of data. Its name tells it from the model's others.
func NewColumn(name string, m *sparse.Matrix) *Sparse { return &Sparse{Digest: name, matrix: m} }

// EntriesPerRow is the mean over the matrix.
func (s *Sparse) EntriesPerRow() float64 {
	return float64(len(s.matrix.Index)) / float64(s.matrix.Rows())
}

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

func rowsProductValue(op *Op, out Tensor, args []Tensor) error {
	m, x, picks, width := op.Sparse.matrix, args[0].Data, args[1].Data, out.Shape[1]
	if err := m.CheckPicks(picks); err != nil {
		return err
	}
	clear(out.Data)
	for i, pick := range picks {
		row := m.Slice(int(pick), int(pick)+1)
		switch {
		case op.TransA:
			row.AddTransposedBlockProduct(out.Data, x[i*width:], width)
		case i > 0 && pick == picks[i-1]: // Padding repeats a row, which may be a long one.
			copy(out.Data[i*width:][:width], out.Data[(i-1)*width:])
		default:
			row.AddBlockProduct(out.Data[i*width:], x, width)
		}
	}
	return nil
}

func rowsProductRule(g pullback) node {
	g.op.TransA = !g.op.TransA
	return g.Apply(g.op, g.d, g.b)
}
