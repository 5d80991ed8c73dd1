package prim

import (
	"crypto/sha256"
	encoding "encoding/binary"
	"fmt"
	"math"

	"github.com/csbo/csbo/internal/sparse"
)

// Sparse is a constant matrix as an op's attribute.
type Sparse struct {
	// Digest tells apart matrices with other contents.
	Digest string

	matrix, transposed *sparse.Matrix
	// squared is set for a column of data.
	squared func() *Sparse
}

// NewSparse takes a matrix that will not change.
func NewSparse(m *sparse.Matrix) *Sparse {
	bytes := make([]byte, 0, 8*len(m.Start)+sparse.EntryBytes*len(m.Index))
	for _, start := range m.Start {
		bytes = encoding.LittleEndian.AppendUint64(bytes, uint64(start))
	}
	for e, j := range m.Index {
		bytes = encoding.LittleEndian.AppendUint64(encoding.LittleEndian.AppendUint32(bytes, uint32(j)), math.Float64bits(m.Value[e]))
	}
	s := &Sparse{fmt.Sprintf("sparse(%d,%d) %x", m.Rows(), m.Columns, sha256.Sum256(bytes)), m, new(sparse.Matrix), nil}
	s.transposed.Transpose(m)
	return s
}

func (s *Sparse) String() string { return s.Digest }

// Matrix returns the matrix, or its transpose.
func (s *Sparse) Matrix(transposed bool) *sparse.Matrix {
	if transposed {
		return s.transposed
	}
	return s.matrix
}

func sparseProductShape(op Op, args []Shape) (Shape, error) {
	m := op.Sparse.Matrix(op.TransA)
	if args[0][op.Axis] != m.Columns {
		return nil, fmt.Errorf("shape mismatch: axis %d of %v must have %d elements", op.Axis, args[0], m.Columns)
	}
	return args[0].With(op.Axis, m.Rows()), nil
}

func sparseProductValue(op *Op, out Tensor, args []Tensor) error {
	m := op.Sparse.Matrix(op.TransA)
	outer, n, inner := args[0].Shape.Split(op.Axis)
	clear(out.Data)
	for o := range outer {
		m.AddBlockProduct(out.Data[o*m.Rows()*inner:], args[0].Data[o*n*inner:], inner)
	}
	return nil
}

func sparseProductRule(g pullback) node {
	g.op.TransA = !g.op.TransA
	return g.Apply(g.op, g.d)
}
