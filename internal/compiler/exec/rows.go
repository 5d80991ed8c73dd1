package exec

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// moveRows prepares a move between a list and the rows of a table, of that shape, that the indices name along an axis.
// It adds the list to the table, or else copies from the table.
func (m *Machine) moveRows(add bool, list, table, indices []float64, shape prim.Shape, axis int) kernel.Call {
	outer, length, width := shape.Split(axis)
	if outer*width == 1 {
		return func() {
			if !moveNumbers(add, list, table, indices) {
				m.fail(prim.CheckIndices(indices, length))
			}
		}
	}
	move := m.config.ISA.PickRows
	if add {
		move = m.config.ISA.AddRows
	}
	picks := kernel.Picks{Rows: make([]int, len(indices)), Stride: 1, Count: len(indices)}
	return func() {
		for j, index := range indices {
			if picks.Rows[j] = int(index); float64(picks.Rows[j]) != index || uint(picks.Rows[j]) >= uint(length) {
				m.fail(prim.CheckIndices(indices, length))
				return
			}
		}
		for o := range outer {
			move(list[o*len(indices)*width:], width, kernel.Rows{Data: table[o*length*width:], Stride: width, Width: width}, picks)
		}
	}
}

// moveNumbers takes rows of one number, and reports whether every index names one.
func moveNumbers(add bool, list, table, indices []float64) bool {
	list = list[:len(indices)]
	for j, index := range indices {
		switch row := int(index); {
		case float64(row) != index || uint(row) >= uint(len(table)):
			return false
		case add:
			table[row] += list[j]
		default:
			list[j] = table[row]
		}
	}
	return true
}

func (p *planner) lowerGather(n *ir.Node, out Buffer) kernel.Call {
	return p.eachLane(n, func(lane int) kernel.Call {
		table := n.Args[0]
		return p.moveRows(false, out.Lane(lane, n.Size()), p.lane(table, lane), p.lane(n.Args[1], lane), table.Shape, n.Op.Axis)
	})
}

func (p *planner) lowerScatter(n *ir.Node, buffer Buffer) kernel.Call {
	return p.eachLane(n, func(lane int) kernel.Call {
		out := buffer.Lane(lane, n.Size())
		add := p.moveRows(true, p.lane(n.Args[0], lane), out, p.lane(n.Args[1], lane), n.Shape, n.Op.Axis)
		return func() {
			clear(out)
			add()
		}
	})
}

// lowerScatterAdd touches only the rows that it adds to, if the result takes its first argument's memory.
func (p *planner) lowerScatterAdd(n *ir.Node, buffer Buffer) kernel.Call {
	return p.eachLane(n, func(lane int) kernel.Call {
		out, dense := buffer.Lane(lane, n.Size()), p.lane(n.Args[0], lane)
		var calls []kernel.Call
		if n.Args[0].Equals(0) {
			calls = append(calls, func() { clear(out) })
		} else if &out[0] != &dense[0] {
			calls = append(calls, func() { copy(out, dense) })
		}
		for pair := range slices.Chunk(n.Args[1:], 2) {
			calls = append(calls, p.moveRows(true, p.lane(pair[0], lane), out, p.lane(pair[1], lane), n.Shape, n.Op.Axis))
		}
		return kernel.Sequence(calls)
	})
}

// lowerSlice takes a Slice that is not a view, or an Unslice.
func (p *planner) lowerSlice(n *ir.Node, out Buffer) kernel.Call {
	part, whole := n, n.Args[0]
	if n.Is(prim.Unslice) {
		part, whole = whole, part
	}
	outer, length, inner := whole.Shape.Split(n.Op.Axis)
	// Two of the three axes make a matrix, and the shortest is left to a loop.
	axes := []loop{{outer, []int{part.Size() / outer, length * inner}}, {part.Shape[n.Op.Axis], []int{inner, n.Op.Step * inner}}, {inner, []int{1, 1}}}
	if n.Op.Step == 1 {
		axes[1].count, axes[2].count = 1, part.Size()/outer
	}
	i := slices.IndexFunc(axes, func(l loop) bool { return l.count == min(axes[0].count, axes[1].count, axes[2].count) })
	shortest := axes[i]
	axes = slices.Delete(axes, i, i+1)
	return p.eachLane(n, func(lane int) kernel.Call {
		to, from := out.Lane(lane, n.Size()), p.lane(n.Args[0], lane)
		small, large := to, from
		var calls []kernel.Call
		if n.Is(prim.Unslice) {
			small, large, calls = from, to, append(calls, func() { clear(to) })
		}
		for i := range shortest.count {
			view := func(data []float64, side int) kernel.Matrix {
				return kernel.Matrix{Data: data[i*shortest.strides[side]:], RowStride: axes[0].strides[side], ColStride: axes[1].strides[side]}
			}
			target, source := view(small, 0), view(large[n.Op.Start*inner:], 1)
			if n.Is(prim.Unslice) {
				target, source = source, target
			}
			calls = append(calls, p.config.ISA.Move(target, source, axes[0].count, axes[1].count))
		}
		return kernel.Sequence(calls)
	})
}

func (p *planner) lowerRowsProduct(n *ir.Node, out Buffer) kernel.Call {
	add, m := p.config.ISA.SparseRow(n.Op.TransA), p.Machine
	if add == nil {
		return nil
	}
	return p.eachLane(n, func(lane int) kernel.Call {
		result, x, picks := prim.Tensor{Shape: n.Shape, Data: out.Lane(lane, n.Size())}, p.lane(n.Args[0], lane), p.lane(n.Args[1], lane)
		return func() {
			if err := n.Op.MultiplyRows(result, x, picks, add); err != nil {
				m.fail(err)
			}
		}
	})
}
