// Package ir is the compiler's form of an expression: an immutable graph of
// primitive operations on tensors of known shapes.
package ir

import (
	"fmt"
	"slices"

	"github.com/csbo/csbo/internal/compiler/prim"
)

// Stage says how often a value changes.
type Stage uint8

// The stages, from the rarest change to the most frequent.
const (
	Fixed   Stage = iota // never
	Outer                // with x
	Context              // with ξ and λ
	Inner                // at every run
)

// Form says which of a node's fields define it.
type Form uint8

// The forms. The last four exist only after the passes.
const (
	Primitive Form = iota // Op
	Input                 // Slot and Group
	Constant              // Data
	Foreign               // Foreign
	// Combine is a sum of elementwise products, with broadcasting. Terms gives
	// the number of factors in each, and Args lists the factors in order.
	Combine
	// Gemm is a sum of matrix products and of scaled matrices. Args lists the
	// pair (A, B) for each of TransA, then pairs of a scalar and a matrix.
	Gemm
	// ScatterAdd is its first argument, which has its shape or is the number 0, plus a
	// scatter along Op.Axis for each pair of rows and indices that follows.
	ScatterAdd
	// View is the Slice in Op, left in its argument's memory with gaps. Only elementwise nodes read it.
	View
)

// Node is one value.
type Node struct {
	Args  []*Node
	Shape prim.Shape
	Form  Form
	// Stage is the latest of the arguments' stages.
	Stage Stage
	// PerContext says whether contexts that run side by side each have their own value.
	PerContext bool
	// Transposed says that the compiler chose to store an input of a Group transposed.
	Transposed bool

	Op prim.Op
	// Slot names the memory that an input reads.
	Slot string
	// Group is set on inputs whose layout the compiler may choose, once for
	// all inputs and outputs of that group.
	Group   string
	Data    []float64
	Foreign ForeignOp
	Terms   []int
	TransA  []bool
}

// ForeignOp is an operation that the compiler does not know. Equal values are the same op.
type ForeignOp interface {
	fmt.Stringer
	Eval(out prim.Tensor, args []prim.Tensor) error
	Differentiable(i int) bool
	// Gradients builds the gradient in each of out's arguments, given d in out.
	Gradients(out, d *Node) ([]*Node, error)
}

// NewInput returns an input. Two inputs are never the same node, even of one slot.
func NewInput(slot string, shape prim.Shape, stage Stage, perContext bool) *Node {
	return &Node{Form: Input, Slot: slot, Shape: shape, Stage: stage, PerContext: perContext}
}

// NewConstant returns a constant that shares t's memory.
func NewConstant(t prim.Tensor) *Node { return &Node{Form: Constant, Shape: t.Shape, Data: t.Data} }

// With returns a node like n on other arguments of the same shapes.
func (n *Node) With(args ...*Node) *Node {
	if slices.Equal(args, n.Args) {
		return n
	}
	changed := *n
	return changed.adopt(args)
}

func (n *Node) adopt(args []*Node) *Node {
	n.Args, n.Stage, n.PerContext = args, Fixed, false
	for _, arg := range args {
		n.Stage = max(n.Stage, arg.Stage)
		n.PerContext = n.PerContext || arg.PerContext
	}
	return n
}

// Is reports whether n is a primitive of one of the kinds.
func (n *Node) Is(kinds ...prim.Kind) bool {
	return n.Form == Primitive && slices.Contains(kinds, n.Op.Kind)
}

// Elementwise reports whether n is an elementwise primitive.
func (n *Node) Elementwise() bool { return n.Form == Primitive && n.Op.Kind.Elementwise() }

// Size counts n's elements.
func (n *Node) Size() int { return n.Shape.Size() }

// Number returns the value of a constant of one element.
func (n *Node) Number() (float64, bool) {
	if n.Form != Constant || len(n.Data) != 1 {
		return 0, false
	}
	return n.Data[0], true
}

// Equals reports whether n is a constant of one element with that value.
func (n *Node) Equals(value float64) bool {
	number, ok := n.Number()
	return ok && number == value
}

// Unshaped returns n without the reshapes around it.
func (n *Node) Unshaped() *Node {
	for n.Is(prim.Reshape) {
		n = n.Args[0]
	}
	return n
}

// Build makes nodes. Its methods panic with an error where shapes do not fit.
var Build = prim.Algebra[*Node]{Graph: builder{}}

type builder struct{}

func (builder) Shape(n *Node) prim.Shape { return n.Shape }

func (builder) Scalar(value float64) *Node { return NewConstant(prim.Tensor{Data: []float64{value}}) }

func (builder) Apply(op prim.Op, args ...*Node) *Node {
	shape, err := op.Infer(shapes(args)...)
	if err != nil {
		panic(err)
	}
	return (&Node{Op: op, Shape: shape}).adopt(args)
}

func shapes(nodes []*Node) []prim.Shape {
	all := make([]prim.Shape, len(nodes))
	for i, n := range nodes {
		all[i] = n.Shape
	}
	return all
}
