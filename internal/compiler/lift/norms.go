package lift

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/compiler/proof"
)

// unscaled takes out what package stable divides a norm's bases by. The norm is the same for any such scale, and so for 1.
func unscaled(n *ir.Node, moves map[*ir.Node]bool) *ir.Node {
	if n.Is(prim.StopGradient) && n.Args[0].Is(prim.Guard) && moves[n] {
		return build.Broadcast(build.Scalar(1), n.Shape)
	}
	return n
}

// squares reads sums of squares.
type squares struct {
	moves map[*ir.Node]bool
	// weights are the factors and terms that it took not to be negative.
	weights []*ir.Node
}

// bases returns a matrix with a row for each element of n, whose squares add up to that element, or else nil.
func (s *squares) bases(n *ir.Node) *ir.Node {
	column := func(n *ir.Node) *ir.Node { return build.Reshape(n, prim.Shape{n.Size(), 1}) }
	switch {
	case !s.moves[n]:
		return column(s.root(n))
	case n.Is(prim.Square), n.Is(prim.Mul) && n.Args[0] == n.Args[1]:
		return column(n.Args[0])
	case n.Is(prim.MatMul) && n.Size() == 1:
		return s.dot(n.Args[0].Unshaped(), n.Args[1].Unshaped())
	case n.Is(prim.Reshape):
		return s.bases(n.Args[0])
	case n.Is(prim.Sum):
		return s.summed(n)
	case n.Is(prim.Add):
		if a, b := s.spread(n.Args[0], n.Shape), s.spread(n.Args[1], n.Shape); a != nil && b != nil {
			return build.Along(prim.Concat, 1, a, b)
		}
	case n.Is(prim.Mul, prim.Div) && !s.moves[n.Args[1]], n.Is(prim.Mul) && !s.moves[n.Args[0]]:
		sum, factor := n.Args[0], n.Args[1]
		if s.moves[factor] {
			sum, factor = factor, sum
		}
		if a := s.spread(sum, n.Shape); a != nil {
			return do(n.Op.Kind, a, column(build.Broadcast(s.root(factor), n.Shape)))
		}
	}
	return nil
}

func (s *squares) root(n *ir.Node) *ir.Node {
	if !proof.NonNegative(n) {
		s.weights = append(s.weights, n)
	}
	return do(prim.NormRoot, n)
}

// spread gives the bases of n as broadcast to a shape.
func (s *squares) spread(n *ir.Node, shape prim.Shape) *ir.Node {
	a := s.bases(n)
	if a == nil {
		return nil
	}
	width := prim.Shape{a.Shape[1]}
	a = build.Broadcast(build.Reshape(a, slices.Concat(n.Shape, width)), slices.Concat(shape, width))
	return build.Reshape(a, prim.Shape{shape.Size(), width[0]})
}

func (s *squares) summed(n *ir.Node) *ir.Node {
	a := s.bases(n.Args[0])
	if a == nil {
		return nil
	}
	outer, length, inner := n.Args[0].Shape.Split(n.Op.Axis)
	if inner > 1 {
		a = build.Transpose(build.Reshape(a, prim.Shape{outer, length, inner, a.Shape[1]}), 0, 2, 1, 3)
	}
	return build.Reshape(a, prim.Shape{n.Size(), a.Size() / n.Size()})
}

// dot reads a·a, a weighted sum of squares, or a·Sa for a constant S that is positive definite.
func (s *squares) dot(a, b *ir.Node) *ir.Node {
	row := prim.Shape{1, a.Size()}
	if a == b {
		return build.Reshape(a, row)
	}
	for _, pair := range [][2]*ir.Node{{a, b}, {b, a}} {
		if !s.moves[pair[0]] {
			product := do(prim.Mul, flat(pair[0]), flat(pair[1]))
			sum := build.Along(prim.Sum, 0, product)
			s.moves[product.Args[1]], s.moves[product] = true, true
			return s.summed(sum)
		}
		if root := matrixRoot(pair[0], pair[1]); root != nil {
			return build.Product(build.Reshape(pair[0], row), false, root, true)
		}
	}
	return nil
}

// matrixRoot returns Cholesky's U with a·product = ‖Ua‖², if the product is of a and a constant matrix that has one.
func matrixRoot(a, product *ir.Node) *ir.Node {
	n := a.Size()
	if !product.Is(prim.MatMul) || !slices.ContainsFunc(product.Args, func(arg *ir.Node) bool { return arg.Unshaped() == a }) {
		return nil
	}
	i := slices.IndexFunc(product.Args, func(arg *ir.Node) bool { return arg.Form == ir.Constant && arg.Shape.Equal(prim.Shape{n, n}) })
	if i < 0 {
		return nil
	}
	data, symmetric := product.Args[i].Data, mat.NewSymDense(n, nil)
	for j := range n {
		for k := range j + 1 {
			symmetric.SetSym(j, k, (data[j*n+k]+data[k*n+j])/2)
		}
	}
	var cholesky mat.Cholesky
	if !cholesky.Factorize(symmetric) {
		return nil
	}
	return ir.NewConstant(prim.Tensor{Shape: prim.Shape{n, n}, Data: mat.DenseCopyOf(cholesky.RawU()).RawMatrix().Data})
}
