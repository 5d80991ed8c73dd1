package exec

import (
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
)

func (p *planner) lowerConv(n *ir.Node, out Buffer) kernel.Call {
	images, _, result := prim.ConvRoles(n.Op.Kind, n, n.Args[0], n.Args[1])
	c := p.config.ISA.Convolution(n.Op.Window, images.Shape, result.Shape)
	prepare := c.Result
	switch n.Op.Kind {
	case prim.ConvImages:
		prepare = c.Images
	case prim.ConvFilters:
		prepare = c.Filters
	}
	return p.eachLane(n, func(lane int) kernel.Call {
		return prepare(prim.ConvRoles(n.Op.Kind, out.Lane(lane, n.Size()), p.lane(n.Args[0], lane), p.lane(n.Args[1], lane)))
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
