package jacobi

import (
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

func TestTheDiagonalOfALinearModelIsExact(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	random := func(shape ...int) *ir.Node {
		t := prim.NewTensor(shape)
		for i := range t.Data {
			t.Data[i] = rng.Float64()
		}
		return ir.NewConstant(t)
	}
	value := func(n *ir.Node) []float64 {
		data, err := ir.Evaluate(n, nil)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	sum := func(a *ir.Node) *ir.Node { return build.Reduce(prim.Sum, a, prim.Axes(len(a.Shape))...) }
	w, b, labels := random(4, 3), random(3), random(5, 3)
	z := build.Do(prim.Add, build.Product(random(5, 4), false, w, false), b)
	penalty := build.Do(prim.Add, sum(build.Do(prim.Mul, random(4, 1), build.Do(prim.Mul, w, w))),
		sum(build.Product(build.Reshape(b, prim.Shape{1, 3}), false, build.Reshape(b, prim.Shape{3, 1}), false)))
	for name, loss := range map[string]*ir.Node{
		"squared":       build.Do(prim.Square, build.Do(prim.Sub, labels, z)),
		"logistic":      build.Do(prim.Mul, labels, build.Do(prim.Softplus, build.Do(prim.Neg, z))),
		"composed":      build.Do(prim.Log1p, build.Do(prim.Exp, z)),
		"cross-entropy": build.Do(prim.Neg, build.Do(prim.Mul, labels, build.Along(prim.LogSoftmax, 1, z))),
		"log-sum-exp":   build.Along(prim.LogSumExp, 1, z),
	} {
		root, inputs := build.Do(prim.Add, sum(loss), penalty), []*ir.Node{w, b}
		gradients, _ := ir.Gradients(root, inputs)
		for k, diagonal := range Diagonal(root, inputs, 1) {
			want := make([]float64, inputs[k].Size())
			for i := range want {
				column, _ := ir.Gradients(sum(build.Slice(build.Reshape(gradients[k], prim.Shape{len(want)}), 0, i, 1)), inputs[k:k+1])
				want[i] = value(column[0])[i]
			}
			if got := value(diagonal); !floats.EqualApprox(got, want, 1e-12) {
				t.Errorf("%s: the diagonal is %v, want %v", name, got, want)
			}
		}
		if Diagonal(root, inputs, 1) == nil {
			t.Errorf("%s has no diagonal", name)
		}
	}
	if Diagonal(sum(build.Along(prim.Max, 1, z)), []*ir.Node{w}, 1) != nil {
		t.Error("an op with no rule has a diagonal")
	}
}
