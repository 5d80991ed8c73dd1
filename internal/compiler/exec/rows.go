package exec

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// lowerScatterAdd touches only the rows that it adds to, if the result takes its first argument's memory.
func (p *planner) lowerScatterAdd(n *ir.Node, buffer Buffer) kernel.Call {
	m := p.Machine
	return p.eachLane(n, func(lane int) kernel.Call {
		out, dense := buffer.Lane(lane, n.Size()), p.lane(n.Args[0], lane)
		var calls []kernel.Call
		if n.Args[0].Equals(0) {
			calls = append(calls, func() { clear(out) })
		} else if &out[0] != &dense[0] {
			calls = append(calls, func() { copy(out, dense) })
		}
		outer, length, width := n.Shape.Split(n.Op.Axis)
		for pair := range slices.Chunk(n.Args[1:], 2) {
			rows, indices := p.lane(pair[0], lane), p.lane(pair[1], lane)
			calls = append(calls, func() {
				if err := prim.CheckIndices(indices, length); err != nil {
					m.fail(err)
					return
				}
				for o := range outer {
					kernel.AddRows(out[o*length*width:], rows[o*len(indices)*width:], indices, width)
				}
			})
		}
		return kernel.Sequence(calls)
	})
}
