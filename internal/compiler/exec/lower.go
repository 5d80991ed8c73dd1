package exec

import (
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// lower prepares the kernel calls that compute n into out.
func (p *planner) lower(n *ir.Node, out Buffer) kernel.Call {
	isa, size := p.config.ISA, n.Size()
	switch {
	case n.Form == ir.Combine, n.Elementwise(), n.Is(prim.Broadcast):
		return p.lowerElementwise(n, out)
	case n.Form == ir.Gemm, n.Is(prim.MatMul) && !n.Op.TransB:
		return p.lowerGemm(n, out)
	case n.Is(prim.MatMul) && !n.Op.TransA:
		return p.lowerDots(n, out)
	case n.Is(prim.Softmax, prim.LogSoftmax) && n.Shape[n.Op.Axis+1:].Size() == 1:
		a, cols, prepare := p.buffer(n.Args[0]), n.Shape[n.Op.Axis], isa.Softmax
		if n.Is(prim.LogSoftmax) {
			prepare = isa.LogSoftmax
		}
		if all := p.lanes(n) * size; a.Stride == size && out.Stride == size {
			return prepare(out.Data[:all], a.Data[:all], cols)
		}
		return p.eachLane(n, func(lane int) kernel.Call { return prepare(out.Lane(lane, size), a.Lane(lane, size), cols) })
	case n.Is(prim.Transpose) && len(n.Shape) == 2 && n.Op.Dims[0] == 1:
		a, rows, cols := p.buffer(n.Args[0]), n.Shape[1], n.Shape[0]
		return p.eachLane(n, func(lane int) kernel.Call {
			to, from := out.Lane(lane, size), a.Lane(lane, size)
			return func() { isa.Transpose(to, from, rows, cols) }
		})
	case n.Is(prim.Concat) && n.Shape[:n.Op.Axis].Size() == 1:
		return p.lowerConcat(n, out)
	}
	return p.eachLane(n, func(lane int) kernel.Call { return p.lowerPlain(n, out, lane) })
}

func (p *planner) eachLane(n *ir.Node, prepare func(lane int) kernel.Call) kernel.Call {
	calls := make([]kernel.Call, p.lanes(n))
	for lane := range calls {
		calls[lane] = prepare(lane)
	}
	return kernel.Sequence(calls)
}

func (p *planner) lowerConcat(n *ir.Node, out Buffer) kernel.Call {
	var moves [][2][]float64
	for lane := range p.lanes(n) {
		rest := out.Lane(lane, n.Size())
		for _, arg := range n.Args {
			moves, rest = append(moves, [2][]float64{rest, p.buffer(arg).Lane(lane, arg.Size())}), rest[arg.Size():]
		}
	}
	return func() {
		for i := range moves {
			copy(moves[i][0], moves[i][1])
		}
	}
}

// lowerPlain runs an op that has no kernel through its own Go code.
func (p *planner) lowerPlain(n *ir.Node, out Buffer, lane int) kernel.Call {
	result := prim.Tensor{Shape: n.Shape, Data: out.Lane(lane, n.Size())}
	args := make([]prim.Tensor, len(n.Args))
	for i, arg := range n.Args {
		args[i] = prim.Tensor{Shape: arg.Shape, Data: p.buffer(arg).Lane(lane, arg.Size())}
	}
	eval, m := n.Op.Eval, p.Machine
	if n.Form == ir.Foreign {
		eval = n.Foreign.Eval
	}
	return func() {
		if err := eval(result, args); err != nil {
			m.fail(err)
		}
	}
}
