// Package ops builds gorgonia nodes without error values and with NumPy's rules
// for shapes. Its nodes mix freely with gorgonia's own, and it has a safe
// version of each gorgonia builder that is known to give wrong numbers.
//
// A builder given operands that do not fit panics with an error, as
// gorgonia.Must does. Inside a model's functions the library returns that
// error to its caller. A negative axis counts from the last.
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
