package ops

import (
	"fmt"
	"math"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/prim"
)

// Where takes a where the condition is not 0, and b elsewhere. All three
// broadcast. An element that is not taken adds nothing to any gradient, even if
// it or its derivative is NaN or infinite, as in Where(x > 0, √x, 0).
//
// PyTorch and JAX give NaN there. It holds for NaN in the data too, such as a missing target, and costs a further
// pass over memory for each nonlinear op that leads to a branch.
func Where(condition, a, b *gorgonia.Node) *gorgonia.Node {
	otherwise := Equal(condition, Scalar(0))
	return Add(nodes.Do(prim.Select, a, Equal(otherwise, Scalar(0))), nodes.Do(prim.Select, b, otherwise))
}

// Clip limits a to the interval from low to high, either of which may be
// infinite. The derivative is 1 in it, ends included, as in PyTorch.
// An element outside it adds nothing to any gradient, even if it overflowed.
func Clip(a *gorgonia.Node, low, high float64) *gorgonia.Node {
	if !(low <= high) {
		panic(fmt.Errorf("clip: low is %v, and must be at most high, %v", low, high))
	}
	return nodes.Do(prim.Clipped, a, Minimum(Maximum(StopGradient(a), Scalar(low)), Scalar(high)))
}

// Erf returns the error function.
func Erf(a *gorgonia.Node) *gorgonia.Node { return nodes.Do(prim.Erf, a) }

// GELU returns a·Φ(a), where Φ is the standard normal distribution function.
func GELU(a *gorgonia.Node) *gorgonia.Node {
	return Mul(Scale(0.5, a), Add(Erf(Scale(1/math.Sqrt2, a)), Scalar(1)))
}

// StopGradient returns a, through which no gradient then flows.
func StopGradient(a *gorgonia.Node) *gorgonia.Node { return nodes.Do(prim.StopGradient, a) }

// Kinked returns a, and tells the solvers that the op which gave it has a gradient that
// may jump. They take an op of your own to be smooth otherwise.
func Kinked(a *gorgonia.Node) *gorgonia.Node { return nodes.Do(prim.Kink, a) }

// Define makes an op of your own, which applies value to each element of a
// tensor of any shape. The name appears in errors and listings. The functions
// must be pure, and safe for concurrent use. If the derivative jumps, pass the result to [Kinked].
//
// The second and further derivatives may follow the first. The one after the
// last that is given is taken by a central difference, to about eight digits.
func Define(name string, value, derivative func(float64) float64, higher ...func(float64) float64) func(*gorgonia.Node) *gorgonia.Node {
	all := append([]func(float64) float64{value, derivative}, higher...)
	op := prim.Op{Kind: prim.Custom, Function: prim.NewFunction(name, all...)}
	return func(a *gorgonia.Node) *gorgonia.Node {
		if slices.ContainsFunc(all, func(f func(float64) float64) bool { return f == nil }) {
			panic(fmt.Errorf("op %s: its value or one of its derivatives is nil", name))
		}
		return nodes.Apply(op, a)
	}
}
