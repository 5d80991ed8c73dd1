package passes

import (
	"github.com/csbo/csbo/internal/ir"
	"github.com/csbo/csbo/internal/prim"
)

// stackProducts makes one product of those that share their right operand, as
// the chains share x's weights, so that the operand is read once.
func stackProducts(p ir.Program) ir.Program {
	groups := map[*ir.Node][]*ir.Node{}
	for _, entry := range p {
		for _, group := range stackable(ir.Program{entry}) {
			for _, n := range group {
				groups[n] = group
			}
		}
	}
	stacked := map[*ir.Node]*ir.Node{}
	return p.Map(ir.Memoize(func(self ir.Mapping, n *ir.Node) *ir.Node {
		group := groups[n]
		if len(group) < 2 {
			return n.With(self.All(n.Args)...)
		}
		var lefts []*ir.Node
		start, rows := 0, 0
		for _, member := range group {
			if member == n {
				start = rows
			}
			lefts, rows = append(lefts, self(member.Args[0])), rows+member.Shape[0]
		}
		if stacked[group[0]] == nil {
			stacked[group[0]] = build.Apply(n.Op, build.Along(prim.Concat, 0, lefts...), self(n.Args[1]))
		}
		return build.Slice(stacked[group[0]], 0, start, n.Shape[0])
	}))
}

// stackable groups products by their right operand and by how many products
// come before them. Those at one depth cannot need each other's results.
func stackable(p ir.Program) map[any][]*ir.Node {
	type key struct {
		right              *ir.Node
		transB, perContext bool
		depth              int
	}
	groups, depth := map[any][]*ir.Node{}, map[*ir.Node]int{}
	for _, n := range ir.Sort(p.Roots()...) {
		for _, arg := range n.Args {
			depth[n] = max(depth[n], depth[arg])
		}
		if worthStacking(n) {
			depth[n]++
			k := key{n.Args[1], n.Op.TransB, n.PerContext, depth[n]}
			groups[k] = append(groups[k], n)
		}
	}
	return groups
}

// worthStacking asks that copying the left operand, and then reading the result
// apart from its sum, cost far less than another pass over the right operand.
func worthStacking(n *ir.Node) bool {
	return n.Is(prim.MatMul) && n.Stage == ir.Inner && len(n.Shape) == 2 && !n.Op.TransA &&
		4*(n.Args[0].Size()+n.Size()) <= n.Args[1].Size()
}
