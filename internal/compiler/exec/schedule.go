package exec

import (
	"cmp"
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
)

// segment is the nodes of one stage that the same entries need. They are
// computed together, so only values that others read keep their memory.
type segment struct {
	stage   ir.Stage
	entries int
	nodes   []*ir.Node

	calls []kernel.Call
	stamp int
}

// value is what the planner knows of a node that is computed.
type value struct {
	segment *segment
	// kept says that another segment reads it, or that it is an output.
	kept   bool
	half   half
	buffer Buffer
}

// partition puts each computed node in a segment, and lists each entry's segments in order.
func (m *Machine) partition() {
	orders := make([][]*ir.Node, len(m.program))
	for e, entry := range m.program {
		orders[e] = slices.DeleteFunc(outputsLast(entry), func(n *ir.Node) bool { return len(n.Args) == 0 || isView(n) })
		// The nodes of a segment that this entry needs too move to a new one.
		type origin struct {
			*segment
			ir.Stage
		}
		next := map[origin]*segment{}
		for _, n := range orders[e] {
			if m.values[n] == nil {
				m.values[n] = &value{}
				if m.config.Crew.Size() > 1 {
					m.values[n].half = m.halfOf(n)
				}
			}
			v := m.values[n]
			from := origin{v.segment, n.Stage}
			if next[from] == nil {
				next[from] = &segment{stage: n.Stage, entries: 1}
				if v.segment != nil {
					next[from].entries += v.segment.entries
				}
			}
			v.segment = next[from]
		}
	}
	for e, order := range orders {
		entry := &m.entries[e]
		var met []*segment
		for _, n := range order {
			s := m.values[n].segment
			if n.Stage == ir.Inner {
				entry.inner = append(entry.inner, n)
			} else if !slices.Contains(entry.hoisted, s) {
				if entry.hoisted = append(entry.hoisted, s); s.nodes == nil {
					met = append(met, s)
				}
			}
			if slices.Contains(met, s) {
				s.nodes = append(s.nodes, n)
			}
			for _, arg := range n.Args {
				if v := m.values[owner(arg)]; v != nil && v.segment != s {
					v.kept = true
				}
			}
		}
		for _, output := range m.program[e].Outputs {
			if v := m.values[owner(output.Node)]; v != nil {
				v.kept = true
			}
		}
		// A node's arguments are of no later stage, and needed by no fewer entries.
		slices.SortStableFunc(entry.hoisted, func(a, b *segment) int {
			return cmp.Or(cmp.Compare(a.stage, b.stage), cmp.Compare(b.entries, a.entries))
		})
	}
}

// outputsLast puts the outputs as late as it can, so that they may overwrite inputs.
func outputsLast(entry ir.Entry) []*ir.Node {
	var first []*ir.Node
	seen := map[*ir.Node]bool{} // Many outputs may be views of one node.
	for _, output := range entry.Outputs {
		if n := owner(output.Node); !seen[n] {
			first, seen[n] = append(first, n.Args...), true
		}
	}
	return ir.Sort(append(first, ir.Program{entry}.Roots()...)...)
}

// large is the size from which a value should be read while it is still in the cache.
const large = 1 << 12

// readersFirst moves each reader of a large value up behind it, if the reader
// is ready, is no larger, and is not an output.
func readersFirst(order []*ir.Node, outputs map[*ir.Node][]ir.Output) []*ir.Node {
	if !slices.ContainsFunc(order, func(n *ir.Node) bool { return n.Size() >= large }) {
		return order
	}
	const done = -1
	waiting, readers := make(map[*ir.Node]int, len(order)), make(map[*ir.Node][]*ir.Node, len(order))
	for _, n := range order {
		waiting[n] = 0
		for _, arg := range n.Args {
			if _, here := waiting[owner(arg)]; here {
				waiting[n]++
				readers[owner(arg)] = append(readers[owner(arg)], n)
			}
		}
	}
	moved := make([]*ir.Node, 0, len(order))
	var emit func(*ir.Node)
	emit = func(n *ir.Node) {
		moved, waiting[n] = append(moved, n), done
		for _, reader := range readers[n] {
			waiting[reader]--
		}
		slices.SortStableFunc(readers[n], func(a, b *ir.Node) int { return cmp.Compare(a.Size(), b.Size()) })
		for _, reader := range readers[n] {
			if waiting[reader] == 0 && n.Size() >= max(large, reader.Size()) && outputs[reader] == nil {
				emit(reader)
			}
		}
	}
	for _, n := range order {
		if waiting[n] != done {
			emit(n)
		}
	}
	return moved
}
