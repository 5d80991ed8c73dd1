package passes

import (
	"cmp"
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// emit builds the fused node for root, which is the sum of the terms.
func (f *fuser) emit(root *ir.Node, terms []term) *ir.Node {
	if gemm := f.emitGemm(root, terms); gemm != nil {
		return build.Reshape(gemm, root.Shape)
	}
	return f.emitCombine(terms, root.Shape)
}

func (f *fuser) emitCombine(terms []term, shape prim.Shape) *ir.Node {
	combine := &ir.Node{Form: ir.Combine, Shape: shape}
	var args []*ir.Node
	for _, t := range terms {
		factors := f.fused.All(t.factors)
		if t.scale != 1 || len(factors) == 0 {
			factors = append(factors, build.Scalar(t.scale))
		}
		factors = fewFactors(factors)
		combine.Terms, args = append(combine.Terms, len(factors)), append(args, factors...)
	}
	if len(args) == 1 && args[0].Size() == shape.Size() {
		return build.Reshape(args[0], shape)
	}
	return combine.With(args...)
}

// fewFactors multiplies the smallest and rarest factors apart until the kernel can take the rest.
func fewFactors(factors []*ir.Node) []*ir.Node {
	for {
		slices.SortStableFunc(factors, func(a, b *ir.Node) int {
			return cmp.Or(cmp.Compare(a.Size(), b.Size()), cmp.Compare(a.Stage, b.Stage))
		})
		excess := min(len(factors)-kernel.MaxFactors+1, kernel.MaxFactors)
		if last := len(factors) - 1; last == 2 && factors[1].Size()*64 <= factors[last].Size() && factors[last].Size() >= partSize/8 {
			excess = 2 // the kernel would round their product alike, but is faster with one small factor
		}
		if excess < 2 {
			return factors
		}
		var shape prim.Shape
		for _, factor := range factors[:excess] {
			if factor.Size() > 1 {
				shape, _ = prim.BroadcastShapes(shape, factor.Shape) // all broadcast to the root's shape
			}
		}
		product := &ir.Node{Form: ir.Combine, Shape: shape, Terms: []int{excess}}
		factors = append([]*ir.Node{product.With(slices.Clone(factors[:excess])...)}, factors[excess:]...)
	}
}

// foldable reports whether n is a matrix product that may take an epilogue.
func (f *fuser) foldable(n, root *ir.Node) bool {
	product := n.Unshaped()
	return product.Is(prim.MatMul) && !product.Op.TransB && len(product.Shape) == 2 &&
		product.Size() > 1 && f.fusible(n, root)
}

// emitGemm returns nil if no term is a foldable product.
func (f *fuser) emitGemm(root *ir.Node, terms []term) *ir.Node {
	gemm := &ir.Node{Form: ir.Gemm}
	var args []*ir.Node
	var others []term
	for _, t := range terms {
		coefficient, tensors := t.split()
		if len(tensors) != 1 || !f.foldable(tensors[0], root) || scaledAfter(coefficient, tensors[0].Unshaped()) ||
			gemm.Shape != nil && !gemm.Shape.Equal(tensors[0].Unshaped().Shape) {
			others = append(others, t)
			continue
		}
		product := tensors[0].Unshaped()
		gemm.Shape, gemm.TransA = product.Shape, append(gemm.TransA, product.Op.TransA)
		args = append(args, f.scaledOperands(root, coefficient, product)...)
	}
	if gemm.Shape == nil || !gemm.Shape.Equal(root.Shape) && !reshapeFactors(others, gemm.Shape) {
		return nil
	}

	var general []term
	for _, t := range others {
		coefficient, tensors := t.split()
		if len(tensors) == 1 && tensors[0].Shape[len(tensors[0].Shape)-1] == gemm.Shape[1] {
			args = append(args, f.emitCombine([]term{coefficient}, nil), f.fused(tensors[0]))
		} else {
			general = append(general, t)
		}
	}
	if len(general) > 0 {
		args = append(args, build.Scalar(1), f.emitCombine(general, gemm.Shape))
	}
	return gemm.With(args...)
}

// scaledAfter reports whether both operands of a product are so large that a pass over its result is the cheaper way to scale it.
func scaledAfter(coefficient term, product *ir.Node) bool {
	smaller := min(product.Args[0].Size(), product.Args[1].Size())
	return len(coefficient.factors) > 0 && smaller >= partSize && smaller > 2*product.Size()
}

// scaledOperands puts the coefficient on the product's smaller operand.
func (f *fuser) scaledOperands(root *ir.Node, coefficient term, product *ir.Node) []*ir.Node {
	operands := slices.Clone(product.Args)
	if coefficient.scale != 1 || len(coefficient.factors) > 0 {
		i := 0
		if operands[1].Size() < operands[0].Size() {
			i = 1
		}
		operands[i] = build.Reshape(coefficient.times(operands[i]).node(), operands[i].Shape)
		f.reassociate[operands[i]] = f.reassociate[root]
	}
	return f.fused.All(operands)
}
