package gop

import (
	"errors"
	"slices"

	"github.com/chewxy/hm"
	"gonum.org/v1/gonum/graph/simple"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/internal/compiler/prim"
)

// Nodes builds gorgonia nodes. Its methods panic with an error on bad operands.
var Nodes = prim.Algebra[*gorgonia.Node]{Graph: builder{}}

type builder struct{}

func (builder) Scalar(value float64) *gorgonia.Node { return gorgonia.NewConstant(value) }

func (builder) Shape(node *gorgonia.Node) prim.Shape {
	if node == nil {
		panic(errors.New("an operand is nil: check the error of the gorgonia call that made it"))
	}
	if op, ok := node.Op().(*Op); ok { // spares gorgonia's copy
		return slices.Clip(op.shape)
	}
	return prim.Shape(node.Shape())
}

func (b builder) Apply(primitive prim.Op, args ...*gorgonia.Node) *gorgonia.Node {
	if s := SparseOf(args[0]); s != nil && primitive.Kind == prim.Transpose && slices.Equal(primitive.Dims, prim.LastAxesSwapped(2)) {
		return SparseConstant(s.Matrix(true))
	}
	args = slices.Clone(args)
	for i, arg := range args {
		args[i] = dense(arg)
	}
	op, shapes := &Op{Prim: primitive, operands: args}, make([]prim.Shape, len(args))
	var g *gorgonia.ExprGraph
	for i, arg := range args {
		shapes[i] = b.Shape(arg)
		switch {
		case isLoose(arg):
		case g == nil:
			g = arg.Graph()
		case g != arg.Graph():
			panic(errors.New("an operand is a node of another graph: keep no node between calls"))
		}
	}
	var err error
	if op.shape, err = primitive.Infer(shapes...); err != nil {
		panic(err)
	}
	if g == nil {
		return op.fold(args)
	}
	for i, arg := range args {
		if isLoose(arg) {
			op.operands[i] = place(g, arg)
		}
	}
	node := unique(g, op.shape, tensor.Float64)
	op.hash = node.Hashcode()
	gorgonia.WithOp(op)(node)
	gorgonia.WithChildren(op.operands)(node)
	g.AddNode(node)
	for _, child := range op.operands {
		g.SetEdge(simple.Edge{F: node, T: child})
	}
	if primitive.Kind.Selects() {
		guard(op.operands[0], map[*gorgonia.Node]bool{})
	}
	return node
}

// isLoose reports whether node is a constant that no graph holds.
func isLoose(node *gorgonia.Node) bool { return node.Graph() == nil || node.ID() < 0 }

// place puts a constant on a graph, as a [Literal].
func place(g *gorgonia.ExprGraph, constant *gorgonia.Node) *gorgonia.Node {
	shape := prim.Shape(constant.Shape())
	node := unique(g, shape, tensor.Float64)
	gorgonia.WithOp(&Literal{Op{shape: shape, hash: node.Hashcode()}, constant})(node)
	return g.AddNode(node)
}

// Input adds an input that is merged with no other, whatever its name.
func Input(g *gorgonia.ExprGraph, name string, shape prim.Shape, dtype tensor.Dtype) *gorgonia.Node {
	node := unique(g, shape, dtype)
	gorgonia.WithName(name)(node)
	return g.AddNode(node)
}

// unique returns a node, not yet added to g, whose hash no other node of ours there has.
//
// gorgonia takes two nodes with one 32-bit hash for the same, and keeps the
// first hash that it computes for a node. So the node is hashed while it holds
// nothing but its number, as three bytes, on which FNV-1a is one to one.
func unique(g *gorgonia.ExprGraph, shape prim.Shape, dtype tensor.Dtype) *gorgonia.Node {
	var number int64
	if all := g.AllNodes(); len(all) > 0 {
		number = all[len(all)-1].ID() + 1
	}
	node := new(gorgonia.Node)
	gorgonia.WithName(string([]byte{byte(number), byte(number >> 8), byte(number >> 16)}))(node)
	node.Hashcode()
	gorgonia.WithName("")(node)
	gorgonia.WithShape(shape...)(node)
	gorgonia.WithType(typeOf(shape, dtype))(node)
	gorgonia.In(g)(node)
	return node
}

// commonTypes are those of scalars, vectors and matrices, allocated once.
var commonTypes = [...]hm.Type{tensor.Float64, gorgonia.TensorType{Dims: 1, Of: tensor.Float64}, gorgonia.TensorType{Dims: 2, Of: tensor.Float64}}

func typeOf(shape prim.Shape, dtype tensor.Dtype) hm.Type {
	if dtype == tensor.Float64 && len(shape) < len(commonTypes) {
		return commonTypes[len(shape)]
	}
	if len(shape) == 0 {
		return dtype
	}
	return gorgonia.TensorType{Dims: len(shape), Of: dtype}
}

// IsOwn reports whether node is an [Op] or a [Literal].
func IsOwn(node *gorgonia.Node) bool {
	switch node.Op().(type) {
	case *Op, *Literal:
		return true
	}
	return false
}

// Operands returns the children of a node that this package built of an [Op], or else nil.
func Operands(node *gorgonia.Node) []*gorgonia.Node {
	if op, ok := node.Op().(*Op); ok && op.hash == node.Hashcode() {
		return op.operands
	}
	return nil
}
