package passes

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// A scatter stays sparse if its result has at least sparseFrom elements, and fills at most one in sparsity.
const sparseFrom, sparsity = 512, 4

// keepSparse moves sums and products inside the scatters that are gradients of
// gathers, so that y − β·scatter(d, i) adds −β·d to the rows i of y and touches no other.
func keepSparse(p ir.Program) ir.Program {
	order := ir.Sort(p.Roots()...)
	if !slices.ContainsFunc(order, isSparse) {
		return p
	}
	uses := countUses(p, order)
	return p.Map(ir.Memoize(func(self ir.Mapping, n *ir.Node) *ir.Node {
		under := self.Under(n)
		if isSparse(n) {
			return sparseSum{n.Op.Axis, n.Shape, build.Scalar(0), under.Args}.node()
		}
		if !n.Is(prim.Add, prim.Sub, prim.Mul, prim.Div, prim.Neg) {
			return under
		}
		var sums [2]*sparseSum
		for i, arg := range under.Args {
			// Opening a sum that others read would compute its dense part twice.
			if s := arg.Unshaped(); s.Form == ir.ScatterAdd && s.Size() == n.Size() &&
				(s.Args[0].Equals(0) || uses[n.Args[i]] == 1 && uses[n.Args[i].Unshaped()] == 1) {
				sums[i] = &sparseSum{s.Op.Axis, s.Shape, s.Args[0], s.Args[1:]}
			}
		}
		if sum, ok := applyToSums(under, sums[0], sums[1]); ok {
			return simple.Reshape(sum.node(), n.Shape)
		}
		return under
	}))
}

func isSparse(n *ir.Node) bool {
	return n.Is(prim.Scatter) && n.Size() >= max(sparseFrom, sparsity*n.Args[0].Size())
}

// sparseSum is dense + Σ scatter(rows, indices), over the pairs in scatters.
type sparseSum struct {
	axis     int
	shape    prim.Shape
	dense    *ir.Node
	scatters []*ir.Node
}

func (s sparseSum) node() *ir.Node {
	dense := s.dense
	if !dense.Equals(0) {
		dense = simple.Broadcast(dense, s.shape)
	}
	n := &ir.Node{Form: ir.ScatterAdd, Shape: s.shape, Op: prim.Op{Axis: s.axis}}
	return n.With(append([]*ir.Node{dense}, s.scatters...)...)
}

// applyToSums computes n, given those of its operands that are sparse sums.
func applyToSums(n *ir.Node, a, b *sparseSum) (sum sparseSum, ok bool) {
	other := n.Args[len(n.Args)-1]
	switch {
	case a == nil && b == nil:
		return sum, false
	case n.Is(prim.Sub):
		if other = simple.Do(prim.Neg, other); b != nil {
			*b = b.times(prim.Mul, build.Scalar(-1))
		}
	case n.Is(prim.Neg):
		other = build.Scalar(-1)
	}
	if a != nil && b != nil && n.Is(prim.Add, prim.Sub) && a.axis == b.axis && a.shape.Equal(b.shape) {
		return a.plus(*b), true
	}
	if a == nil && !n.Is(prim.Div) {
		a, other = b, n.Args[0]
	}
	switch {
	case a == nil:
		return sum, false
	case other.Size() == 1:
		other = simple.Reshape(other, nil)
	case other.Size() == n.Size():
		other = simple.Reshape(other, a.shape)
	default:
		return sum, false
	}
	switch {
	case n.Is(prim.Add, prim.Sub):
		return a.plus(sparseSum{dense: other}), true
	case n.Is(prim.Div):
		return a.times(prim.Div, other), true
	}
	return a.times(prim.Mul, other), true
}

// plus adds up the rows of scatters that have the same indices.
func (s sparseSum) plus(other sparseSum) sparseSum {
	s.dense, s.scatters = simple.Do(prim.Add, s.dense, other.dense), slices.Clone(s.scatters)
	for pair := range slices.Chunk(other.scatters, 2) {
		if i := slices.Index(s.scatters, pair[1]); i%2 == 1 {
			s.scatters[i-1] = simple.Do(prim.Add, s.scatters[i-1], pair[0])
		} else {
			s.scatters = append(s.scatters, pair...)
		}
	}
	return s
}

// times multiplies or divides by a number, or by a tensor of the sum's shape.
func (s sparseSum) times(kind prim.Kind, factor *ir.Node) sparseSum {
	if !s.dense.Equals(0) {
		s.dense = simple.Do(kind, s.dense, factor)
	}
	s.scatters = slices.Clone(s.scatters)
	for pair := range slices.Chunk(s.scatters, 2) {
		picked := factor
		if factor.Size() > 1 {
			picked = build.Along(prim.Gather, s.axis, factor, pair[1])
		}
		pair[0] = simple.Do(kind, pair[0], picked)
	}
	return s
}
