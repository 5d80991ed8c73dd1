package passes

import (
	"math"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// largestPower bounds the error of a power by multiplication, which is about half a unit in the last place for each factor.
const largestPower = 16

// expand replaces the ops that are whole only for the sake of their derivatives, so it follows differentiation.
func expand(p ir.Program) ir.Program {
	return p.BottomUp(func(n *ir.Node) *ir.Node {
		switch {
		case n.Is(prim.Pow):
			return expandPower(n)
		case n.Is(prim.Clipped):
			return simple.Broadcast(n.Args[1], n.Shape)
		}
		return n
	})
}

// expandPower computes a constant power that is a multiple of ½ by products and a root.
func expandPower(n *ir.Node) *ir.Node {
	exponent, constant := n.Args[1].Number()
	whole, fraction := math.Modf(math.Abs(exponent))
	if !constant || whole > largestPower || fraction != 0 && fraction != 0.5 {
		return n
	}
	power := wholePower(n.Args[0], int(whole))
	if fraction != 0 {
		power = simple.Do(prim.Mul, power, simple.Do(prim.Sqrt, n.Args[0]))
	}
	if exponent < 0 && fraction != 0 { // √−0 is −0, but its power is +∞
		power = simple.Do(prim.Abs, power)
	}
	if exponent < 0 {
		power = simple.Do(prim.Div, build.Scalar(1), power)
	}
	return simple.Broadcast(power, n.Shape)
}

// wholePower squares and multiplies.
func wholePower(a *ir.Node, p int) *ir.Node {
	switch {
	case p == 0:
		return build.Scalar(1)
	case p%2 == 1:
		return simple.Do(prim.Mul, wholePower(a, p-1), a)
	}
	return simple.Do(prim.Square, wholePower(a, p/2))
}
