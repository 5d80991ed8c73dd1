package passes

import (
	"cmp"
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
	trials := layoutTrials(p[first])
	if len(trials) == 0 {
		return p
	}
	least := totalCost(update)
	for _, groups := range trials {
		flipped := flip(update, groups)
		if cost := totalCost(flipped); cost < least {
			p, update, least = flip(p, groups), flipped, cost
		}
	}
	return p
}

// mostTrials keeps the time linear in the program's size, since each trial rewrites all of it.
const mostTrials = 6

// layoutTrials lists the sets of groups to try transposed: each matrix alone
// or, if they are many, those of one shape together, for the largest shapes.
func layoutTrials(update ir.Entry) []map[string]bool {
	var alone []map[string]bool
	var shapes [][2]int
	seen, byShape := map[string]bool{"": true}, map[[2]int]map[string]bool{}
	for _, output := range update.Outputs {
		if len(output.Node.Shape) != 2 || slices.Min(output.Node.Shape) == 1 || seen[output.Group] {
			continue
		}
		shape := [2]int(output.Node.Shape)
		if byShape[shape] == nil {
			shapes, byShape[shape] = append(shapes, shape), map[string]bool{}
		}
		seen[output.Group], byShape[shape][output.Group] = true, true
		alone = append(alone, map[string]bool{output.Group: true})
	}
	if len(alone) <= mostTrials {
		return alone
	}
	slices.SortStableFunc(shapes, func(a, b [2]int) int { return cmp.Compare(b[0]*b[1], a[0]*a[1]) })
	var together []map[string]bool
	for _, shape := range shapes[:min(len(shapes), mostTrials)] {
		together = append(together, byShape[shape])
	}
	return together
}

func totalCost(p ir.Program) float64 {
	total := 0.0
	for _, n := range ir.Sort(shareCommon(orientProducts(p)).Roots()...) {
		total += cost(n)
	}
	return total
}

// flip transposes the groups' inputs and outputs, and moves the transposes that
// this takes through elementwise ops until they cancel or a product absorbs them.
func flip(p ir.Program, groups map[string]bool) ir.Program {
	transpose := ir.Memoize(pushTranspose)
	flipped := map[*ir.Node]bool{}
	rewrite := ir.BottomUp(func(n *ir.Node) *ir.Node {
		switch {
		case n.Form == ir.Input && groups[n.Group]:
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
		if groups[output.Group] {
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
