package passes

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// simplify folds constants, drops ops that do nothing, and delays broadcasts.
func simplify(p ir.Program) ir.Program { return p.BottomUp(simplified) }

// simple builds nodes that are already simplified.
var simple = prim.Algebra[*ir.Node]{Graph: simplifier{build.Graph}}

type simplifier struct{ prim.Graph[*ir.Node] }

func (s simplifier) Apply(op prim.Op, args ...*ir.Node) *ir.Node {
	return simplified(s.Graph.Apply(op, args...))
}

// simplified rewrites a node whose arguments are simplified.
func simplified(n *ir.Node) *ir.Node {
	if n.Form != ir.Primitive {
		return n
	}
	if constant := folded(n); constant != nil {
		return constant
	}
	if n.Elementwise() {
		return simplifiedElementwise(n)
	}
	a := n.Args[0]
	switch n.Op.Kind {
	case prim.Reshape:
		if a.Is(prim.Reshape) || a.Shape.Equal(n.Shape) {
			return simple.Reshape(a.Unshaped(), n.Shape)
		}
		if a.Is(prim.Broadcast) && a.Args[0].Size() == 1 {
			return simple.Broadcast(simple.Reshape(a.Args[0], nil), n.Shape)
		}
		if a.Is(prim.Broadcast) {
			if shape := beforeBroadcast(a.Args[0].Shape.Padded(len(a.Shape)), a.Shape, n.Shape); shape != nil {
				return simple.Broadcast(simple.Reshape(a.Args[0], shape), n.Shape)
			}
		}
	case prim.Broadcast:
		if a.Is(prim.Broadcast) {
			return simple.Broadcast(a.Args[0], n.Shape)
		}
		fallthrough
	case prim.Sum, prim.Max, prim.LogSumExp, prim.Slice, prim.Unslice, prim.Concat:
		if a.Size() == n.Size() {
			return simple.Reshape(a, n.Shape)
		}
	case prim.Transpose:
		return simplifiedTranspose(n)
	case prim.MaxPool: // the two commute, and there is then less to rectify
		if a.Is(prim.ReLU) && a == n.Args[1] {
			return simple.Do(prim.ReLU, simple.Apply(n.Op, a.Args[0], a.Args[0]))
		}
	case prim.MatMul:
		return simplifiedProduct(n)
	}
	return n
}

// beforeBroadcast gives the shape that broadcasts to reshaped as small does to
// whole. It is nil unless the reshape only splits axes, or adds or drops those of size 1.
func beforeBroadcast(small, whole, reshaped prim.Shape) prim.Shape {
	shape := make(prim.Shape, 0, len(reshaped))
	for axis, size := range whole {
		for size > 1 {
			next := reshaped[len(shape)]
			if size%next != 0 {
				return nil
			}
			shape, size = append(shape, min(next, small[axis])), size/next
		}
	}
	return append(shape, reshaped[len(shape):]...)
}

// folded computes an op of constants. It leaves broadcasts, which cost nothing
// once fused, and errors, which belong to the run.
func folded(n *ir.Node) *ir.Node {
	if n.Is(prim.Broadcast) {
		return nil
	}
	var args []prim.Tensor
	for _, arg := range n.Args {
		if arg.Form != ir.Constant {
			return nil
		}
		args = append(args, prim.Tensor{Shape: arg.Shape, Data: arg.Data})
	}
	if n.Is(prim.Reshape) || n.Is(prim.Transpose) && slices.Contains(n.Shape, n.Size()) { // no element moves
		return ir.NewConstant(prim.Tensor{Shape: n.Shape, Data: args[0].Data})
	}
	prim.Reserve(1, n.Op, n.Shape)
	out := prim.NewTensor(n.Shape)
	if n.Op.Eval(out, args) != nil {
		return nil
	}
	return ir.NewConstant(out)
}

func simplifiedElementwise(n *ir.Node) *ir.Node {
	if i := slices.IndexFunc(n.Args, func(arg *ir.Node) bool { return arg.Is(prim.Broadcast) }); i >= 0 {
		args := slices.Clone(n.Args)
		args[i] = args[i].Args[0]
		return simple.Broadcast(simple.Apply(n.Op, args...), n.Shape)
	}
	a, b := n.Args[0], n.Args[len(n.Args)-1]
	switch {
	case n.Is(prim.Neg) && a.Is(prim.Neg):
		return a.Args[0]
	case n.Is(prim.Add) && a.Equals(0), n.Is(prim.Mul) && a.Equals(1):
		return simple.Reshape(b, n.Shape)
	case n.Is(prim.Add, prim.Sub) && b.Equals(0), n.Is(prim.Mul, prim.Div, prim.Pow) && b.Equals(1):
		return simple.Reshape(a, n.Shape)
	case isNot(n) && isNot(a) && a.Args[0].Is(prim.Less, prim.LessEq, prim.Equal):
		return simple.Reshape(a.Args[0], n.Shape)
	case n.Is(prim.Pow) && b.Equals(2):
		return simple.Reshape(simple.Do(prim.Square, a), n.Shape)
	}
	return n
}

// isNot matches the logical not of a condition.
func isNot(n *ir.Node) bool { return n.Is(prim.Equal) && n.Args[1].Equals(0) }

func simplifiedTranspose(n *ir.Node) *ir.Node {
	a := n.Args[0]
	moved := slices.DeleteFunc(slices.Clone(n.Op.Dims), func(axis int) bool { return a.Shape[axis] == 1 })
	if slices.IsSorted(moved) {
		return simple.Reshape(a, n.Shape)
	}
	if a.Is(prim.Transpose) {
		order := make([]int, len(n.Op.Dims))
		for i, axis := range n.Op.Dims {
			order[i] = a.Op.Dims[axis]
		}
		return simple.Transpose(a.Args[0], order...)
	}
	return n
}

func simplifiedProduct(n *ir.Node) *ir.Node {
	a, b := n.Args[0], n.Args[1]
	switch {
	case swapsLastAxes(a):
		return simple.Product(a.Args[0], !n.Op.TransA, b, n.Op.TransB)
	case swapsLastAxes(b):
		return simple.Product(a, n.Op.TransA, b.Args[0], !n.Op.TransB)
	case a.Size() == 1:
		return simple.Do(prim.Mul, a, simple.Reshape(b, n.Shape))
	case b.Size() == 1:
		return simple.Do(prim.Mul, b, simple.Reshape(a, n.Shape))
	}
	return n
}

func swapsLastAxes(n *ir.Node) bool {
	return n.Is(prim.Transpose) && slices.Equal(n.Op.Dims, prim.LastAxesSwapped(len(n.Shape)))
}

// transposed swaps the last two axes, which for a vector is only a reshape.
func transposed(n *ir.Node) *ir.Node {
	return simple.Transpose(n, prim.LastAxesSwapped(len(n.Shape))...)
}
