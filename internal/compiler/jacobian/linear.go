package jacobian

import (
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/sparse"
)

// linearMap sets m to the matrix of a linear op in operand i.
func (s *step) linearMap(m *sparse.Matrix, i int) error {
	n, operand := s.node, s.operands[i]
	m.Reset(len(operand.Data))
	switch {
	case n.Is(prim.Add, prim.Sub, prim.Neg):
		sign := 1.0
		if n.Is(prim.Neg) || n.Is(prim.Sub) && i == 1 {
			sign = -1
		}
		setDiagonal(m, m.Columns, 0, sign)
	case n.Is(prim.MatMul):
		return s.productMap(m, i)
	case n.Is(prim.Sum):
		_, length, _ := operand.Shape.Split(n.Op.Axis)
		var ones sparse.Matrix
		ones.Reset(length)
		for j := range length {
			ones.Append(j, 1)
		}
		ones.EndRow()
		return s.alongAxis(m, &ones)
	case n.Is(prim.SparseProduct):
		return s.alongAxis(m, n.Op.Sparse.Matrix(n.Op.TransA))
	case n.Is(prim.RowsProduct):
		var rows, columns sparse.Matrix
		all := n.Op.Sparse.Matrix(false)
		rows.Reset(all.Columns)
		rows.AppendPicked(all, s.operands[1].Data)
		if !n.Op.TransA {
			return s.alongAxis(m, &rows)
		}
		columns.Transpose(&rows)
		return s.alongAxis(m, &columns)
	case n.Is(prim.Scatter):
		var picks, sums sparse.Matrix
		picks.Reset(n.Op.Length)
		for _, index := range s.operands[1].Data {
			picks.Append(int(index), 1)
			picks.EndRow()
		}
		sums.Transpose(&picks)
		return s.alongAxis(m, &sums)
	default:
		return s.movement(m, i)
	}
	return nil
}

// setDiagonal appends rows with one entry each, from a first column on.
func setDiagonal(m *sparse.Matrix, rows, first int, value float64) {
	m.Grow(rows)
	for j := range rows {
		m.Append(first+j, value)
		m.EndRow()
	}
}

// movement reads an op that only moves elements, by running it on their numbers, counted from 1.
func (s *step) movement(m *sparse.Matrix, i int) error {
	operands, out := make([]prim.Tensor, len(s.operands)), prim.NewTensor(s.node.Shape)
	for k, operand := range s.operands {
		if operands[k] = operand; k == 0 || s.node.Is(prim.Concat) {
			operands[k] = prim.NewTensor(operand.Shape)
		}
	}
	for j := range operands[i].Data {
		operands[i].Data[j] = float64(j + 1)
	}
	if err := s.node.Op.Eval(out, operands); err != nil {
		return err
	}
	m.Grow(len(out.Data))
	for _, from := range out.Data {
		if from > 0 {
			m.Append(int(from)-1, 1)
		}
		m.EndRow()
	}
	return nil
}

// alongAxis repeats a matrix for each line along the op's axis.
func (s *step) alongAxis(m, line *sparse.Matrix) error {
	outer, length, inner := s.operands[0].Shape.Split(s.node.Op.Axis)
	if err := s.reserve(m, outer*inner*len(line.Index)); err != nil {
		return err
	}
	for o := range outer {
		for row := range line.Rows() {
			index, value := line.Row(row)
			for k := range inner {
				for e, j := range index {
					m.Append((o*length+int(j))*inner+k, value[e])
				}
				m.EndRow()
			}
		}
	}
	return nil
}

// productMap leaves out the zeros of a constant, and of data that are mostly zeros. Those of other data are
// likely chance, and leaving them out would give each context a pattern of its own.
func (s *step) productMap(m *sparse.Matrix, i int) error {
	op, factor, entries := s.node.Op, s.operands[1-i].Data, 0
	for _, v := range factor {
		if v != 0 {
			entries++
		}
	}
	keepZeros := s.node.Args[1-i].Form != ir.Constant && 2*entries > len(factor)
	if keepZeros {
		entries = len(factor)
	}
	height, depth := prim.MatrixSize(s.operands[0].Shape, op.TransA)
	_, width := prim.MatrixSize(s.operands[1].Shape, op.TransB)
	if err := s.reserve(m, entries*[2]int{height, width}[i]); err != nil {
		return err
	}
	// An operand's element for a term lies at its start plus the term's number times its stride.
	rowA, termA, termB, columnB := depth, 1, width, 1
	if op.TransA {
		rowA, termA = 1, height
	}
	if op.TransB {
		termB, columnB = 1, depth
	}
	strides := [2]int{termA, termB}
	for element := range s.node.Size() {
		stack, row, column := element/(height*width), element/width%height, element%width
		starts := [2]int{stack*height*depth + row*rowA, stack*depth*width + column*columnB}
		for term := range depth {
			if v := factor[starts[1-i]+term*strides[1-i]]; v != 0 || keepZeros {
				m.Append(starts[i]+term*strides[i], v)
			}
		}
		m.EndRow()
	}
	return nil
}
