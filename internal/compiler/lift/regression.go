package lift

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// Design is the matrix of a linear model, and the variable that it multiplies.
type Design struct {
	// Matrix has a row for each prediction.
	Matrix *ir.Node
	// Its columns are for the elements of that variable from First on.
	Variable, First int
}

// Regression rewrites g with the predictions of its largest linear model as one more variable, and leaves its kinks.
// It returns nil if there is no such model that the fixed inputs leave unchanged, or if g's Hessian would still be dense.
func Regression(g *ir.Node, y, fixed []*ir.Node) (*Program, Design) {
	p := &Program{G: g, Variables: slices.Clone(y)}
	p.tidy()
	moves := ir.Dependents(p.G, slices.Concat(y, fixed)...)
	var design Design
	var product *ir.Node
	for _, n := range ir.Sort(p.G) {
		if !n.Is(prim.MatMul) || len(n.Shape) != 2 {
			continue
		}
		// Either is A·y or yᵀ·Aᵀ, with A's rows in a row in memory.
		for i, byRows := range []bool{!n.Op.TransA && n.Shape[1] == 1, n.Op.TransB && n.Shape[0] == 1} {
			matrix, weights, first := n.Args[i], n.Args[1-i].Unshaped(), 0
			if weights.Is(prim.Slice) && weights.Op.Axis == 0 && weights.Op.Step == 1 {
				weights, first = weights.Args[0].Unshaped(), weights.Op.Start*weights.Shape[1:].Size()
			}
			variable := slices.Index(y, weights)
			if byRows && variable >= 0 && !moves[matrix] && (product == nil || matrix.Size() > design.Matrix.Size()) {
				product, design = n, Design{matrix, variable, first}
			}
		}
	}
	if product == nil {
		return nil, design
	}
	predictions := ir.NewInput("", product.Shape, ir.Inner, true)
	p.Variables = append(p.Variables, predictions)
	p.rewrite(func(old, n *ir.Node) *ir.Node {
		if old == product {
			return predictions
		}
		return n
	})
	w := p.newWidths()
	for _, n := range ir.Sort(p.G) {
		if w.add(n); w.of[n] > 0 && n.Form != ir.Input && w.couplesMany(n) {
			return nil, design
		}
	}
	return p, design
}
