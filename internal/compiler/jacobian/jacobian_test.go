package jacobian

import (
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/sparse"
)

var do = build.Do

func constant(shape prim.Shape, data ...float64) *ir.Node {
	return ir.NewConstant(prim.Tensor{Shape: shape, Data: data})
}

func dot(a, b *ir.Node) *ir.Node {
	return build.SumTo(do(prim.Mul, a, build.Reshape(b, a.Shape)), nil)
}

// expressions are of a variable y and a parameter p, both of shape (3,4).
var expressions = map[string]func(y, p *ir.Node) *ir.Node{
	"quotients": func(y, p *ir.Node) *ir.Node { return do(prim.Div, do(prim.Sub, p, y), do(prim.Exp, y)) },
	"a broadcast": func(y, _ *ir.Node) *ir.Node {
		return do(prim.Mul, y, build.Along(prim.Sum, 0, do(prim.Sin, y)))
	},
	"products by a parameter": func(y, p *ir.Node) *ir.Node {
		return do(prim.Tanh, build.Product(build.Product(p, true, y, false), false, p, true))
	},
	"a product of two variables": func(y, _ *ir.Node) *ir.Node { return build.Product(y, true, do(prim.Cos, y), false) },
	"a product by a transpose":   func(y, _ *ir.Node) *ir.Node { return build.Product(y, false, y, true) },
	"lines": func(y, _ *ir.Node) *ir.Node {
		return do(prim.Add, build.Along(prim.LogSumExp, 1, y), build.Along(prim.Softmax, 0, build.Along(prim.Cumsum, 1, y)))
	},
	"moves": func(y, p *ir.Node) *ir.Node {
		picked := build.Along(prim.Gather, 0, build.Transpose(build.Along(prim.Concat, 1, p, y, y), 1, 0), constant(prim.Shape{3}, 5, 5, 1))
		return do(prim.Square, build.Apply(prim.Op{Kind: prim.Scatter, Length: 2}, build.Slice(picked, 1, 1, 2), constant(prim.Shape{3}, 1, 1, 0)))
	},
	"a sparse product": func(y, _ *ir.Node) *ir.Node {
		m := prim.NewSparse(sparse.FromDense(2, []float64{1, 0, 0, 0, 2, -1}))
		return do(prim.Softplus, build.Apply(prim.Op{Kind: prim.SparseProduct, TransA: true, Sparse: m}, y))
	},
	"a determinant": func(y, _ *ir.Node) *ir.Node {
		gram := build.Product(y, false, y, true)
		return do(prim.LogDet, gram, do(prim.LU, gram))
	},
}

// Each expression is both the rows, and under a dot product the scalar. Products with the Jacobian and the Hessian are checked against the IR's own gradients.
func TestDerivativesAgreeWithReverseMode(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	normals := func(n int) []float64 {
		v := make([]float64, n)
		for i := range v {
			v[i] = rng.NormFloat64()
		}
		return v
	}
	for name, expression := range expressions {
		y, p := ir.NewInput("y", prim.Shape{3, 4}, ir.Inner, true), ir.NewInput("p", prim.Shape{3, 4}, ir.Context, true)
		rows := expression(y, p)
		multipliers, direction := constant(rows.Shape, normals(rows.Size())...), constant(y.Shape, normals(12)...)
		scalar := dot(rows, constant(rows.Shape, normals(rows.Size())...))
		g := New(Function{Roots: []*ir.Node{scalar, rows}, Names: []string{"g", "c"}, Variables: []*ir.Node{y}})
		inputs := map[*ir.Node][]float64{y: nil, p: make([]float64, 12)}
		var parameters [][]float64
		for range g.Parameters {
			parameters = append(parameters, inputs[p])
		}
		e, err := g.NewEvaluator(parameters)
		if err != nil {
			t.Fatal(err)
		}
		gradient := func(n *ir.Node) *ir.Node {
			all, _ := ir.Gradients(n, []*ir.Node{y})
			return all[0]
		}
		check := func(what string, got []float64, n *ir.Node) {
			want, err := ir.Evaluate(n, func(input *ir.Node) []float64 { return inputs[input] })
			if err != nil || !floats.EqualApprox(got, want, 1e-9) {
				t.Errorf("%s: %s is %v, want %v: %v", name, what, got, want, err)
			}
		}
		for round := range 3 {
			if inputs[y] = normals(12); round != 1 {
				copy(inputs[p], normals(12))
				e.ParametersChanged()
			}
			_, slope, values, jacobian, err := e.Evaluate(inputs[y])
			if err != nil {
				t.Fatal(err)
			}
			pulled, bent := make([]float64, 12), make([]float64, 12)
			jacobian.AddTransposedProduct(pulled, multipliers.Data)
			check("c", values, rows)
			check("∇g", slope, gradient(scalar))
			check("ν·∇c", pulled, gradient(dot(rows, multipliers)))
			hessian, err := e.Hessian(2, multipliers.Data)
			if err != nil {
				t.Fatal(err)
			}
			hessian.AddProduct(bent, direction.Data)
			check("∇²ℓ·v", bent, gradient(dot(gradient(do(prim.Add, build.Scale(2, scalar), dot(rows, multipliers))), direction)))
		}
	}
}

func TestAQuadraticFormHasItsMatrixsPattern(t *testing.T) {
	y := ir.NewInput("y", prim.Shape{3, 1}, ir.Inner, true)
	form := build.Product(y, true, build.Product(constant(prim.Shape{3, 3}, 1, 2, 0, 2, 0, 3, 0, 3, 0), false, y, false), false)
	e, _ := New(Function{Roots: []*ir.Node{form}, Names: []string{"g"}, Variables: []*ir.Node{y}}).NewEvaluator(nil)
	if _, _, _, _, err := e.Evaluate(make([]float64, 3)); err != nil {
		t.Fatal(err)
	}
	if hessian, err := e.Hessian(0.5, nil); err != nil || len(hessian.Index) != 5 || !floats.Equal(hessian.Dense(), []float64{1, 2, 0, 2, 0, 3, 0, 3, 0}) {
		t.Errorf("got %+v, %v", hessian, err)
	}
}
