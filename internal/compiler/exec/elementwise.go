package exec

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// loop is one axis of an elementwise op, with the stride of the result and then of each operand.
type loop struct {
	count   int
	strides []int
}

func (p *planner) lowerElementwise(n *ir.Node, out Buffer) kernel.Call {
	buffers := []Buffer{out}
	for _, arg := range n.Args {
		buffers = append(buffers, p.buffer(arg))
	}
	loops := p.loops(n, buffers)
	outer, rows, cols := loops[:len(loops)-2], loops[len(loops)-2], loops[len(loops)-1]

	var calls []kernel.Call
	for index := range iterations(outer) {
		views := make([]kernel.Matrix, len(buffers))
		for i, buffer := range buffers {
			offset, rest := 0, index
			for _, l := range slices.Backward(outer) {
				offset, rest = offset+rest%l.count*l.strides[i], rest/l.count
			}
			views[i] = kernel.Matrix{Data: buffer.Data[offset:], RowStride: rows.strides[i], ColStride: cols.strides[i]}
		}
		calls = append(calls, p.elementwiseCall(p.config.ISA, n, views[0], rows.count, cols.count, views[1:]))
	}
	return kernel.Sequence(calls)
}

func (p *planner) elementwiseCall(isa *kernel.ISA, n *ir.Node, out kernel.Matrix, rows, cols int, args []kernel.Matrix) kernel.Call {
	if n.Elementwise() {
		return isa.Map(n.Op.Kind, out, rows, cols, args[0], args[len(args)-1])
	}
	terms := make([][]kernel.Matrix, len(n.Terms), len(n.Terms)+1)
	for i, count := range n.Terms {
		terms[i], args = args[:count], args[count:]
	}
	if n.Is(prim.Broadcast) {
		terms = append(terms, args)
	}
	if p.shortFor(n).Combine(out, rows, cols, terms) {
		return inShort
	}
	return isa.Combine(out, rows, cols, terms)
}

// loops lists as few axes as cover the lanes and the result, but at least two.
// In the last, every stride is 0 or 1.
func (p *planner) loops(n *ir.Node, buffers []Buffer) []loop {
	var loops []loop
	push := func(count int, stride func(i int) int) {
		if count == 1 {
			return
		}
		next := loop{count, make([]int, len(buffers))}
		for i := range buffers {
			next.strides[i] = stride(i)
		}
		if last := len(loops) - 1; last >= 0 && slices.EqualFunc(loops[last].strides, next.strides,
			func(outer, inner int) bool { return outer == inner*count }) {
			next.count, loops = count*loops[last].count, loops[:last]
		}
		loops = append(loops, next)
	}

	push(p.lanes(n), func(i int) int { return buffers[i].Stride })
	nodes := append([]*ir.Node{n}, n.Args...)
	for axis, count := range n.Shape {
		push(count, func(i int) int {
			shape := nodes[i].Shape
			own := axis - len(n.Shape) + len(shape)
			if own < 0 || shape[own] == 1 {
				return 0
			}
			if nodes[i].Form == ir.View {
				shape = nodes[i].Args[0].Shape
			}
			return shape[own+1:].Size()
		})
	}

	single := loop{1, make([]int, len(buffers))}
	if len(loops) == 0 || slices.Max(loops[len(loops)-1].strides) > 1 {
		loops = append(loops, single)
	}
	if len(loops) == 1 {
		loops = []loop{single, loops[0]}
	}
	return loops
}

func iterations(loops []loop) int {
	count := 1
	for _, l := range loops {
		count *= l.count
	}
	return count
}
