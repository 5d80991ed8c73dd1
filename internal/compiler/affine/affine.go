// Package affine builds the dense matrix of an affine map. Column j is the map at the j-th unit vector less the
// map at 0. That difference is taken on the graph, where the constant terms drop out, so nothing is lost in rounding.
package affine

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

var build = ir.Build

// Matrix has a row for each element of the outputs, and a column for each element of the inputs. It is nil
// unless the graph proves the map affine, or if some value on the way would have more than most numbers.
func Matrix(outputs, inputs []*ir.Node, most int) *ir.Node {
	order, blocks := ir.Sort(outputs...), make([]*ir.Node, len(inputs))
	for j, input := range inputs {
		c := columns{count: input.Size(), of: map[*ir.Node]*ir.Node{}}
		c.of[input] = build.Reshape(identity(c.count), c.shape(input.Shape))
		c.identity = c.of[input].Unshaped()
		for _, n := range order {
			if !slices.ContainsFunc(n.Args, c.varies) {
				continue
			}
			if n.Size()*c.count > most || !n.LinearIn(func(i int) bool { return c.varies(n.Args[i]) }) {
				return nil
			}
			if c.of[n] = c.through(n); c.of[n] == nil {
				return nil
			}
		}
		blocks[j] = join(0, ir.Mapping(func(n *ir.Node) *ir.Node {
			return build.Reshape(c.orZeros(n), prim.Shape{n.Size(), c.count})
		}).All(outputs))
	}
	return join(1, blocks)
}

func join(axis int, parts []*ir.Node) *ir.Node {
	if len(parts) == 1 {
		return parts[0]
	}
	return build.Along(prim.Concat, axis, parts...)
}

func identity(n int) *ir.Node {
	t := prim.NewTensor(prim.Shape{n, n})
	for i := range n {
		t.Data[i*n+i] = 1
	}
	return ir.NewConstant(t)
}

// columns holds each node's change with each element of one input, along a new last axis.
type columns struct {
	count    int
	of       map[*ir.Node]*ir.Node
	identity *ir.Node
}

func (c columns) varies(n *ir.Node) bool { return c.of[n] != nil }

func (c columns) shape(s prim.Shape) prim.Shape { return slices.Concat(s, prim.Shape{c.count}) }

func (c columns) orZeros(n *ir.Node) *ir.Node {
	if c.varies(n) {
		return c.of[n]
	}
	return build.Zeros(c.shape(n.Shape))
}

// through takes a node that is linear in the arguments that vary. It returns nil for an op with no rule here.
func (c columns) through(n *ir.Node) *ir.Node {
	a, b, shape := n.Args[0], n.Args[len(n.Args)-1], c.shape(n.Shape)
	switch {
	case n.Is(prim.Add, prim.Sub) && !c.varies(b), n.Is(prim.Broadcast):
		return build.Broadcast(c.of[a], shape)
	case n.Is(prim.Add) && !c.varies(a):
		return build.Broadcast(c.of[b], shape)
	case n.Is(prim.Sub) && !c.varies(a):
		return build.Broadcast(build.Do(prim.Neg, c.of[b]), shape)
	case n.Elementwise():
		return build.Apply(n.Op, ir.Mapping(func(arg *ir.Node) *ir.Node {
			if c.varies(arg) {
				return c.of[arg]
			}
			return build.Reshape(arg, slices.Concat(arg.Shape, prim.Shape{1}))
		}).All(n.Args)...)
	case n.Is(prim.Reshape):
		return build.Reshape(c.of[a], shape)
	case n.Is(prim.Transpose):
		return build.Transpose(c.of[a], append(slices.Clone(n.Op.Dims), len(n.Shape))...)
	case n.Is(prim.Gather, prim.Scatter):
		return build.Apply(n.Op, c.of[a], b)
	case n.Is(prim.Sum, prim.Cumsum, prim.Slice, prim.Unslice, prim.Concat, prim.SparseProduct):
		return build.Apply(n.Op, ir.Mapping(c.orZeros).All(n.Args)...)
	case n.Is(prim.MatMul) && c.varies(b):
		return c.product(a, n.Op.TransA, c.transposedIf(n.Op.TransB, c.of[b]))
	case n.Is(prim.MatMul): // A·B = (Bᵀ·Aᵀ)ᵀ
		return c.transposedIf(true, c.product(b, !n.Op.TransB, c.transposedIf(!n.Op.TransA, c.of[a])))
	}
	return nil
}

// transposedIf swaps the two axes before that of the columns.
func (c columns) transposedIf(swap bool, n *ir.Node) *ir.Node {
	if !swap {
		return n
	}
	last := len(n.Shape) - 1
	rows, cols := n.Shape[last-2], n.Shape[last-1]
	if rows == 1 || cols == 1 {
		return build.Reshape(n, n.Shape.With(last-2, cols).With(last-1, rows))
	}
	return build.Transpose(n, append(prim.LastAxesSwapped(last), last)...)
}

// product multiplies all the columns by a fixed matrix from the left, as one wide product.
func (c columns) product(fixed *ir.Node, transposed bool, right *ir.Node) *ir.Node {
	last := len(right.Shape) - 1
	rows, _ := prim.MatrixSize(fixed.Shape, transposed)
	wide, shape := right.Shape[:last].With(last-1, right.Shape[last-1]*c.count), right.Shape.With(last-2, rows)
	switch {
	case right.Unshaped() != c.identity || !wide.Equal(c.identity.Shape):
		fixed = build.Product(fixed, transposed, build.Reshape(right, wide), false)
	case transposed:
		fixed = build.Transpose(fixed, 1, 0)
	}
	return build.Reshape(fixed, shape)
}
