// Package prim defines the primitive tensor operations that both engines are
// made of. One table gives each a row: its name, attributes, shape, value,
// derivative, smoothness and kernel.
package prim

// Kind names an operation.
type Kind uint8

// The kinds. Each has a row in the table.
// Binary elementwise ones broadcast as NumPy's do. Those along an axis keep that axis.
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
	LogSoftplus
	ReLU
	Erf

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
	Guard   // a, but neither 0 nor infinite where b is 0
	Mask    // a where b > 0, else 0
	Select  // Mask, but what it leaves out never puts a NaN in a gradient
	Discard // a, but 0 where b is 0 and a is not finite
	Clipped // b, with the gradient of a where the two are equal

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
	StopGradient
	Kink // the identity, on a result whose gradient may jump
	Cumsum
	Cummax       // the running maximum, which has no gradient
	ScaledCumsum // Σ aⱼ·exp(bⱼ − bᵢ) over j ≤ i, with no gradient in b
	Custom       // a user's function of each element, or one of its derivatives
	Whole        // the same of whole tensors

	// Images are (count, channels, rows, columns). Filters are (rows, channels
	// in, columns, channels out), which is the order that the kernels read.
	Conv        // of images and filters
	ConvImages  // its gradient in the images, from that in the result and the filters
	ConvFilters // its gradient in the filters, from the images and that in the result
	MaxPool     // of each window of a, the element where b is largest
	MaxUnpool   // its adjoint in a

	// These take square matrices, or stacks of them.
	LU     // the factors, and then a row of pivots
	Solve  // of a, b and a's LU
	LogDet // of a and its LU
	Cholesky
	Definite // of a and its LU: a, but an error where it is symmetric and not positive definite

	SparseProduct // a constant matrix, or its transpose, times each line along the axis
	SparseRows    // the rows of a sparse column that the operand numbers, made dense
	RowsProduct   // those that b numbers, or their transpose, times the matrix a

	kindCount
)

func (k Kind) String() string { return table[k].name }

// Elementwise reports whether k maps each element of one operand, or each pair of elements of two.
func (k Kind) Elementwise() bool { return table[k].element != nil }

// Func returns an elementwise kind as a function. A unary one ignores b.
func (k Kind) Func() func(a, b float64) float64 { return table[k].element }

// Differentiable reports whether a gradient flows into operand i.
func (k Kind) Differentiable(i int) bool { return table[k].derivative.of(i) != nil }

// Smooth is false for a kind whose value or derivative may jump.
func (k Kind) Smooth() bool { return table[k].smoothness != kinked }

// Kernel says how the executor computes k.
func (k Kind) Kernel() Kernel { return table[k].kernel }

// Kernel names a family of the executor's kernels. Where none of the family
// fits a node's shapes, the executor calls [Op.Eval].
type Kernel uint8

// The families.
const (
	PlainKernel Kernel = iota + 1 // always Eval
	ElementwiseKernel
	ProductKernel
	AlongKernel
	TransposeKernel
	ConcatKernel
	ConvKernel
	PoolKernel
	GatherKernel
	ScatterKernel
	FactorKernel
	UnsliceKernel
	ProbabilityKernel
	RowsProductKernel
	ViewKernel // none at all, if the result is a contiguous part of the operand

	KernelCount
)
