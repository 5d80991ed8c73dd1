package exec

import (
	"math/bits"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// convolutionKey is all that the layout of a convolution depends on.
type convolutionKey struct {
	window prim.Window
	image  [3]int
	outs   int
}

func (p *planner) lowerConv(n *ir.Node, out Buffer) kernel.Call {
	images, _, result := prim.ConvRoles(n.Op.Kind, n, n.Args[0], n.Args[1])
	key := convolutionKey{*n.Op.Window, [3]int(images.Shape[1:]), result.Shape[1]}
	if p.convolutions[key] == nil {
		p.convolutions[key] = p.config.ISA.Convolution(n.Op.Window, images.Shape, result.Shape)
	}
	c := p.convolutions[key]
	// Rounded up to a power of two, so that convolutions share it and it stays in the cache.
	scratch := p.scratchOf(n).take(1 << bits.Len(uint(c.Scratch())))
	defer p.scratchOf(n).give(scratch)
	prepare := c.Result
	switch n.Op.Kind {
	case prim.ConvImages:
		prepare = c.Images
	case prim.ConvFilters:
		prepare = c.Filters
	}
	return p.eachLane(n, func(lane int) kernel.Call {
		images, filters, results := prim.ConvRoles(n.Op.Kind, out.Lane(lane, n.Size()), p.lane(n.Args[0], lane), p.lane(n.Args[1], lane))
		return prepare(images, filters, results, scratch)
	})
}

func (p *planner) lowerPool(n *ir.Node, out Buffer) kernel.Call {
	calls := make([]kernel.Call, p.lanes(n))
	for lane := range calls {
		calls[lane] = p.config.ISA.Pool(&n.Op, n.Args[1].Shape, out.Lane(lane, n.Size()), p.lane(n.Args[0], lane), p.lane(n.Args[1], lane))
	}
	if calls[0] == nil {
		return nil
	}
	return kernel.Sequence(calls)
}
