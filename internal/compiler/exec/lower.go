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
	prim.ViewKernel:        (*planner).lowerSlice, // the planner has left out those that are views
	prim.ElementwiseKernel: (*planner).lowerElementwise,
	prim.ProductKernel:     (*planner).lowerProduct,
	prim.SoftmaxKernel:     alongLastAxis((*kernel.ISA).Softmax),
	prim.LogSoftmaxKernel:  alongLastAxis((*kernel.ISA).LogSoftmax),
	prim.TransposeKernel:   (*planner).lowerTranspose,
	prim.ConcatKernel:      (*planner).lowerConcat,
	prim.ConvKernel:        (*planner).lowerConv,
	prim.GatherKernel:      (*planner).lowerGather,
	prim.UnsliceKernel:     (*planner).lowerSlice,
	prim.ProbabilityKernel: (*planner).lowerProbability,
	prim.RowsProductKernel: (*planner).lowerRowsProduct,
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

// lowerProbability copies adjacent lanes as one list, and leaves it to the op's own code to describe a bad number.
func (p *planner) lowerProbability(n *ir.Node, out Buffer) kernel.Call {
	a, size, plain := p.buffer(n.Args[0]), p.lanes(n)*n.Size(), p.lowerPlain(n, out)
	if p.lanes(n) > 1 && (a.Stride != n.Size() || out.Stride != n.Size()) {
		return plain
	}
	to, from := out.Data[:size], a.Data[:size]
	return func() {
		for i, v := range from {
			if to[i] = v; v < 0 || v > 1 {
				plain()
				return
			}
		}
	}
}

// lowerPlain runs an op through its own Go code.
func (p *planner) lowerPlain(n *ir.Node, out Buffer) kernel.Call {
	eval, m := n.Op.Eval, p.Machine
	if n.Form == ir.Foreign {
		eval = n.Foreign.Eval
	}
	return p.eachLane(n, func(lane int) kernel.Call {
		result := prim.Tensor{Shape: n.Shape, Data: out.Lane(lane, n.Size())}
		args := make([]prim.Tensor, len(n.Args))
		for i, arg := range n.Args {
			args[i] = prim.Tensor{Shape: arg.Shape, Data: p.lane(arg, lane)}
		}
		return func() {
			if err := eval(result, args); err != nil {
				m.fail(err)
			}
		}
	})
}
