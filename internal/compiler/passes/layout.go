package passes

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// chooseLayouts stores each matrix of the chains transposed if that makes an
// update cheaper: 512×10 weights, say, so that vectors run along the long axis.
func chooseLayouts(p ir.Program) ir.Program {
	first := slices.IndexFunc(p, func(entry ir.Entry) bool { return entry.Update })
	if first < 0 {
		return p
	}
	update := p[first : first+1]
	least := totalCost(update)
	var tried []string
	for _, output := range p[first].Outputs {
		shape := output.Node.Shape
		if output.Group == "" || len(shape) != 2 || min(shape[0], shape[1]) == 1 || slices.Contains(tried, output.Group) {
			continue
		}
		tried = append(tried, output.Group)
		flipped := flip(update, output.Group)
		if cost := totalCost(flipped); cost < least {
			p, update, least = flip(p, output.Group), flipped, cost
		}
	}
	return p
}

func totalCost(p ir.Program) float64 {
	total := 0.0
	for _, n := range ir.Sort(shareCommon(orientProducts(p)).Roots()...) {
		total += cost(n)
	}
	return total
}

// flip transposes a group's inputs and outputs, and moves the transposes that
// this takes through elementwise ops until they cancel or a product absorbs them.
func flip(p ir.Program, group string) ir.Program {
	transpose := ir.Memoize(pushTranspose)
	flipped := map[*ir.Node]bool{}
	rewrite := ir.BottomUp(func(n *ir.Node) *ir.Node {
		switch {
		case n.Form == ir.Input && n.Group == group:
			stored := *n
			stored.Shape, stored.Transposed = prim.Shape{n.Shape[1], n.Shape[0]}, true
			n = transposed(&stored)
		case n.Elementwise() && len(n.Shape) == 2 && slices.ContainsFunc(n.Args, func(arg *ir.Node) bool { return flipped[arg] }):
			n = transposed(simple.Apply(n.Op, transpose.All(n.Args)...))
		default:
			return simplified(n)
		}
		flipped[n] = true
		return n
	})
	return p.MapOutputs(func(output ir.Output) *ir.Node {
		if output.Group == group {
			return transpose(rewrite(output.Node))
		}
		return rewrite(output.Node)
	})
}

// pushTranspose transposes a node of at most two axes, as far upstream as is free.
func pushTranspose(self ir.Mapping, n *ir.Node) *ir.Node {
	switch {
	case n.Size() == 1:
		return n
	case len(n.Shape) == 1:
		return simple.Reshape(n, prim.Shape{n.Size(), 1})
	case n.Stage < ir.Inner || min(n.Shape[0], n.Shape[1]) == 1:
	case n.Is(prim.MatMul):
		return simple.Product(n.Args[1], !n.Op.TransB, n.Args[0], !n.Op.TransA)
	case n.Elementwise():
		return simple.Apply(n.Op, self.All(n.Args)...)
	}
	return transposed(n)
}
