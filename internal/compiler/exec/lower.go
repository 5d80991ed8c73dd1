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
	prim.AlongKernel:       (*planner).lowerAlong,
	prim.TransposeKernel:   (*planner).lowerTranspose,
	prim.ConcatKernel:      (*planner).lowerConcat,
	prim.ConvKernel:        (*planner).lowerConv,
	prim.GatherKernel:      (*planner).lowerGather,
	prim.UnsliceKernel:     (*planner).lowerSlice,
	prim.ProbabilityKernel: (*planner).lowerProbability,
	prim.RowsProductKernel: (*planner).lowerRowsProduct,
	prim.FactorKernel:      (*planner).lowerFactor,
	prim.ScatterKernel:     (*planner).lowerScatter,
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

func (p *planner) lowerTranspose(n *ir.Node, out Buffer) kernel.Call {
	return p.eachLane(n, func(lane int) kernel.Call {
		return p.config.ISA.Permute(out.Lane(lane, n.Size()), p.lane(n.Args[0], lane), n.Args[0].Shape, n.Op.Dims)
	})
}

func (p *planner) lane(n *ir.Node, lane int) []float64 { return p.buffer(n).Lane(lane, n.Size()) }

// eachLane returns nil if prepare does.
func (p *planner) eachLane(n *ir.Node, prepare func(lane int) kernel.Call) kernel.Call {
	calls := make([]kernel.Call, p.lanes(n))
	for lane := range calls {
		if calls[lane] = prepare(lane); calls[lane] == nil {
			return nil
		}
	}
	return kernel.Sequence(calls)
}

func (p *planner) lowerConcat(n *ir.Node, out Buffer) kernel.Call {
	if outer := n.Shape[:n.Op.Axis].Size(); outer > 1 {
		return p.eachLane(n, func(lane int) kernel.Call {
			to, calls := kernel.Dense(out.Lane(lane, n.Size()), n.Size()/outer), make([]kernel.Call, len(n.Args))
			for i, arg := range n.Args {
				width := arg.Size() / outer
				calls[i], to = p.config.ISA.Move(to, kernel.Dense(p.lane(arg, lane), width), outer, width), to.From(0, width)
			}
			return kernel.Sequence(calls)
		})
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
	if n.Form == ir.Foreign {
		return p.lowerBy(n.Foreign.Eval, n, out)
	}
	return p.lowerBy(n.Op.Eval, n, out)
}

// lowerFactor gives all lanes one factoriser, since they run in turn.
func (p *planner) lowerFactor(n *ir.Node, out Buffer) kernel.Call {
	order, _ := prim.MatrixSize(n.Args[0].Shape, false)
	by := p.config.ISA.Factoriser(order)
	return p.lowerBy(func(out prim.Tensor, args []prim.Tensor) error { return n.Op.Factor(by, out, args) }, n, out)
}

func (p *planner) lowerBy(eval func(out prim.Tensor, args []prim.Tensor) error, n *ir.Node, out Buffer) kernel.Call {
	m := p.Machine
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
