package passes

import (
	"cmp"
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// concatSlices turns a sum of the gradients of separate slices into one Concat. Each
// term is otherwise padded to the whole tensor, so n slices would cost n passes over it.
func concatSlices(p ir.Program) ir.Program {
	order := ir.Sort(p.Roots()...)
	if !slices.ContainsFunc(order, isPadding) {
		return p
	}
	uses := countUses(p, order)
	// inner marks the sums that are only a part of a larger one.
	inner := map[*ir.Node]bool{}
	for _, n := range order {
		for _, arg := range n.Args {
			inner[arg] = n.Is(prim.Add) && arg.Is(prim.Add) && uses[arg] == 1 && alike(arg, n)
		}
	}
	return p.Map(ir.Memoize(func(self ir.Mapping, n *ir.Node) *ir.Node {
		if !n.Is(prim.Add) || inner[n] {
			return self.Under(n)
		}
		parts, others := separate(n, termsOf(nil, n, inner))
		if len(parts) < 2 {
			return self.Under(n)
		}
		sum := concatenated(parts, self)
		for _, other := range others {
			sum = build.Do(prim.Add, sum, self(other))
		}
		return sum
	}))
}

func isPadding(n *ir.Node) bool { return n.Is(prim.Unslice) && n.Op.Step == 1 }

func alike(a, b *ir.Node) bool {
	return a.Shape.Equal(b.Shape) && a.Stage == b.Stage && a.PerContext == b.PerContext
}

func termsOf(terms []*ir.Node, sum *ir.Node, inner map[*ir.Node]bool) []*ir.Node {
	for _, arg := range sum.Args {
		if inner[arg] {
			terms = termsOf(terms, arg, inner)
		} else {
			terms = append(terms, arg)
		}
	}
	return terms
}

// separate picks paddings along one axis that do not overlap, in the order of their places.
func separate(sum *ir.Node, terms []*ir.Node) (parts, others []*ir.Node) {
	var padded []*ir.Node
	for _, term := range terms {
		if isPadding(term) && alike(term, sum) && (padded == nil || term.Op.Axis == padded[0].Op.Axis) {
			padded = append(padded, term)
		} else {
			others = append(others, term)
		}
	}
	slices.SortStableFunc(padded, func(a, b *ir.Node) int { return cmp.Compare(a.Op.Start, b.Op.Start) })
	for _, term := range padded {
		if parts == nil || term.Op.Start >= endOf(parts[len(parts)-1]) {
			parts = append(parts, term)
		} else {
			others = append(others, term)
		}
	}
	return parts, others
}

func endOf(padding *ir.Node) int { return padding.Op.Start + padding.Args[0].Shape[padding.Op.Axis] }

// concatenated puts zeros between the parts.
func concatenated(parts []*ir.Node, self ir.Mapping) *ir.Node {
	var pieces []*ir.Node
	axis, shape, at := parts[0].Op.Axis, parts[0].Shape, 0
	fill := func(end int) {
		if end > at {
			pieces = append(pieces, build.Zeros(shape.With(axis, end-at)))
		}
	}
	for _, part := range parts {
		fill(part.Op.Start)
		pieces, at = append(pieces, self(part.Args[0])), endOf(part)
	}
	fill(shape[axis])
	return build.Along(prim.Concat, axis, pieces...)
}
