package passes

import (
	"slices"
	"strconv"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// stack makes one product of those that share their right operand, as the
// chains share x's weights, so that the operand is read once. What then happens
// alike to every part of the result becomes one call too.
func stack(p ir.Program) ir.Program {
	p = slices.Clone(p)
	for e := range p {
		entry := p[e : e+1]
		if order := ir.Sort(entry.Roots()...); slices.ContainsFunc(order, worthStacking) {
			p[e] = entry.Map(ir.Memoize(findStacks(order).rewrite))[0]
		}
	}
	return p
}

// group is a list of like nodes, computed as one with a leading axis.
type group struct {
	members []*ir.Node
	whole   *ir.Node
}

type position struct {
	*group
	index int
}

type stacker map[*ir.Node]position

// findStacks takes the nodes level by level, since those of one level cannot need each other.
func findStacks(order []*ir.Node) stacker {
	s, ids := stacker{}, numbering{}
	for _, level := range levels(order) {
		groups, keys := map[string][]*ir.Node{}, []string(nil)
		for _, n := range level {
			if key := s.key(n, ids); key != "" {
				groups[key], keys = append(groups[key], n), append(keys, key)
			}
		}
		for _, key := range keys {
			s.add(groups[key])
		}
	}
	return s
}

// levels groups nodes by the large products before them, and then by the steps since the last.
func levels(order []*ir.Node) [][]*ir.Node {
	level, byLevel := map[*ir.Node]int{}, map[int][]*ir.Node{}
	var used []int
	for _, n := range order {
		for _, arg := range n.Args {
			level[n] = max(level[n], level[arg])
		}
		if n.Stage < ir.Inner || len(n.Args) == 0 || n.Is(prim.Reshape) {
			continue
		}
		if level[n]++; worthStacking(n) {
			level[n] = (level[n]/len(order) + 1) * len(order)
		}
		byLevel[level[n]], used = append(byLevel[level[n]], n), append(used, level[n])
	}
	var all [][]*ir.Node
	for _, l := range slices.Compact(slices.Sorted(slices.Values(used))) {
		all = append(all, byLevel[l])
	}
	return all
}

// isProduct reports whether n is one matrix product whose rows follow those of its first argument.
func isProduct(n *ir.Node) bool {
	if n.Form == ir.Gemm {
		_, addends := n.Operands()
		return slices.Equal(n.TransA, []bool{false}) &&
			!slices.ContainsFunc(addends, func(pair []*ir.Node) bool { return pair[1].Size() != n.Shape[1] })
	}
	return n.Is(prim.MatMul) && len(n.Shape) == 2 && !n.Op.TransA
}

// worthStacking asks that copying the left operand cost far less than another pass over the right.
func worthStacking(n *ir.Node) bool {
	return isProduct(n) && 4*(n.Args[0].Size()+n.Size()) <= n.Args[1].Size()
}

// key is equal for nodes that may be stacked, and empty for one that may not.
func (s stacker) key(n *ir.Node, ids numbering) string {
	lastAxis := n.Is(prim.Softmax) && n.Op.Axis == len(n.Shape)-1
	if !isProduct(n) && !lastAxis && n.Form != ir.Combine && !n.Elementwise() {
		return ""
	}
	key, follows := appendShape(append(strconv.AppendBool(n.AppendLabel(nil), n.PerContext), 0), n), false
	for i, arg := range n.Args {
		at, stacked := s[arg.Unshaped()]
		switch {
		case i == 0 && worthStacking(n):
			follows = true
		case stacked && (i == 0 || !isProduct(n)):
			key, follows = appendShape(ids.append(key, at.group), arg), true
		case arg.PerContext && n.Size() > 1 && (i != 1 || !isProduct(n)):
			return "" // lanes, members and elements would take three nested loops
		default:
			key = ids.append(key, arg)
		}
	}
	if !follows {
		return ""
	}
	return string(key)
}

// add makes a group of the nodes, if each argument that differs among them is another group, in order.
func (s stacker) add(members []*ir.Node) {
	first := members[0]
	if _, done := s[first]; done || len(members) < 2 {
		return
	}
	for i := range first.Args {
		args := column(members, i)
		if !allSame(args) && s.groupOf(args) == nil && (i > 0 || !worthStacking(first)) {
			return
		}
	}
	p := &group{members: members}
	for i, n := range members {
		s[n] = position{p, i}
	}
}

func column(nodes []*ir.Node, i int) []*ir.Node {
	args := make([]*ir.Node, len(nodes))
	for j, n := range nodes {
		args[j] = n.Args[i]
	}
	return args
}

func allSame(nodes []*ir.Node) bool { return len(slices.Compact(slices.Clone(nodes))) == 1 }

// groupOf returns the group whose members the nodes are, or nil.
func (s stacker) groupOf(nodes []*ir.Node) *group {
	p := s[nodes[0].Unshaped()].group
	if p == nil || !slices.EqualFunc(nodes, p.members, func(n, member *ir.Node) bool { return n.Unshaped() == member }) {
		return nil
	}
	return p
}

func (s stacker) rewrite(self ir.Mapping, n *ir.Node) *ir.Node {
	at, stacked := s[n]
	if !stacked {
		return self.Under(n)
	}
	return build.Reshape(build.Slice(s.whole(self, at.group), 0, at.index, 1), n.Shape)
}

// whole builds a group's one node, of shape (members, …).
func (s stacker) whole(self ir.Mapping, p *group) *ir.Node {
	if p.whole != nil {
		return p.whole
	}
	first, count := p.members[0], len(p.members)
	stacked := *first
	stacked.Args, stacked.Shape = nil, slices.Concat(prim.Shape{count}, first.Shape)
	shape := stacked.Shape
	var args []*ir.Node
	for i, arg := range first.Args {
		parts, want := column(p.members, i), arg.Shape
		if arg.Size() == 1 && !isProduct(first) {
			want = nil
		}
		switch parent := s.groupOf(parts); {
		case allSame(parts) && (i > 0 || !isProduct(first)):
			arg = build.Reshape(self(arg), want)
		case isProduct(first) && parent == nil:
			arg = build.Along(prim.Concat, 0, self.All(parts)...)
		case isProduct(first):
			arg = build.Reshape(s.whole(self, parent), prim.Shape{count * want[0], want[1]})
		default:
			arg = build.Reshape(s.whole(self, parent), slices.Concat(prim.Shape{count}, want.Padded(len(first.Shape))))
		}
		args = append(args, arg)
	}
	if isProduct(first) {
		stacked.Shape = prim.Shape{count * first.Shape[0], first.Shape[1]}
	} else if first.Is(prim.Softmax) {
		stacked.Op.Axis++
	}
	p.whole = build.Reshape(stacked.With(args...), shape)
	return p.whole
}
