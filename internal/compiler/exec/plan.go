package exec

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// planner gives memory to nodes that are computed one after another, and prepares their calls.
type planner struct {
	*Machine
	// lastRead and lastSlotRead hold the position of the last node that reads a value or an input's slot.
	lastRead     map[*ir.Node]int
	lastSlotRead map[string]int
	// joins says whether to make chains, gangs and short lists, and rounds marks the gangs.
	joins  bool
	rounds map[*ir.Node]int
	// short collects consecutive small ops. It may be nil.
	short *kernel.Short
}

func (m *Machine) plan(index int) {
	if len(m.values) == 0 {
		m.partition()
	}
	e := &m.entries[index]
	for _, s := range e.hoisted {
		if s.calls == nil {
			s.calls = m.prepare(s.nodes, nil)
		}
	}
	e.calls = m.prepare(e.inner, m.program[index].Outputs)
}

// newPlanner also returns the nodes in their final order, and the outputs that each holds.
func (m *Machine) newPlanner(order []*ir.Node, outputs []ir.Output) (*planner, []*ir.Node, map[*ir.Node][]ir.Output) {
	outputsOf := map[*ir.Node][]ir.Output{}
	for _, output := range outputs {
		outputsOf[owner(output.Node)] = append(outputsOf[owner(output.Node)], output)
	}
	order = readersFirst(order, outputsOf)
	p := &planner{Machine: m, lastRead: make(map[*ir.Node]int, len(order)), lastSlotRead: map[string]int{}}
	if m.halved(order) {
		order = m.inRounds(order)
	} else if p.joins = !m.config.NoJoining; p.joins {
		order, p.rounds = m.gangsTogether(chainsTogether(order, outputsOf), outputsOf)
		order = pairsTogether(order, outputsOf)
		p.short = m.config.ISA.NewShort()
	}
	for i, n := range order {
		for _, arg := range n.Args {
			p.read(arg, i)
		}
	}
	for _, output := range outputs {
		p.read(output.Node, len(order))
	}
	return p, order, outputsOf
}

// prepare returns the calls that compute the nodes and then store the outputs.
func (m *Machine) prepare(order []*ir.Node, outputs []ir.Output) (calls []kernel.Call) {
	p, order, outputsOf := m.newPlanner(order, outputs)
	stored, borrowed := map[string]bool{}, make(map[*ir.Node]bool, len(order))
	release := func(n *ir.Node, i int) {
		if n = owner(n); borrowed[n] && p.lastRead[n] == i {
			m.scratchOf(n).give(m.values[n].buffer.Data)
			borrowed[n] = false
		}
	}
	first := 0
	for i, n := range order {
		v := m.values[n]
		if j := slices.IndexFunc(outputsOf[n], func(o ir.Output) bool { return p.writesDirectly(n, i, o) }); j >= 0 {
			slot := outputsOf[n][j].Slot
			v.buffer, stored[slot] = m.config.Slots[slot], true
		} else if v.kept && n.Stage < ir.Inner {
			v.buffer = m.newBuffer(n, kernel.Alloc)
		} else {
			for _, arg := range n.Args {
				if overwritable(n, arg) {
					release(arg, i)
				}
			}
			v.buffer, borrowed[n] = m.newBuffer(n, m.scratchOf(n).take), true
		}
		if i+1 == len(order) || !p.together(n, order[i+1]) {
			calls, first = p.emit(calls, order[first:i+1], i), i+1
		}
		for _, arg := range n.Args {
			release(arg, i)
		}
	}
	if calls = p.flush(calls); m.halved(order) {
		calls = m.sideBySide(order, calls)
	}
	for _, output := range outputs {
		if !stored[output.Slot] {
			calls = append(calls, p.store(output))
		}
		release(output.Node, len(order))
	}
	return calls
}

func (m *Machine) halved(order []*ir.Node) bool {
	return slices.ContainsFunc(order, func(n *ir.Node) bool { return m.values[n].half != neither })
}

// scratchOf keeps the halves' memory apart.
func (m *Machine) scratchOf(n *ir.Node) pool { return m.scratch[m.values[n].half] }

func (p *planner) read(n *ir.Node, i int) {
	if n = owner(n); n.Form == ir.Input {
		p.lastSlotRead[n.Slot] = i
	} else {
		p.lastRead[n] = i
	}
}

// overwritable reports whether n reads each element of a large argument only to write that same element.
func overwritable(n, arg *ir.Node) bool {
	whole := owner(arg)
	inStep := n.Form == ir.Combine || n.Elementwise() || n.Form == ir.ScatterAdd && arg == n.Args[0]
	return inStep && n.Size() >= large && whole.Size() == n.Size() && whole.PerContext == n.PerContext &&
		!slices.ContainsFunc(n.Args, func(other *ir.Node) bool { return owner(other) == whole && other.Size() != n.Size() })
}

// writesDirectly reports whether n, at position i, may be computed in the output's slot.
func (p *planner) writesDirectly(n *ir.Node, i int, output ir.Output) bool {
	if output.Node.Unshaped() != n || p.values[n].half != neither || p.lanes(n) != p.outputLanes(output) || p.lastSlotRead[output.Slot] > i {
		return false
	}
	for j, arg := range n.Args {
		inStep := n.Form == ir.Combine || n.Form == ir.ScatterAdd && j == 0 || n.Form == ir.Gemm && j >= 2*len(n.TransA) && n.Size() > 1
		if input := owner(arg); input.Form == ir.Input && input.Slot == output.Slot && (!inStep || arg.Size() != n.Size()) {
			return false
		}
	}
	return true
}

func (p *planner) store(output ir.Output) kernel.Call {
	from, to, size := p.buffer(output.Node), p.config.Slots[output.Slot], output.Node.Size()
	lanes := p.outputLanes(output)
	return func() {
		for lane := range lanes {
			copy(to.Lane(lane, size), from.Lane(lane, size))
		}
	}
}

func (p *planner) outputLanes(output ir.Output) int {
	if p.config.Slots[output.Slot].Stride == 0 {
		return 1
	}
	return p.config.Lanes
}

// isView reports whether n is a part of its argument's memory. It is contiguous unless its form is [ir.View].
func isView(n *ir.Node) bool {
	return n.Form == ir.View || n.Form == ir.Primitive && n.Op.Kind.Kernel() == prim.ViewKernel && n.Op.Step <= 1 && n.Shape[:n.Op.Axis].Size() == 1
}

// owner returns the node whose memory holds n.
func owner(n *ir.Node) *ir.Node {
	for isView(n) {
		n = n.Args[0]
	}
	return n
}

func (p *planner) buffer(n *ir.Node) Buffer {
	switch {
	case n.Form == ir.Input:
		return p.config.Slots[n.Slot]
	case n.Form == ir.Constant:
		return Buffer{Data: n.Data}
	case isView(n):
		view := p.buffer(n.Args[0])
		if n.Op.Start > 0 {
			view.Data = view.Data[n.Op.Start*n.Shape[n.Op.Axis+1:].Size():]
		}
		return view
	}
	return p.values[n].buffer
}

func (m *Machine) lanes(n *ir.Node) int {
	if n.PerContext {
		return m.config.Lanes
	}
	return 1
}

func (m *Machine) newBuffer(n *ir.Node, alloc func(int) []float64) Buffer {
	buffer := Buffer{Data: alloc(m.lanes(n) * n.Size())}
	if n.PerContext {
		buffer.Stride = n.Size()
	}
	return buffer
}
