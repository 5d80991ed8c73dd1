package importer_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/internal/compiler/importer"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/ops"
)

// check compares f's value at a (2,3) matrix with want, and its gradient with central differences.
func check(t *testing.T, f func(a node) node, at, want []float64) {
	t.Helper()
	root, err := imported(prim.Shape{2, 3}, f)
	if err != nil {
		t.Fatal(err)
	}
	near(t, "the value", importer.Evaluate(root, at), want, 1e-14)

	weights := prim.NewTensor(root.Shape)
	for i := range weights.Data {
		weights.Data[i] = math.Cos(float64(i))
	}
	sum := ir.Build.Reduce(prim.Sum, ir.Build.Do(prim.Mul, root, ir.NewConstant(weights)), prim.Axes(len(root.Shape))...)
	inputs := slices.DeleteFunc(ir.Sort(root), func(n *ir.Node) bool { return n.Form != ir.Input })
	gradients, err := ir.Gradients(sum, inputs)
	if err != nil {
		t.Fatal(err)
	}
	differences := fd.Gradient(nil, func(a []float64) float64 { return importer.Evaluate(sum, a)[0] }, at, &fd.Settings{Formula: fd.Central})
	near(t, "the gradient", importer.Evaluate(gradients[0], at), differences, 1e-7)
}

func TestUnaryOps(t *testing.T) {
	for name, c := range map[string]struct {
		op   func(node) (node, error)
		want func(float64) float64
	}{
		"Abs": {gorgonia.Abs, math.Abs}, "Ceil": {gorgonia.Ceil, math.Ceil}, "Floor": {gorgonia.Floor, math.Floor},
		"Sin": {gorgonia.Sin, math.Sin}, "Cos": {gorgonia.Cos, math.Cos}, "Tanh": {gorgonia.Tanh, math.Tanh},
		"Exp": {gorgonia.Exp, math.Exp}, "Expm1": {gorgonia.Expm1, math.Expm1}, "Sqrt": {gorgonia.Sqrt, math.Sqrt},
		"Log": {gorgonia.Log, math.Log}, "Log1p": {gorgonia.Log1p, math.Log1p}, "Log2": {gorgonia.Log2, math.Log2},
		"Sign":        {gorgonia.Sign, func(a float64) float64 { return math.Copysign(1, a) }},
		"Neg":         {gorgonia.Neg, func(a float64) float64 { return -a }},
		"Square":      {gorgonia.Square, func(a float64) float64 { return a * a }},
		"Cube":        {gorgonia.Cube, func(a float64) float64 { return a * a * a }},
		"Inverse":     {gorgonia.Inverse, func(a float64) float64 { return 1 / a }},
		"InverseSqrt": {gorgonia.InverseSqrt, func(a float64) float64 { return 1 / math.Sqrt(a) }},
		"Sigmoid":     {gorgonia.Sigmoid, func(a float64) float64 { return 1 / (1 + math.Exp(-a)) }},
		"Softplus":    {gorgonia.Softplus, func(a float64) float64 { return math.Log(1 + math.Exp(a)) }},
		"Mish":        {gorgonia.Mish, func(a float64) float64 { return a * math.Tanh(math.Log(1+math.Exp(a))) }},
		"Rectify":     {gorgonia.Rectify, func(a float64) float64 { return max(a, 0) }},
	} {
		t.Run(name, func(t *testing.T) {
			var at, want []float64
			for _, a := range []float64{0.3, -0.6, 1.2, -2.5, 3.1, 0.8} {
				if math.IsNaN(c.want(a)) {
					a = -a
				}
				at, want = append(at, a), append(want, c.want(a))
			}
			check(t, func(a node) node { return raw(c.op(a)) }, at, want)
		})
	}
}

// oneToSix is the matrix [[1 2 3] [4 5 6]].
var oneToSix = []float64{1, 2, 3, 4, 5, 6}

func TestComparisons(t *testing.T) {
	for name, c := range map[string]struct {
		op   func(a, b node, float bool) (node, error)
		want []float64
	}{
		"Lt": {gorgonia.Lt, []float64{1, 1, 0, 0, 0, 0}}, "Lte": {gorgonia.Lte, []float64{1, 1, 1, 0, 0, 0}},
		"Gt": {gorgonia.Gt, []float64{0, 0, 0, 1, 1, 1}}, "Gte": {gorgonia.Gte, []float64{0, 0, 1, 1, 1, 1}},
		"Eq": {gorgonia.Eq, []float64{0, 0, 1, 0, 0, 0}}, "Ne": {gorgonia.Ne, []float64{1, 1, 0, 1, 1, 1}},
	} {
		for _, float := range []bool{false, true} {
			root, err := imported(prim.Shape{6}, func(a node) node { return raw(c.op(a, ops.Scalar(3), float)) })
			if err != nil {
				t.Fatal(err)
			}
			near(t, name, importer.Evaluate(root, oneToSix), c.want, 0)
		}
	}
}

func grad(cost, a node) node {
	gradients, err := gorgonia.Grad(cost, a)
	if err != nil {
		panic(err)
	}
	return gradients[0]
}

func TestOtherOps(t *testing.T) {
	row := func(a node, i int) node { return raw(gorgonia.Slice(a, gorgonia.S(i))) }
	middle := func() node { return ops.Constant(slices.Repeat([]float64{3.5}, 6), 2, 3) }
	for name, c := range map[string]struct {
		op   func(a node) (node, error)
		want []float64
	}{
		"Add":          {func(a node) (node, error) { return gorgonia.Add(row(a, 0), row(a, 1)) }, []float64{5, 7, 9}},
		"Sub":          {func(a node) (node, error) { return gorgonia.Sub(ops.Scalar(1), row(a, 1)) }, []float64{-3, -4, -5}},
		"HadamardProd": {func(a node) (node, error) { return gorgonia.HadamardProd(row(a, 0), row(a, 1)) }, []float64{4, 10, 18}},
		"Div":          {func(a node) (node, error) { return gorgonia.Div(row(a, 0), row(a, 1)) }, []float64{0.25, 0.4, 0.5}},
		"Pow":          {func(a node) (node, error) { return gorgonia.Pow(row(a, 1), row(a, 0)) }, []float64{4, 25, 216}},
		"MinBetween":   {func(a node) (node, error) { return gorgonia.MinBetween(a, middle()) }, []float64{1, 2, 3, 3.5, 3.5, 3.5}},
		"MaxBetween":   {func(a node) (node, error) { return gorgonia.MaxBetween(a, middle()) }, []float64{3.5, 3.5, 3.5, 4, 5, 6}},
		"BroadcastAdd": {func(a node) (node, error) { return gorgonia.BroadcastAdd(a, row(a, 0), nil, []byte{0}) }, []float64{2, 4, 6, 5, 7, 9}},

		"vector by vector": {func(a node) (node, error) { return gorgonia.Mul(row(a, 0), row(a, 1)) }, []float64{32}},
		"matrix by vector": {func(a node) (node, error) { return gorgonia.Mul(a, row(a, 0)) }, []float64{14, 32}},
		"vector by matrix": {func(a node) (node, error) { return gorgonia.Mul(row(a, 0), ops.Transpose(a)) }, []float64{14, 32}},
		"matrix by matrix": {func(a node) (node, error) { return gorgonia.Mul(a, ops.Transpose(a)) }, []float64{14, 32, 32, 77}},
		"OuterProd":        {func(a node) (node, error) { return gorgonia.OuterProd(row(a, 0), ops.Sum(a, 1)) }, []float64{6, 15, 12, 30, 18, 45}},
		"Tensordot":        {func(a node) (node, error) { return gorgonia.Tensordot([]int{1}, []int{1}, a, a) }, []float64{14, 32, 32, 77}},
		"BatchedMatMul": {func(a node) (node, error) {
			return gorgonia.BatchedMatMul(ops.Reshape(a, 2, 3, 1), ops.Reshape(a, 2, 3, 1), true)
		}, []float64{14, 77}},

		"Sum":  {func(a node) (node, error) { return gorgonia.Sum(a, 0) }, []float64{5, 7, 9}},
		"Mean": {func(a node) (node, error) { return gorgonia.Mean(a) }, []float64{3.5}},
		"Max":  {func(a node) (node, error) { return gorgonia.Max(a, 1) }, []float64{3, 6}},
		"Norm": {func(a node) (node, error) { return gorgonia.Norm(a, 1, 2) }, []float64{math.Sqrt(14), math.Sqrt(77)}},

		"Reshape":   {func(a node) (node, error) { return gorgonia.Reshape(a, tensor.Shape{3, 2}) }, oneToSix},
		"Transpose": {func(a node) (node, error) { return gorgonia.Transpose(a) }, []float64{1, 4, 2, 5, 3, 6}},
		"Concat":    {func(a node) (node, error) { return gorgonia.Concat(1, a, ops.Slice(a, 1, 0, 1)) }, []float64{1, 2, 3, 1, 4, 5, 6, 4}},
		"Slice":     {func(a node) (node, error) { return gorgonia.Slice(a, nil, gorgonia.S(1, 3)) }, []float64{2, 3, 5, 6}},
		"At":        {func(a node) (node, error) { return gorgonia.At(a, 1, 0) }, []float64{4}},
		"ByIndices": {func(a node) (node, error) {
			return gorgonia.ByIndices(a, gorgonia.NewConstant(tensor.New(tensor.WithBacking([]int{2, 0}))), 1)
		}, []float64{3, 1, 6, 4}},
		"Iop":      {func(a node) (node, error) { return gorgonia.ApplyOp(gorgonia.Iop{}, a) }, oneToSix},
		"DiagFlat": {func(a node) (node, error) { return gorgonia.DiagFlat(ops.Sum(a, 1)) }, []float64{6, 0, 0, 15}},
		"Upsample2D": {func(a node) (node, error) { return gorgonia.Upsample2D(ops.Reshape(a, 1, 1, 2, 3), 2) },
			[]float64{1, 1, 2, 2, 3, 3, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 4, 4, 5, 5, 6, 6}},
		"Sparsemax of rows": {func(a node) (node, error) { return gorgonia.Sparsemax(ops.Scale(0.5, a)) }, []float64{0, 0.25, 0.75, 0, 0.25, 0.75}},
		"Sparsemax of columns": {func(a node) (node, error) { return gorgonia.Sparsemax(ops.Scale(0.2, a), 0) },
			[]float64{0.2, 0.2, 0.2, 0.8, 0.8, 0.8}},
		"Sparsemax of a vector": {func(a node) (node, error) { return gorgonia.Sparsemax(ops.Scale(0.5, row(a, 1))) }, []float64{0, 0.25, 0.75}},
		"ConvType and integer division": {func(a node) (node, error) {
			whole := raw(gorgonia.ConvType(ops.Sub(a, ops.Scalar(4.5)), tensor.Float64, tensor.Int))
			return gorgonia.ConvType(raw(gorgonia.HadamardDiv(whole, gorgonia.NewConstant(2))), tensor.Int, tensor.Float64)
		}, []float64{-1, -1, 0, 0, 0, 0}},
		"Grad of a slice": {func(a node) (node, error) {
			return grad(raw(gorgonia.Sum(raw(gorgonia.Square(row(a, 1))))), a), nil
		}, []float64{0, 0, 0, 8, 10, 12}},
	} {
		t.Run(name, func(t *testing.T) { check(t, func(a node) node { return raw(c.op(a)) }, oneToSix, c.want) })
	}
}

func TestRefusals(t *testing.T) {
	for want, f := range map[string]func(a node) node{
		"returned nil":  func(node) node { return nil },
		"another graph": func(node) node { return gorgonia.NewScalar(gorgonia.NewGraph(), tensor.Float64) },
		"with no value": func(a node) node { return gorgonia.NewScalar(a.Graph(), tensor.Float64, gorgonia.WithName("b")) },
		"use float64":   func(node) node { return gorgonia.NewConstant(float32(1)) },
		"outside shape": func(a node) node { return raw(gorgonia.At(a, 2, 0)) },
		"panic: oops":   func(node) node { panic("oops") },
		"Dropout":       func(a node) node { return raw(gorgonia.Dropout(a, 0.5)) },
		"a random node": func(a node) node { return gorgonia.GaussianRandomNode(a.Graph(), tensor.Float64, 0, 1, 2) },
		"BatchNorm": func(a node) node {
			out, _, _, _, err := gorgonia.BatchNorm(a, a, a, 0.9, 1e-5)
			return raw(out, err)
		},
		"GroupNorm":     func(a node) node { return raw(gorgonia.GroupNorm(a, a, a, 1, 3, 1e-5)) },
		"gorgonia.Grad": func(a node) node { return grad(ops.Sum(raw(gorgonia.Log2(a))), a) },
		"0:2:-1":        func(a node) node { return raw(gorgonia.Slice(a, gorgonia.S(0, 2, -1))) },
		"uses Set":      func(a node) node { return gorgonia.Set(a, ops.Sin(a)) },
		"uses Read":     func(a node) node { return gorgonia.Read(a, new(gorgonia.Value)) },
		"YOLOv3": func(a node) node {
			return raw(gorgonia.YOLOv3(ops.Reshape(a, 1, 6, 1, 1), []float32{1, 1}, []int{0}, 1, 1, 0.5))
		},
		"CTCLoss": func(a node) node {
			labels := raw(gorgonia.ConvType(ops.Slice(a, 1, 0, 2), tensor.Float64, tensor.Int))
			return raw(gorgonia.CTCLoss(ops.Broadcast(a, 2, 2, 3), labels, labels, labels, gorgonia.ReductionMean))
		},
		"ops.LogSumExp": func(a node) node { return raw(gorgonia.LogSumExp(ops.Reshape(a, 6), 0)) },
		"ops.Softmax":   func(a node) node { return raw(gorgonia.SoftMax(a)) },
		"ops.Norm":      func(a node) node { return raw(gorgonia.Norm(a, 0, 3)) },
	} {
		_, err := imported(prim.Shape{2, 3}, f)
		refused(t, err, want)
	}
}

func TestConstantsAreReadInTheOrderOfTheirCoordinates(t *testing.T) {
	matrix := func() *tensor.Dense {
		return tensor.New(tensor.WithShape(2, 3), tensor.WithBacking(slices.Clone(oneToSix)))
	}
	transposed := matrix()
	column, err := matrix().Slice(nil, gorgonia.S(1))
	if err != nil || transposed.T() != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		value tensor.Tensor
		want  []float64
	}{
		"column-major": {tensor.New(tensor.WithShape(2, 3), tensor.AsFortran(slices.Clone(oneToSix))), oneToSix},
		"transposed":   {transposed, []float64{1, 4, 2, 5, 3, 6}},
		"a column":     {column, []float64{2, 5}},
	} {
		f, err := importer.Import(func(g *importer.Graph) node {
			return raw(gorgonia.Add(g.Input(ir.NewInput("a", nil, ir.Inner, false)), gorgonia.NewConstant(c.value)))
		})
		if err != nil {
			t.Fatal(err)
		}
		near(t, name, importer.Evaluate(f.Root, []float64{0}), c.want, 0)
		refused(t, f.TapeFault, "column-major")
	}
}
