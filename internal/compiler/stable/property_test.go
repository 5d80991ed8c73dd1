package stable_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/compiler/stable"
)

var build, do = ir.Build, ir.Build.Do

// grow draws a matrix of up to 2×3 from the ops that the rules look at. a has six elements.
func grow(rng *rand.Rand, a *ir.Node, depth int) *ir.Node {
	if depth == 0 {
		matrix := build.Reshape(a, prim.Shape{2, 3})
		return []*ir.Node{matrix, matrix, build.Slice(matrix, 0, 1, 1), build.Slice(matrix, 1, 2, 1)}[rng.IntN(4)]
	}
	n := grow(rng, a, depth-1)
	other := func() *ir.Node {
		constant := ir.NewConstant(prim.Tensor{Shape: prim.Shape{1, 3}, Data: numbers{2, 0, 0.5}})
		return []*ir.Node{n, grow(rng, a, rng.IntN(depth)), constant, build.Reshape(build.Scalar(1), prim.Shape{1, 1})}[rng.IntN(4)]
	}
	pick := func(kinds ...prim.Kind) prim.Kind { return kinds[rng.IntN(len(kinds))] }
	switch rng.IntN(10) {
	case 0, 1:
		return do(pick(prim.Exp, prim.Exp, prim.Sigmoid, prim.Tanh, prim.Softplus, prim.Expm1), n)
	case 2, 3:
		return do(pick(prim.Log, prim.Log, prim.Log1p, prim.Sqrt, prim.Square, prim.Square, prim.Abs, prim.Neg), n)
	case 4:
		return do(prim.Pow, n, build.Scalar(numbers{2, 3, 0.5, 1.0 / 3, -0.5}[rng.IntN(5)]))
	case 5:
		return build.Along(pick(prim.Sum, prim.Sum, prim.Softmax, prim.LogSoftmax), rng.IntN(2), n)
	case 6:
		full := prim.Shape{2, 3}
		left, right := build.Broadcast(n, full), build.Broadcast(other(), full)
		if rng.IntN(2) == 0 {
			return build.Product(build.Reshape(left, prim.Shape{1, 6}), false, build.Reshape(right, prim.Shape{6, 1}), false)
		}
		return build.Product(build.Product(left, false, right, true), true, left, false)
	}
	operands := []*ir.Node{n, other()}
	first := rng.IntN(2)
	return do(pick(prim.Add, prim.Sub, prim.Mul, prim.Div), operands[first], operands[1-first])
}

func TestRewritingKeepsModerateValuesAndDerivatives(t *testing.T) {
	compared := 0
	for seed := range uint64(600) {
		rng, a := rand.New(rand.NewPCG(seed, 0)), ir.NewInput("a", prim.Shape{6}, ir.Inner, false)
		root := build.Reduce(prim.Sum, do(prim.Sin, grow(rng, a, 2+rng.IntN(4))), 0, 1)
		rewritten := stable.Rewrite(root)
		if rewritten == root {
			continue
		}
		at := numbers{0.3, 0.9, 0.55, 0.7, 0.2, 0.45}
		want := tuple(derivatives(t, root, a, at))
		if !(floats.Norm(want, math.Inf(1)) < 1e4) || floats.HasNaN(want) {
			continue
		}
		compared++
		if got := tuple(derivatives(t, rewritten, a, at)); !floats.EqualApprox(got, want, 1e-8) {
			t.Errorf("seed %d: got %v, want %v, for\n%v", seed, got, want, ir.Program{{Outputs: []ir.Output{{Node: root}}}})
		}
	}
	if compared < 100 {
		t.Errorf("only %d graphs were compared", compared)
	}
}

func tuple(value, gradient, column numbers) numbers { return slices.Concat(value, gradient, column) }

// A rule that fired here would only cost time.
func TestSafeFormsAreLeftAlone(t *testing.T) {
	a, b := ir.NewInput("a", prim.Shape{3}, ir.Inner, false), ir.NewInput("b", prim.Shape{3}, ir.Inner, false)
	epsilon := build.Scalar(1e-8)
	for name, n := range map[string]*ir.Node{
		"cross-entropy":      do(prim.Mul, b, build.Along(prim.LogSoftmax, 0, a)),
		"a learnt weight":    do(prim.Mul, do(prim.Exp, b), do(prim.Square, a)),
		"a learnt scale":     do(prim.Div, a, do(prim.Softplus, b)),
		"log(sigmoid + ε)":   do(prim.Mul, b, do(prim.Log, do(prim.Add, do(prim.Sigmoid, a), epsilon))),
		"a smoothed root":    do(prim.Sqrt, do(prim.Add, do(prim.Square, a), epsilon)),
		"a product of gates": do(prim.Mul, do(prim.Sigmoid, a), do(prim.Sigmoid, b)),
	} {
		if stable.Rewrite(n) != n {
			t.Errorf("%s was rewritten", name)
		}
	}
}
