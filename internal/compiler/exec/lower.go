package exec

import (
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// lowering prepares the kernel calls that compute n into out, or returns nil if its kernels do not fit n.
type lowering func(p *planner, n *ir.Node, out Buffer) kernel.Call

// lowerings has an entry for each family of kernels that a primitive's row can name.
var lowerings = [prim.KernelCount]lowering{
	prim.PlainKernel:       (*planner).lowerPlain,
	prim.ViewKernel:        (*planner).lowerPlain, // the planner has left out those that are views
	prim.ElementwiseKernel: (*planner).lowerElementwise,
	prim.ProductKernel:     (*planner).lowerProduct,
	prim.SoftmaxKernel:     alongLastAxis((*kernel.ISA).Softmax),
	prim.LogSoftmaxKernel:  alongLastAxis((*kernel.ISA).LogSoftmax),
	prim.TransposeKernel:   (*planner).lowerTranspose,
	prim.ConcatKernel:      (*planner).lowerConcat,
	prim.ConvKernel:        (*planner).lowerConv,
	prim.PoolKernel:        (*planner).lowerPool,
}

func (p *planner) lower(n *ir.Node, out Buffer) kernel.Call {
	switch n.Form {
	case ir.Combine:
		return p.lowerElementwise(n, out)
	case ir.Gemm:
		return p.lowerGemm(n, out)
	case ir.ScatterAdd:
		return p.lowerScatterAdd(n, out)
	case ir.Primitive:
		if call := lowerings[n.Op.Kind.Kernel()](p, n, out); call != nil {
			return call
		}
	}
	return p.lowerPlain(n, out)
}

func alongLastAxis(prepare func(isa *kernel.ISA, out, a []float64, cols int) kernel.Call) lowering {
	return func(p *planner, n *ir.Node, out Buffer) kernel.Call {
		if n.Shape[n.Op.Axis+1:].Size() > 1 {
			return nil
		}
		isa, a, size, cols := p.config.ISA, p.buffer(n.Args[0]), n.Size(), n.Shape[n.Op.Axis]
		if all := p.lanes(n) * size; a.Stride == size && out.Stride == size {
			return prepare(isa, out.Data[:all], a.Data[:all], cols)
		}
		return p.eachLane(n, func(lane int) kernel.Call { return prepare(isa, out.Lane(lane, size), a.Lane(lane, size), cols) })
	}
}

// lowerTranspose takes an order that leaves the first axes and swaps two runs of the rest.
func (p *planner) lowerTranspose(n *ir.Node, out Buffer) kernel.Call {
	order, shape, first := n.Op.Dims, n.Args[0].Shape, 0
	for first < len(order) && order[first] == first {
		first++
	}
	if first == len(order) {
		return nil
	}
	second := order[first]
	for i, axis := range order[first:] {
		if axis != first+(second-first+i)%(len(order)-first) {
			return nil
		}
	}
	isa, rows, cols := p.config.ISA, shape[first:second].Size(), shape[second:].Size()
	return p.eachLane(n, func(lane int) kernel.Call {
		to, from := out.Lane(lane, n.Size()), p.lane(n.Args[0], lane)
		return func() {
			for at := 0; at < len(to); at += rows * cols {
				isa.Transpose(to[at:], from[at:], rows, cols)
			}
		}
	})
}

func (p *planner) lane(n *ir.Node, lane int) []float64 { return p.buffer(n).Lane(lane, n.Size()) }

func (p *planner) eachLane(n *ir.Node, prepare func(lane int) kernel.Call) kernel.Call {
	calls := make([]kernel.Call, p.lanes(n))
	for lane := range calls {
		calls[lane] = prepare(lane)
	}
	return kernel.Sequence(calls)
}

func (p *planner) lowerConcat(n *ir.Node, out Buffer) kernel.Call {
	if n.Shape[:n.Op.Axis].Size() > 1 {
		return nil
	}
	var moves [][2][]float64
	for lane := range p.lanes(n) {
		rest := out.Lane(lane, n.Size())
		for _, arg := range n.Args {
			moves, rest = append(moves, [2][]float64{rest, p.lane(arg, lane)}), rest[arg.Size():]
		}
	}
	return func() {
		for i := range moves {
			copy(moves[i][0], moves[i][1])
		}
	}
}

// lowerPlain runs an op through its own Go code.
func (p *planner) lowerPlain(n *ir.Node, out Buffer) kernel.Call {
	eval, m := n.Op.Eval, p.Machine
	if n.Form == ir.Foreign {
		eval = n.Foreign.Eval
	}
	prepare := func(result prim.Tensor, args ...prim.Tensor) kernel.Call {
		return func() {
			if err := eval(result, args); err != nil {
				m.fail(err)
			}
		}
	}
	// These see only a list of numbers, so adjacent lanes are one list.
	if lanes := p.lanes(n); n.Is(prim.Probability, prim.OneHot) && out.Stride == n.Size() && p.buffer(n.Args[0]).Stride == n.Args[0].Size() {
		return prepare(prim.Tensor{Data: out.Data[:lanes*n.Size()]}, prim.Tensor{Data: p.buffer(n.Args[0]).Data[:lanes*n.Args[0].Size()]})
	}
	return p.eachLane(n, func(lane int) kernel.Call {
		args := make([]prim.Tensor, len(n.Args))
		for i, arg := range n.Args {
			args[i] = prim.Tensor{Shape: arg.Shape, Data: p.lane(arg, lane)}
		}
		return prepare(prim.Tensor{Shape: n.Shape, Data: out.Lane(lane, n.Size())}, args...)
	})
}
