package importer

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/internal/compiler/gop"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

var build = ir.Build

// translate panics with an error on what it refuses.
func (g *Graph) translate(node *gorgonia.Node) *ir.Node {
	if n := g.read[node]; n != nil {
		return n
	}
	if literal, ok := node.Op().(*gop.Literal); ok {
		return g.translate(literal.Constant)
	}
	v := inspect(node)
	if err := refusal(v); err != nil {
		panic(err)
	}
	if n := g.translateConv(v); n != nil {
		g.read[node] = n
		return n
	}
	children := v.children()
	args := make([]*ir.Node, len(children))
	for i, child := range children {
		args[i] = g.translate(child)
	}
	if g.TapeFault == nil {
		g.TapeFault = tapeFault(v)
	}
	// gorgonia drops and adds axes of size 1 freely.
	n := build.Reshape(translateOp(v, args), gop.Nodes.Shape(node))
	g.read[node] = n
	return n
}

func translateOp(v view, args []*ir.Node) *ir.Node {
	if own, ok := v.Op().(*gop.Op); ok {
		return build.Apply(own.Prim, args...)
	}
	shape := prim.Shape(v.Shape())
	switch v.kind {
	case "input", "constantScalar", "constantTensor":
		return translateValue(v, shape)
	case "elemUnaryOp":
		return translateUnary(v, args[0])
	case "elemBinOp", "minBetween", "maxBetween":
		n := translateBinary(v, fit(args[0], shape), fit(args[1], shape))
		if v.Dtype() == tensor.Int {
			return truncated(n)
		}
		return n
	case "dtConvOp":
		if v.Dtype() == tensor.Bool {
			panic(errors.New("gorgonia.ConvType cannot convert to bool: use a comparison"))
		} else if v.Dtype() == tensor.Int {
			return truncated(args[0])
		}
		return args[0]
	case "linAlgBinOp":
		return translateProduct(v, args[0], args[1])
	case "tensordotOp":
		return translateTensordot(args[0], v.numbers("aAxes"), args[1], v.numbers("bAxes"))
	case "sumOp":
		return build.Reduce(prim.Sum, args[0], v.numbers("along")...)
	case "maxOp":
		return build.Reduce(prim.Max, args[0], v.numbers("along")...)
	case "sizeOp":
		return build.Scalar(float64(v.number("val")))
	case "reshapeOp", "Iop":
		return args[0]
	case "transposeOp":
		return build.Transpose(args[0], v.numbers("pattern")...)
	case "concatOp":
		return build.Along(prim.Concat, v.number("axis"), args...)
	case "byIndicesOp":
		return build.Gather(args[0], v.number("axis"), args[1])
	case "repeatOp":
		outer, inner := shape[:v.number("along")].Size(), shape[v.number("along")+1:].Size()
		n := args[0].Size() / (outer * inner)
		copies := prim.Shape{outer, n, shape.Size() / args[0].Size(), inner}
		return build.Broadcast(build.Reshape(args[0], copies.With(2, 1)), copies)
	case "upsampleOp":
		in, scale := args[0].Shape, v.number("stride")+1
		rows := in[:3].Size()
		return build.Broadcast(build.Reshape(args[0], prim.Shape{rows, 1, in[3], 1}), prim.Shape{rows, scale, in[3], scale})
	case "sliceOp":
		return build.Apply(v.slice(args[0].Shape), args[0])
	case "sliceIncrOp": // the gradient of a slice
		op := v.slice(shape)
		part := build.Reshape(args[1], shape.With(op.Axis, op.Length))
		op.Kind, op.Length = prim.Unslice, shape[op.Axis]
		return build.Apply(op, part)
	case "diagFlatOp":
		n := args[0].Size()
		return build.Apply(prim.Op{Kind: prim.Unslice, Step: n + 1, Length: n * n}, build.Reshape(args[0], prim.Shape{n}))
	case "sparsemaxOp":
		return translateSparsemax(args[0], v.number("axis"))
	case "maxPoolOp", "avgPoolOp":
		return translatePool(v, args[0])
	case "atOp":
		return translateAt(args[0], v.numbers("coordinates"))
	case "", "im2colOp", "col2imOp", "globalAveragePoolOp", "sparsemaxDiffOp", "upsampleDiffOp":
		return newForeign(v, args)
	}
	panic(fmt.Errorf("it uses gorgonia's %s, which is not supported: write it with package ops", v.kind))
}

func translateValue(v view, shape prim.Shape) *ir.Node {
	if v.Value() == nil {
		panic(fmt.Errorf("it made an input, %q, with no value: declare it in the problem or the source, or use ops.Constant", v.Name()))
	}
	data, err := gop.Floats(v.Value(), shape)
	if err != nil {
		panic(err)
	}
	return ir.NewConstant(prim.Tensor{Shape: shape, Data: slices.Clone(data)})
}

// truncated rounds towards 0, as Go's integers do.
func truncated(n *ir.Node) *ir.Node {
	return build.Do(prim.Mul, build.Do(prim.Sign, n), build.Do(prim.Floor, build.Do(prim.Abs, n)))
}

// fit follows gorgonia, which takes (3) for (3,1).
func fit(n *ir.Node, shape prim.Shape) *ir.Node {
	if n.Size() == shape.Size() {
		return build.Reshape(n, shape)
	}
	return n
}

var elementwise = map[string]prim.Kind{
	"abs": prim.Abs, "sign": prim.Sign, "ceil": prim.Ceil, "floor": prim.Floor, "sin": prim.Sin, "cos": prim.Cos,
	"ln": prim.Log, "log1p": prim.Log1p, "exp": prim.Exp, "expm1": prim.Expm1, "neg": prim.Neg, "square": prim.Square,
	"sqrt": prim.Sqrt, "tanh": prim.Tanh, "sigmoid": prim.Sigmoid, "softplus": prim.Softplus,
	"+": prim.Add, "-": prim.Sub, "⊙": prim.Mul, "÷": prim.Div, "^": prim.Pow,
	"<": prim.Less, "<=": prim.LessEq, "==": prim.Equal,
}

func translateUnary(v view, a *ir.Node) *ir.Node {
	switch v.symbol() {
	case "log2":
		return build.Scale(math.Log2E, build.Do(prim.Log, a))
	case "inv":
		return build.Do(prim.Div, build.Scalar(1), a)
	case "invSqrt":
		return build.Do(prim.Div, build.Scalar(1), build.Do(prim.Sqrt, a))
	case "cube":
		return build.Do(prim.Mul, a, build.Do(prim.Square, a))
	}
	return build.Do(elementwise[v.symbol()], a)
}

func translateBinary(v view, a, b *ir.Node) *ir.Node {
	switch symbol := v.symbol(); {
	case v.kind == "minBetween":
		return build.Do(prim.Minimum, a, b)
	case v.kind == "maxBetween":
		return build.Do(prim.Maximum, a, b)
	case symbol == ">":
		return build.Do(prim.Less, b, a)
	case symbol == ">=":
		return build.Do(prim.LessEq, b, a)
	case symbol == "!=":
		return build.Do(prim.Sub, build.Scalar(1), build.Do(prim.Equal, a, b))
	}
	return build.Do(elementwise[v.symbol()], a, b)
}

// The values of gorgonia's āBinaryOperator that are not plain or batched matrix products.
const (
	matrixVector = 1
	vectorDot    = 2
	outerProduct = 3
)

func translateProduct(v view, a, b *ir.Node) *ir.Node {
	column := func(n *ir.Node) *ir.Node { return build.Reshape(n, prim.Shape{n.Size(), 1}) }
	switch v.number("āBinaryOperator") {
	case matrixVector:
		return build.Product(a, v.flag("transA"), column(b), false)
	case vectorDot:
		return build.Product(column(a), true, column(b), false)
	case outerProduct:
		return build.Product(column(a), false, column(b), true)
	}
	return build.Product(a, v.flag("transA"), b, v.flag("transB"))
}

func translateTensordot(a *ir.Node, axesA []int, b *ir.Node, axesB []int) *ir.Node {
	// matrix moves the contracted axes to the end, as the columns.
	matrix := func(n *ir.Node, axes []int) *ir.Node {
		free := slices.DeleteFunc(prim.Axes(len(n.Shape)), func(axis int) bool { return slices.Contains(axes, axis) })
		n = build.Transpose(n, slices.Concat(free, axes)...)
		return build.Reshape(n, prim.Shape{n.Shape[:len(free)].Size(), n.Shape[len(free):].Size()})
	}
	return build.Product(matrix(a, axesA), false, matrix(b, axesB), true)
}

func translateAt(a *ir.Node, coordinates []int) *ir.Node {
	if len(coordinates) != len(a.Shape) {
		panic(errors.New("gorgonia.At needs one coordinate for each axis"))
	}
	for axis, i := range coordinates {
		if i < 0 || i >= a.Shape[axis] {
			panic(fmt.Errorf("gorgonia.At%v is outside shape %v", coordinates, a.Shape))
		}
		a = build.Slice(a, axis, i, 1)
	}
	return a
}

// translateSparsemax gives a − τ on the support and 0 elsewhere, with τ such that each line adds
// up to 1. gorgonia's op, which is right only for the rows of a matrix, finds just the support.
func translateSparsemax(a *ir.Node, axis int) *ir.Node {
	axis, err := a.Shape.Axis(axis)
	if err != nil {
		panic(fmt.Errorf("gorgonia.Sparsemax: %w", err))
	}
	outer, n, inner := a.Shape.Split(axis)
	if n == 1 {
		return build.Do(prim.Equal, a, a)
	}
	rows := build.Reshape(build.Transpose(build.Reshape(a, prim.Shape{outer, n, inner}), 0, 2, 1), prim.Shape{outer * inner, n})
	rows = build.Do(prim.Sub, rows, build.Along(prim.Max, 1, rows))
	node := gorgonia.Must(gorgonia.Sparsemax(NewGraph().input("rows", rows, tensor.Float64)))
	support := build.Do(prim.Less, build.Scalar(0), newForeign(inspect(node), []*ir.Node{rows}))
	excess := build.Do(prim.Sub, build.Along(prim.Sum, 1, build.Do(prim.Mask, rows, support)), build.Scalar(1))
	tau := build.Do(prim.Div, excess, build.Along(prim.Sum, 1, support))
	rows = build.Do(prim.Mask, build.Do(prim.Sub, rows, tau), support)
	return build.Transpose(build.Reshape(rows, prim.Shape{outer, inner, n}), 0, 2, 1)
}
