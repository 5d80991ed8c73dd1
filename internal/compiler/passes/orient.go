package passes

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// orientProducts gives each matrix product the cheapest form that has a kernel:
// A·B or Aᵀ·B, whose vectors run along the result's rows, or A·Bᵀ, whose vectors
// run along the depth. A transpose that it adds to a weight is hoisted, which
// packs that weight once for many steps. Sums become products too.
func orientProducts(p ir.Program) ir.Program {
	ones := map[int]*ir.Node{}
	return p.BottomUp(func(n *ir.Node) *ir.Node {
		switch {
		case n.Is(prim.MatMul):
			return cheapestProduct(n.Args[0], n.Op.TransA, n.Args[1], n.Op.TransB)
		case n.Is(prim.Sum):
			return sumAsProduct(n, ones)
		}
		return n
	})
}

func cheapestProduct(a *ir.Node, transA bool, b *ir.Node, transB bool) *ir.Node {
	var best *ir.Node
	var least float64
	consider := func(product, result *ir.Node) {
		total := cost(product)
		for _, n := range []*ir.Node{product.Args[0], product.Args[1], result} {
			if n != a && n != b && n.Is(prim.Transpose) {
				total += cost(n)
			}
		}
		if product.Args[1].PerContext && !product.Args[0].PerContext {
			total *= 1.25 // contexts can share only the right operand
		}
		if best == nil || total < least {
			best, least = result, total
		}
	}
	for _, product := range productForms(a, transA, b, transB) {
		consider(product, product)
	}
	for _, product := range productForms(b, !transB, a, !transA) {
		consider(product, transposed(product))
	}
	return best
}

func productForms(a *ir.Node, transA bool, b *ir.Node, transB bool) []*ir.Node {
	plainA, plainB, flippedB := a, b, transposed(b)
	if transA {
		plainA = transposed(a)
	}
	if transB {
		plainB, flippedB = flippedB, b
	}
	if !plainA.Is(prim.Transpose) {
		a, transA = plainA, false
	}
	return []*ir.Node{build.Product(a, transA, plainB, false), build.Product(plainA, false, flippedB, true)}
}

// sumAsProduct multiplies by a row of ones, which it keeps for other sums of that length.
func sumAsProduct(n *ir.Node, ones map[int]*ir.Node) *ir.Node {
	a := n.Args[0]
	outer, length, inner := a.Shape.Split(n.Op.Axis)
	if outer > 1 && inner > 1 {
		return n
	}
	// One long sum waits for each of its additions, so it is cut into several that run side by side.
	for parts := latency; parts <= 4*latency && outer*inner == 1 && length >= partSize/8; parts++ {
		if length%parts == 0 {
			partial := sumAsProduct(build.Along(prim.Sum, 1, simple.Reshape(a, prim.Shape{parts, length / parts})), ones)
			return simple.Reshape(sumAsProduct(build.Along(prim.Sum, 0, partial), ones), n.Shape)
		}
	}
	const longRow = 4 * lanes
	row := prim.Shape{1, length}
	var weights *ir.Node
	if factors := a.Unshaped(); inner == 1 && factors.Is(prim.Mul, prim.Square) {
		switch first, last := factors.Args[0], factors.Args[len(factors.Args)-1]; {
		case first.Size() != a.Size() || last.Size() != a.Size():
		case outer == 1:
			a, weights = first, simple.Reshape(last, row)
		case length >= longRow: // a stack of dot products, with no pass to multiply first
			rows := prim.Shape{outer, 1, length}
			return simple.Reshape(build.Product(simple.Reshape(first, rows), false, simple.Reshape(last, rows), true), n.Shape)
		}
	}
	if weights == nil {
		if ones[length] == nil {
			prim.Reserve(1, n.Op, prim.Shape{length})
			ones[length] = ir.NewConstant(prim.Tensor{Shape: row, Data: slices.Repeat([]float64{1}, length)})
		}
		weights = ones[length]
	}
	if inner == 1 {
		return simple.Reshape(cheapestProduct(simple.Reshape(a, prim.Shape{outer, length}), false, weights, true), n.Shape)
	}
	return simple.Reshape(cheapestProduct(weights, false, simple.Reshape(a, prim.Shape{length, inner}), false), n.Shape)
}
