package proof

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// Kinks says where a function's gradient may jump as some inputs move.
type Kinks struct {
	// AtZero marks the inputs with a kink where an element is 0, as in |y|.
	AtZero []bool
	// Rounded says that only the curvature jumps somewhere, as in ReLU(a)² or Huber's loss.
	Rounded bool
	// Elsewhere says that the gradient may jump at other places.
	Elsewhere bool
}

// Any reports whether the function may be other than smooth.
func (k Kinks) Any() bool { return k.Rounded || k.Sharp() }

// Sharp reports whether the gradient may jump.
func (k Kinks) Sharp() bool { return k.Elsewhere || slices.Contains(k.AtZero, true) }

// FindKinks looks at every op of root that the inputs move. A user's op is smooth unless a Kink marks it.
func FindKinks(root *ir.Node, inputs []*ir.Node) Kinks {
	k, moves := Kinks{AtZero: make([]bool, len(inputs))}, ir.Dependents(root, inputs...)
	order, users := ir.Sort(root), map[*ir.Node][]*ir.Node{}
	for _, n := range order {
		for _, arg := range n.Args {
			users[arg] = append(users[arg], n)
		}
	}
	// felt holds the nodes through which a gradient flows to the root.
	felt := map[*ir.Node]bool{root: true}
	for _, n := range slices.Backward(order) {
		for _, arg := range n.Args {
			felt[arg] = felt[arg] || felt[n] && !n.Is(prim.StopGradient)
		}
		if !moves[n] || !felt[n] || n.Form == ir.Input || n.Form == ir.Foreign || n.Form == ir.Primitive && n.Op.Kind.Smooth() {
			continue
		}
		hinged := hinge(n)
		switch input := slices.Index(inputs, source(hinged, moves)); {
		case hinged != nil && onlySquared(n, users), huber(n, users):
			k.Rounded = true
		case input >= 0:
			k.AtZero[input] = true
		default:
			k.Elsewhere = true
		}
	}
	return k
}

// hinge returns a if n is |a|, max(a, 0) or min(a, 0), or else nil.
func hinge(n *ir.Node) *ir.Node {
	switch {
	case n.Is(prim.Abs, prim.ReLU), n.Is(prim.Maximum, prim.Minimum) && n.Args[1].Equals(0):
		return n.Args[0]
	case n.Is(prim.Maximum, prim.Minimum) && n.Args[0].Equals(0):
		return n.Args[1]
	}
	return nil
}

// source looks through the ops that only move and scale elements.
func source(n *ir.Node, moves map[*ir.Node]bool) *ir.Node {
	for n != nil {
		switch arg, _ := scaled(n, moves); {
		case arg != nil:
			n = arg
		case n.Is(prim.Neg, prim.Reshape, prim.Slice, prim.Transpose, prim.Broadcast), n.Is(prim.Gather) && !moves[n.Args[1]]:
			n = n.Args[0]
		default:
			return n
		}
	}
	return nil
}

func onlySquared(n *ir.Node, users map[*ir.Node][]*ir.Node) bool {
	return len(users[n]) > 0 && !slices.ContainsFunc(users[n], func(user *ir.Node) bool {
		power, _ := user.Args[len(user.Args)-1].Number()
		return !user.Is(prim.Square) && (!user.Is(prim.Pow) || power < 2) &&
			(!user.Is(prim.Mul) || user.Args[0] != user.Args[1]) && (!user.Is(prim.Reshape) || !onlySquared(user, users))
	})
}

// huber matches either op of c = max(min(r, δ), −δ), where c is used only in c·(r − ½c).
func huber(n *ir.Node, users map[*ir.Node][]*ir.Node) bool {
	if n.Is(prim.Minimum) && len(users[n]) == 1 {
		n = users[n][0]
	}
	if !n.Is(prim.Maximum) || !n.Args[0].Is(prim.Minimum) || len(users[n]) != 2 {
		return false
	}
	half, product := users[n][0], users[n][1]
	if !half.Is(prim.Mul) || !half.Args[0].Equals(0.5) || !product.Is(prim.Mul) || product.Args[0] != n {
		return false
	}
	rest := product.Args[1]
	return rest.Is(prim.Sub) && rest.Args[0] == n.Args[0].Args[0] && rest.Args[1] == half && len(users[rest]) == 1 && len(users[half]) == 1
}
