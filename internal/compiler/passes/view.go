package passes

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// viewSlices has elementwise ops read a slice where it is, if its runs fill a vector. The executor does that with any contiguous one.
func viewSlices(p ir.Program) ir.Program {
	if !slices.ContainsFunc(ir.Sort(p.Roots()...), worthViewing) {
		return p
	}
	view := ir.Mapping(func(n *ir.Node) *ir.Node {
		if !worthViewing(n) {
			return n
		}
		viewed := *n
		viewed.Form = ir.View
		return &viewed
	})
	return p.Map(ir.BottomUp(func(n *ir.Node) *ir.Node {
		if n.Form == ir.Combine || n.Elementwise() {
			return view.Under(n)
		}
		return n
	}))
}

func worthViewing(n *ir.Node) bool {
	return n.Is(prim.Slice) && n.Op.Step == 1 && n.Shape[:n.Op.Axis].Size() > 1 && n.Shape[n.Op.Axis:].Size() >= lanes
}
