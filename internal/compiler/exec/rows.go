package exec

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// mover is [kernel.ISA.PickRows] or [kernel.ISA.AddRows].
type mover func(list []float64, stride int, table kernel.Rows, picks kernel.Picks)

// moveRows prepares a move between a list and the rows of a table, of that shape, that the indices name along an axis.
func (m *Machine) moveRows(move mover, list, table, indices []float64, shape prim.Shape, axis int) kernel.Call {
	outer, length, width := shape.Split(axis)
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

func (p *planner) lowerGather(n *ir.Node, out Buffer) kernel.Call {
	return p.eachLane(n, func(lane int) kernel.Call {
		table := n.Args[0]
		return p.moveRows(p.config.ISA.PickRows, out.Lane(lane, n.Size()), p.lane(table, lane), p.lane(n.Args[1], lane), table.Shape, n.Op.Axis)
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
			calls = append(calls, p.moveRows(p.config.ISA.AddRows, p.lane(pair[0], lane), out, p.lane(pair[1], lane), n.Shape, n.Op.Axis))
		}
		return kernel.Sequence(calls)
	})
}

// lowerSlice takes a Slice that is not a view, or an Unslice, as one run from each of many rows.
func (p *planner) lowerSlice(n *ir.Node, out Buffer) kernel.Call {
	part, whole := n, n.Args[0]
	if n.Is(prim.Unslice) {
		part, whole = whole, part
	}
	outer, length, inner := whole.Shape.Split(n.Op.Axis)
	if n.Op.Step != 1 || outer == 1 {
		return nil
	}
	isa, width, picks := p.config.ISA, part.Size()/outer, kernel.Picks{Rows: prim.Axes(outer), Stride: 1, Count: outer}
	return p.eachLane(n, func(lane int) kernel.Call {
		to, from := out.Lane(lane, n.Size()), p.lane(n.Args[0], lane)
		if n.Is(prim.Slice) {
			return func() {
				isa.PickRows(to, width, kernel.Rows{Data: from[n.Op.Start*inner:], Stride: length * inner, Width: width}, picks)
			}
		}
		return func() {
			clear(to)
			isa.PickRows(to[n.Op.Start*inner:], length*inner, kernel.Rows{Data: from, Stride: width, Width: width}, picks)
		}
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
