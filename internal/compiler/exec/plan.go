package exec

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// planner orders one entry's nodes and gives each its memory.
type planner struct {
	*Machine
	order []*ir.Node
	// lastRead is the position in order of the last node that reads a value.
	lastRead map[*ir.Node]int
	buffers  map[*ir.Node]Buffer
}

func (m *Machine) plan(source ir.Entry) *entry {
	p := planner{Machine: m, order: schedule(source), lastRead: map[*ir.Node]int{}, buffers: map[*ir.Node]Buffer{}}
	for i, n := range p.order {
		for _, arg := range n.Args {
			p.lastRead[owner(arg)] = i
		}
	}
	for _, output := range source.Outputs {
		p.lastRead[owner(output.Node)] = len(p.order)
	}

	e := &entry{}
	copies := slices.Clone(source.Outputs)
	borrowed := map[*ir.Node]bool{}
	for i, n := range p.order {
		if len(n.Args) == 0 || isView(n) {
			continue
		}
		if n.Stage < ir.Inner {
			e.prelude = append(e.prelude, p.hoist(n))
			continue
		}
		if j := slices.IndexFunc(copies, func(o ir.Output) bool { return p.writesDirectly(i, o) }); j >= 0 {
			p.buffers[n] = m.config.Slots[copies[j].Slot]
			copies = slices.Delete(copies, j, j+1)
		} else {
			p.buffers[n], borrowed[n] = m.newBuffer(n, m.scratch.take), true
		}
		e.calls = append(e.calls, p.lower(n, p.buffers[n]))
		for _, arg := range n.Args {
			if arg = owner(arg); borrowed[arg] && p.lastRead[arg] == i {
				m.scratch.give(p.buffers[arg].Data)
				borrowed[arg] = false
			}
		}
	}
	for _, output := range copies {
		e.calls = append(e.calls, p.store(output))
	}
	m.scratch.giveAll()
	return e
}

// schedule puts the outputs as late as it can, so that they may overwrite inputs.
func schedule(entry ir.Entry) []*ir.Node {
	var first []*ir.Node
	for _, output := range entry.Outputs {
		first = append(first, owner(output.Node).Args...)
	}
	return ir.Sort(append(first, ir.Program{entry}.Roots()...)...)
}

func (p *planner) hoist(n *ir.Node) *hoisted {
	if p.hoisted[n] == nil {
		buffer := p.newBuffer(n, kernel.Alloc)
		p.hoisted[n] = &hoisted{buffer: buffer, call: p.lower(n, buffer), stage: n.Stage}
	}
	return p.hoisted[n]
}

// writesDirectly reports whether the node at position i may be computed in the output's slot.
func (p *planner) writesDirectly(i int, output ir.Output) bool {
	n := p.order[i]
	if output.Node.Unshaped() != n || p.lanes(n) != p.outputLanes(output) {
		return false
	}
	overwritten := func(n *ir.Node) bool { return n.Form == ir.Input && n.Slot == output.Slot }
	for _, input := range p.order {
		if overwritten(input) && p.lastRead[input] > i {
			return false
		}
	}
	for j, arg := range n.Args {
		inStep := n.Form == ir.Combine || n.Form == ir.Gemm && j >= 2*len(n.TransA) && n.Size() > 1
		if overwritten(owner(arg)) && (!inStep || arg.Size() != n.Size()) {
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

// isView reports whether n is a contiguous part of its argument's memory.
func isView(n *ir.Node) bool {
	return n.Form == ir.Primitive && n.Op.Kind.Kernel() == prim.ViewKernel && n.Op.Step <= 1 && n.Shape[:n.Op.Axis].Size() == 1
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
	case n.Stage < ir.Inner:
		return p.hoisted[n].buffer
	}
	return p.buffers[n]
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
