package ir

import (
	"bytes"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/prim"
)

// Sort lists the roots and all that they need, each after its arguments.
func Sort(roots ...*Node) []*Node {
	const usualNodes = 32
	order, seen := make([]*Node, 0, usualNodes), idleTables.Get().(*table)
	defer seen.release()
	var visit func(*Node)
	visit = func(n *Node) {
		if _, found := seen.get(n); found {
			return
		}
		seen.add(n, nil)
		for _, arg := range n.Args {
			visit(arg)
		}
		order = append(order, n)
	}
	for _, root := range roots {
		visit(root)
	}
	return order
}

// Join returns a vector of all the nodes' elements, end to end.
func Join(nodes ...*Node) *Node {
	flat := func(n *Node) *Node { return Build.Reshape(n, prim.Shape{n.Size()}) }
	return Build.Along(prim.Concat, 0, Mapping(flat).All(nodes)...)
}

// Mapping maps nodes to nodes.
type Mapping func(*Node) *Node

// All maps each of the nodes.
func (m Mapping) All(nodes []*Node) []*Node {
	mapped := make([]*Node, len(nodes))
	for i, n := range nodes {
		mapped[i] = m(n)
	}
	return mapped
}

// Under returns n on its mapped arguments. It allocates only if one of them changes.
func (m Mapping) Under(n *Node) *Node {
	for i, arg := range n.Args {
		if mapped := m(arg); mapped != arg {
			args := slices.Clone(n.Args)
			for args[i] = mapped; i+1 < len(args); i++ {
				args[i+1] = m(args[i+1])
			}
			return n.With(args...)
		}
	}
	return n
}

// Memoize returns a mapping that calls f once for each node. f gets that same
// mapping, to recurse with.
func Memoize(f func(self Mapping, n *Node) *Node) Mapping {
	return memoizeIn(new(table), f)
}

func memoizeIn(done *table, f func(self Mapping, n *Node) *Node) Mapping {
	var self Mapping
	self = func(n *Node) *Node {
		result, ok := done.get(n)
		if !ok {
			result = f(self, n)
			done.add(n, result)
		}
		return result
	}
	return self
}

// BottomUp returns a mapping that applies rule to each node after its arguments.
func BottomUp(rule Mapping) Mapping {
	return Memoize(func(self Mapping, n *Node) *Node { return rule(self.Under(n)) })
}

// Substitute returns a mapping that replaces the inputs of the named slots.
func Substitute(inputs map[string]*Node) Mapping {
	return BottomUp(func(n *Node) *Node {
		if n.Form == Input && inputs[n.Slot] != nil {
			return inputs[n.Slot]
		}
		return n
	})
}

// Same reports whether two graphs have the same structure, slots and constants.
func Same(a, b *Node) bool {
	alike := map[[2]*Node]bool{}
	var same func(a, b *Node) bool
	same = func(a, b *Node) bool {
		pair := [2]*Node{a, b}
		if !alike[pair] {
			alike[pair] = sameLabel(a, b) && a.Shape.Equal(b.Shape) &&
				floats.Same(a.Data, b.Data) && slices.EqualFunc(a.Args, b.Args, same)
		}
		return alike[pair]
	}
	return same(a, b)
}

// sameLabel compares users' functions by name, since each build of a graph may define them anew.
func sameLabel(a, b *Node) bool {
	if a.Is(prim.Custom, prim.Whole) && b.Is(a.Op.Kind) {
		return a.Op.Function.Name == b.Op.Function.Name && a.Op.Order == b.Op.Order
	}
	var textA, textB [64]byte
	return bytes.Equal(a.AppendLabel(textA[:0]), b.AppendLabel(textB[:0]))
}
