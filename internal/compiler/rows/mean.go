package rows

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// Stack is many draws of a part, with a weight for each. The weights must sum to 1.
type Stack struct {
	// Inputs replace those of the same slots. They have a new leading axis, which counts the draws.
	Inputs  map[string]*ir.Node
	Weights *ir.Node
}

// Mean returns a scalar's weighted mean over independent draws of each stack.
// It returns nil if two stacks meet other than in a sum, or an op cannot take many draws at once.
func Mean(root *ir.Node, stacks []Stack) (mean *ir.Node) {
	const none, several = -1, -2
	source := map[*ir.Node]int{}
	many := map[*ir.Node]*ir.Node{}
	for _, n := range ir.Sort(root) {
		source[n] = slices.IndexFunc(stacks, func(s Stack) bool { return n.Form == ir.Input && s.Inputs[n.Slot] != nil })
		for _, arg := range n.Args {
			if own, other := source[n], source[arg]; own == none {
				source[n] = other
			} else if other != none && other != own {
				source[n] = several
			}
		}
		switch s := source[n]; {
		case s >= 0 && n.Form == ir.Input:
			many[n] = stacks[s].Inputs[n.Slot]
		case s >= 0:
			if many[n] = mapped(n, many, stacks[s].Weights.Size()); many[n] == nil {
				return nil
			}
		}
	}

	failed := false
	mean = ir.Memoize(func(self ir.Mapping, n *ir.Node) *ir.Node {
		s := source[n]
		scalars := !slices.ContainsFunc(n.Args, func(arg *ir.Node) bool { return arg.Size() > 1 })
		switch {
		case s == none:
		case (scalars || s == several) && n.LinearIn(func(i int) bool { return source[n.Args[i]] != none }):
			return n.With(self.All(n.Args)...)
		case s == several:
			failed = true
		default:
			w := stacks[s].Weights
			weighted := build.Do(prim.Mul, build.Reshape(many[n], prim.Shape{w.Size(), n.Size()}), build.Reshape(w, prim.Shape{w.Size(), 1}))
			return build.Reshape(build.Along(prim.Sum, 0, weighted), n.Shape)
		}
		return n
	})(root)
	if failed {
		return nil
	}
	return mean
}

// mapped computes n for count draws at once, along a new leading axis. many holds the arguments that vary.
func mapped(n *ir.Node, many map[*ir.Node]*ir.Node, count int) *ir.Node {
	if n.Form != ir.Primitive {
		return nil
	}
	stacked := func(shape prim.Shape) prim.Shape { return slices.Concat(prim.Shape{count}, shape) }
	// every repeats an argument that does not vary.
	every := func(arg *ir.Node) *ir.Node {
		if many[arg] != nil {
			return many[arg]
		}
		return build.Broadcast(arg, stacked(arg.Shape))
	}
	op, a, b := n.Op, n.Args[0], n.Args[len(n.Args)-1]
	var out *ir.Node
	switch {
	case n.Elementwise(), n.Is(mapsEachElement...):
		args := slices.Clone(n.Args)
		for i, arg := range args {
			if many[arg] != nil {
				args[i] = build.Reshape(many[arg], stacked(arg.Shape.Padded(len(n.Shape))))
			}
		}
		out = build.Apply(op, args...)
	case n.Is(prim.Reshape):
		out = many[a]
	case n.Is(prim.Broadcast):
		out = build.Broadcast(build.Reshape(many[a], stacked(a.Shape.Padded(len(n.Shape)))), stacked(n.Shape))
	case n.Is(prim.Transpose):
		order := []int{0}
		for _, axis := range op.Dims {
			order = append(order, axis+1)
		}
		out = build.Transpose(many[a], order...)
	case n.Is(prim.OneHot, prim.SparseRows):
		out = build.Apply(op, build.Reshape(many[a], prim.Shape{many[a].Size()}))
	case n.Is(prim.MatMul):
		out = mappedProduct(n, many[a], many[b], every, count)
	case n.Is(prim.Gather) && many[a] == nil && op.Axis == 0:
		out = build.Gather(a, 0, many[b])
	case n.Is(prim.Gather) && many[b] == nil:
		out = build.Along(prim.Gather, op.Axis+1, many[a], b)
	case n.Is(mapsEachLine...) && !n.Is(prim.Gather):
		op.Axis++
		out = build.Apply(op, ir.Mapping(every).All(n.Args)...)
	case n.Is(mapsEachImage...) && many[a] != nil && (many[b] == nil || a == b):
		images := build.Reshape(many[a], a.Shape.With(0, count*a.Shape[0]))
		if a == b {
			b = images
		}
		out = build.Apply(op, images, b)
	default:
		return nil
	}
	return build.Reshape(out, stacked(n.Shape))
}

// mappedProduct makes one tall product where only one matrix varies. manyA or manyB may be nil.
func mappedProduct(n, manyA, manyB *ir.Node, every ir.Mapping, count int) *ir.Node {
	a, b, op := n.Args[0], n.Args[1], n.Op
	tall := func(many *ir.Node, transposed bool) *ir.Node {
		if transposed {
			many = build.Transpose(many, 0, 2, 1)
		}
		return build.Reshape(many, prim.Shape{count * many.Shape[1], many.Shape[2]})
	}
	switch {
	case len(n.Shape) == 2 && manyB == nil:
		return build.Product(tall(manyA, op.TransA), false, b, op.TransB)
	case len(n.Shape) == 2 && manyA == nil:
		flipped := build.Product(tall(manyB, !op.TransB), false, a, !op.TransA)
		return build.Transpose(build.Reshape(flipped, prim.Shape{count, n.Shape[1], n.Shape[0]}), 0, 2, 1)
	case n.Size() == 1:
		flat := prim.Shape{count, a.Size()}
		return build.Along(prim.Sum, 1, build.Do(prim.Mul, build.Reshape(every(a), flat), build.Reshape(every(b), flat)))
	}
	return build.Apply(op, every(a), every(b))
}
