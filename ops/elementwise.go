// Package ops builds gorgonia nodes without error values and with NumPy's rules
// for shapes. Its nodes mix freely with gorgonia's own, and it has a safe
// version of each gorgonia builder that is known to give wrong numbers.
//
// A builder given operands that do not fit panics with an error, as
// gorgonia.Must does. Inside a model's functions the library returns that
// error to its caller. A negative axis counts from the last.
//
// # Mixing with gorgonia
//
// These builders of gorgonia v0.9.18 are refused in a model. The error names the remedy.
//
//   - Always: SoftMax and LogSoftMax, which are merged with each other; LogSumExp and Norm with an odd p, whose
//     formulas are wrong; the 1-D poolings, which both build a maximum; and unequal padding.
//   - Always, since they are random or keep state: Dropout, random nodes, BatchNorm, GroupNorm, CTCLoss, YOLOv3,
//     Set and Read. Put a mask or noise in η instead.
//   - Where its length would be wrong: Slice with a step.
//   - If made twice, since different ones can be merged: Slice of an axis of 256 or more; an input of your own;
//     and, of one operand, Sparsemax along two axes or Conv2d with two dilations that give one shape. For the last
//     two, pass Scale(1, a) the second time.
//   - If used twice in gorgonia's own ops: a constant that is named, column-major or of over 8 elements.
//   - On the tape, where a value or a gradient is wrong: OuterProd, ByIndices, At, Tensordot, DiagFlat, Log2,
//     InverseSqrt, Softplus, the 2-norm, the poolings, Sparsemax other than along a matrix's rows, Slice of a
//     tensor of one element, and any op on a column-major tensor.
//
// gorgonia's Conv2d, MaxPool2D and AveragePool2D run on this package's kernels. The last gives the true mean, where
// gorgonia divides by the image's width.
//
// gorgonia also merges any two of its own nodes whose 32-bit hashes collide, which cannot happen to this package's.
// The library then builds again with other hashes, and refuses a model in which two constants collide. It reads
// gorgonia's private types, so it refuses a version that fails a self-check at start-up.
//
// # Finite results
//
// In f and g, on both engines, these forms are rewritten before they are differentiated, so that values, gradients
// and Hessian products stay finite. That holds for gorgonia's builders too, and through reshapes, broadcasts and
// constant factors.
//
//   - A logarithm, ratio or root of exp, sigmoid, softplus or softmax, or of their sums, running sums, products and
//     maxima, is computed from the exponents, with the largest taken out of each sum.
//   - 1 − sigmoid, 1 ± tanh, 1 − tanh², eᵃ − 1, log(1 + a) and log(1 − softmax) take a form with no cancellation.
//   - A norm, or any root or logarithm of a sum of equal powers, first divides its bases by the largest.
//   - The square of a 2-norm, of a root or of |a| is the plain square, which has its curvature at 0.
//   - A weight of 0 times a logarithm or a mask is 0, as in x·log x, whose infinite slope at 0 becomes −347. A mask
//     is a constant with −Inf in it, or the logarithm of zeros and ones. The data themselves must be finite.
//   - Where Clip, Maximum, ReLU, Max, Tanh and the like cut off a nearby overflow, as in min(eᵃ, 1), the slope is
//     0.
//
// Other overflows are left as they are, such as √(1 + a²) beyond 10¹⁵⁴.
package ops

import (
	"math"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/gop"
	"github.com/csbo/csbo/internal/compiler/prim"
)

var nodes = gop.Nodes

// Add returns the sum of its operands.
func Add(a, b *gorgonia.Node, more ...*gorgonia.Node) *gorgonia.Node {
	sum := nodes.Do(prim.Add, a, b)
	for _, term := range more {
		sum = nodes.Do(prim.Add, sum, term)
	}
	return sum
}

// Sub returns a − b.
func Sub(a, b *gorgonia.Node) *gorgonia.Node { return nodes.Do(prim.Sub, a, b) }

// Mul returns the elementwise product. [MatMul] is the matrix product.
func Mul(a, b *gorgonia.Node) *gorgonia.Node { return nodes.Do(prim.Mul, a, b) }

// Div returns a / b.
func Div(a, b *gorgonia.Node) *gorgonia.Node { return nodes.Do(prim.Div, a, b) }

// Pow returns a to the power b.
func Pow(a, b *gorgonia.Node) *gorgonia.Node { return nodes.Do(prim.Pow, a, b) }

// Maximum returns the larger of each pair. A tie gives each half of the gradient.
func Maximum(a, b *gorgonia.Node) *gorgonia.Node { return nodes.Do(prim.Maximum, a, b) }

// Minimum returns the smaller of each pair. A tie gives each half of the gradient.
func Minimum(a, b *gorgonia.Node) *gorgonia.Node { return nodes.Do(prim.Minimum, a, b) }

// Less returns 1 where a < b, else 0.
func Less(a, b *gorgonia.Node) *gorgonia.Node { return nodes.Do(prim.Less, a, b) }

// LessEq returns 1 where a ≤ b, else 0.
func LessEq(a, b *gorgonia.Node) *gorgonia.Node { return nodes.Do(prim.LessEq, a, b) }

// Equal returns 1 where a = b, else 0.
func Equal(a, b *gorgonia.Node) *gorgonia.Node { return nodes.Do(prim.Equal, a, b) }

// Scale returns c·a.
func Scale(c float64, a *gorgonia.Node) *gorgonia.Node { return nodes.Scale(c, a) }

// Neg returns −a.
func Neg(a *gorgonia.Node) *gorgonia.Node { return nodes.Do(prim.Neg, a) }

// Abs returns |a|, with derivative 0 at 0.
func Abs(a *gorgonia.Node) *gorgonia.Node { return nodes.Do(prim.Abs, a) }

// Square returns a².
func Square(a *gorgonia.Node) *gorgonia.Node { return nodes.Do(prim.Square, a) }

// Sqrt returns √a. For the length of a vector that may be 0, use [Norm].
func Sqrt(a *gorgonia.Node) *gorgonia.Node { return nodes.Do(prim.Sqrt, a) }

// InverseSqrt returns 1/√a.
func InverseSqrt(a *gorgonia.Node) *gorgonia.Node { return Div(Scalar(1), Sqrt(a)) }

// Exp returns eᵃ.
func Exp(a *gorgonia.Node) *gorgonia.Node { return nodes.Do(prim.Exp, a) }

// Expm1 returns eᵃ − 1, accurately near 0.
func Expm1(a *gorgonia.Node) *gorgonia.Node { return nodes.Do(prim.Expm1, a) }

// Log returns the natural logarithm.
func Log(a *gorgonia.Node) *gorgonia.Node { return nodes.Do(prim.Log, a) }

// Log1p returns log(1 + a), accurately near 0.
func Log1p(a *gorgonia.Node) *gorgonia.Node { return nodes.Do(prim.Log1p, a) }

// Log2 returns the logarithm to base 2.
func Log2(a *gorgonia.Node) *gorgonia.Node { return Scale(math.Log2E, Log(a)) }

// Sin returns the sine.
func Sin(a *gorgonia.Node) *gorgonia.Node { return nodes.Do(prim.Sin, a) }

// Cos returns the cosine.
func Cos(a *gorgonia.Node) *gorgonia.Node { return nodes.Do(prim.Cos, a) }

// Tanh returns the hyperbolic tangent.
func Tanh(a *gorgonia.Node) *gorgonia.Node { return nodes.Do(prim.Tanh, a) }

// Sigmoid returns 1/(1 + e⁻ᵃ).
func Sigmoid(a *gorgonia.Node) *gorgonia.Node { return nodes.Do(prim.Sigmoid, a) }

// Softplus returns log(1 + eᵃ), without overflow.
func Softplus(a *gorgonia.Node) *gorgonia.Node { return nodes.Do(prim.Softplus, a) }

// ReLU returns max(a, 0), with derivative 0 at 0.
func ReLU(a *gorgonia.Node) *gorgonia.Node { return nodes.Do(prim.ReLU, a) }
