// Package prim defines the primitive tensor operations that both engines are
// made of: their shapes, their values in plain Go, and their derivatives.
package prim

import (
	"fmt"
	"strings"
)

// Kind names an operation.
type Kind uint8

// The kinds, in three ranges: unary and binary elementwise ones, then the rest.
// Binary ones broadcast as NumPy's do. Those along an axis keep that axis.
const (
	Neg Kind = iota + 1
	Abs
	Sign
	Ceil
	Floor
	Sin
	Cos
	Exp
	Expm1
	Log
	Log1p
	Square
	Sqrt
	NormRoot // Sqrt, with derivative 0 at 0
	Tanh
	Sigmoid
	Softplus
	ReLU

	Add
	Sub
	Mul
	Div
	Pow
	Maximum
	Minimum
	Less
	LessEq
	Equal
	Mask // a where b > 0, else 0

	MatMul // operands of one rank, with equal leading axes
	Sum
	Max
	Softmax
	LogSoftmax
	LogSumExp
	Reshape
	Broadcast
	Transpose
	Slice
	Unslice // the adjoint of Slice
	Concat
	Gather      // by a vector of indices
	Scatter     // the adjoint of Gather
	OneHot      // a vector of indices as a matrix
	Probability // the identity on [0, 1], an error elsewhere
)

var names = strings.Fields(`none neg abs sign ceil floor sin cos exp expm1 log log1p square sqrt
	normroot tanh sigmoid softplus relu add sub mul div pow maximum minimum less lesseq equal mask
	matmul sum max softmax logsoftmax logsumexp reshape broadcast transpose slice unslice concat
	gather scatter onehot probability`)

func (k Kind) String() string { return names[k] }

// Unary reports whether k maps each element of one operand.
func (k Kind) Unary() bool { return Neg <= k && k <= ReLU }

// Binary reports whether k maps each pair of elements of two operands.
func (k Kind) Binary() bool { return Add <= k && k <= Mask }

// Elementwise reports whether k is unary or binary.
func (k Kind) Elementwise() bool { return Neg <= k && k <= Mask }

// Differentiable reports whether a gradient flows into operand i.
func (k Kind) Differentiable(i int) bool {
	switch k {
	case Sign, Ceil, Floor, Less, LessEq, Equal, OneHot:
		return false
	case Mask, Gather, Scatter:
		return i == 0
	}
	return true
}

// Op is an operation with its attributes. Those that its kind does not use are zero.
type Op struct {
	Kind Kind
	Axis int
	// Length is the result's size along Axis for Slice, Unslice and Scatter,
	// and the number of classes for OneHot.
	Length int
	// Start and Step place the elements of a Slice or an Unslice.
	Start, Step int
	// Dims is the shape for Reshape and Broadcast, and the order of axes for Transpose.
	Dims []int
	// TransA and TransB swap the last two axes of MatMul's operands.
	TransA, TransB bool
}

// String spells out every attribute in use, so equal strings mean equal ops.
func (op Op) String() string {
	switch op.Kind {
	case MatMul:
		letter := map[bool]string{false: "N", true: "T"}
		return fmt.Sprintf("matmul[%s%s]", letter[op.TransA], letter[op.TransB])
	case Sum, Max, Softmax, LogSoftmax, LogSumExp, Concat, Gather:
		return fmt.Sprintf("%v[axis %d]", op.Kind, op.Axis)
	case Reshape, Broadcast, Transpose:
		return fmt.Sprintf("%v%v", op.Kind, op.Dims)
	case Slice, Unslice:
		return fmt.Sprintf("%v[axis %d, from %d by %d, length %d]", op.Kind, op.Axis, op.Start, op.Step, op.Length)
	case Scatter, OneHot:
		return fmt.Sprintf("%v[axis %d, length %d]", op.Kind, op.Axis, op.Length)
	}
	return op.Kind.String()
}
