// Package proof decides properties of an expression from its graph alone. A true
// answer is a proof, and a false one may only mean that none was found. Each
// root must have been simplified, with its common parts shared.
package proof

import (
	"fmt"
	"math"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// Affine reports whether root is affine in the inputs.
func Affine(root *ir.Node, inputs []*ir.Node) bool {
	return Degrees([]*ir.Node{root}, inputs)[root] <= 1
}

// Quadratic reports whether root is a polynomial in the inputs, of a degree up to 2.
func Quadratic(root *ir.Node, inputs []*ir.Node) bool {
	return Degrees([]*ir.Node{root}, inputs)[root] <= 2
}

// Degrees gives that of each node as a polynomial in the inputs. It is 3 for a higher degree, or for what is no polynomial.
func Degrees(roots, inputs []*ir.Node) map[*ir.Node]int {
	const higher = 3
	degrees := map[*ir.Node]int{}
	for _, v := range inputs {
		degrees[v] = 1
	}
	for _, n := range ir.Sort(roots...) {
		highest, sum := 0, 0
		for _, arg := range n.Args {
			highest, sum = max(highest, degrees[arg]), sum+degrees[arg]
		}
		switch {
		case highest == 0:
		case n.LinearIn(func(i int) bool { return degrees[n.Args[i]] > 0 }):
			degrees[n] = highest
		case n.Is(prim.Mul, prim.MatMul):
			degrees[n] = min(sum, higher)
		case n.Is(prim.Square):
			degrees[n] = min(2*sum, higher)
		default:
			degrees[n] = higher
		}
	}
	return degrees
}

// Cancels reports whether every term of a sum that holds the inputs is taken away again.
func Cancels(root *ir.Node, inputs []*ir.Node) bool {
	const rounding, mostTerms = 1e-15, 10_000
	// A term is a node under a chain of linear maps.
	type term struct {
		node *ir.Node
		maps string
	}
	moves, visits := ir.Dependents(root, inputs...), 0
	net, gross := map[term]float64{}, map[term]float64{}
	var expand func(n *ir.Node, scale float64, maps string)
	expand = func(n *ir.Node, scale float64, maps string) {
		if visits++; !moves[n] || visits > mostTerms {
			return
		}
		within := func(arg *ir.Node, factor float64, by any) {
			if arg.Size() > 1 && !arg.Shape.Equal(n.Shape) || arg.Size() != n.Size() || by != nil {
				expand(arg, scale*factor, fmt.Sprintf("%s %v%v%v", maps, by, n.Shape, arg.Shape))
			} else {
				expand(arg, scale*factor, maps)
			}
		}
		switch arg, factor := scaled(n, moves); {
		case n.Is(prim.Add):
			within(n.Args[0], 1, nil)
			within(n.Args[1], 1, nil)
		case n.Is(prim.Sub):
			within(n.Args[0], 1, nil)
			within(n.Args[1], -1, nil)
		case n.Is(prim.Neg):
			within(n.Args[0], -1, nil)
		case n.Is(prim.Reshape) && n.Size() == 1:
			within(n.Args[0], 1, nil)
		case n.Is(prim.Sum, prim.Reshape):
			within(n.Args[0], 1, n.Op)
		case arg == nil:
			net[term{n, maps}] += scale
			gross[term{n, maps}] += math.Abs(scale)
		default:
			if number, ok := factor.Number(); !ok {
				within(arg, 1, fmt.Sprintf("%v %p", n.Op, factor))
			} else if n.Is(prim.Div) {
				within(arg, 1/number, nil)
			} else {
				within(arg, number, nil)
			}
		}
	}
	expand(root, 1, "")
	for t, left := range net {
		if math.Abs(left) > rounding*gross[t] {
			return false
		}
	}
	return visits <= mostTerms
}

// scaled splits a product or a quotient into an argument that moves and a factor that does not, or returns nils.
func scaled(n *ir.Node, moves map[*ir.Node]bool) (arg, factor *ir.Node) {
	switch {
	case n.Is(prim.Mul, prim.Div) && !moves[n.Args[1]]:
		return n.Args[0], n.Args[1]
	case n.Is(prim.Mul) && !moves[n.Args[0]]:
		return n.Args[1], n.Args[0]
	}
	return nil, nil
}
