package autodiff_test

import (
	"math"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

func TestFiniteResultsAreFiniteOnBothEngines(t *testing.T) {
	mask, number := func() node { return ops.Constant([]float64{0, 0, math.Inf(-1)}) }, ops.Scalar
	for name, c := range map[string]struct {
		build    func(x node) node
		x        []float64
		f        float64
		gradient []float64
	}{
		"a masked class": {func(x node) node { return losses.CrossEntropy(ops.Add(x, mask()), number(0)) },
			[]float64{0, 0, 0}, math.Ln2, []float64{-0.5, 0.5, 0}},
		"a masked label of weight 0": {func(x node) node {
			logits := ops.Broadcast(ops.Add(x, mask()), 2, 3)
			return losses.CrossEntropy(logits, ops.Constant([]float64{0, 2}), losses.Weights(ops.Constant([]float64{2, 0})))
		}, []float64{0, 0, 0}, math.Ln2, []float64{-0.5, 0.5, 0}},
		"a masked logit": {func(x node) node { return losses.Logistic(ops.Add(x, mask()), ops.Constant([]float64{1, 0, 0})) },
			[]float64{0, 0, 0}, 2 * math.Ln2 / 3, []float64{-1.0 / 6, 1.0 / 6, 0}},
		"log(1 − sigmoid)": {func(x node) node { return ops.Log(ops.Sub(number(1), ops.Sigmoid(x))) }, []float64{40}, -40, []float64{-1}},
		"gorgonia's BinaryXent": {func(x node) node {
			return raw(gorgonia.BinaryXent(raw(gorgonia.Sigmoid(x)), ops.Add(ops.Scale(0, x), ops.Constant([]float64{0, 1}))))
		}, []float64{800, 800}, 800, []float64{1, 0}},
		"beside a user's op": {func(x node) node { return ops.Log(ops.Exp(ops.Scale(800, apply(cosh)(x)))) },
			[]float64{0, 1}, 800 + 800*math.Cosh(1), []float64{0, 800 * math.Sinh(1)}},
		"a mask by Where": {func(x node) node {
			return losses.CrossEntropy(ops.Where(ops.Constant([]float64{1, 1, 0}), x, number(math.Inf(-1))), number(0))
		}, []float64{0, 0, 0}, math.Ln2, []float64{-0.5, 0.5, 0}},
		"a clipped overflow": {func(x node) node { return ops.Clip(ops.Exp(x), 0, 2) }, []float64{0, 800}, 3, []float64{1, 0}},
		"a capped overflow":  {func(x node) node { return ops.Minimum(number(2), ops.Exp(x)) }, []float64{0, 800}, 3, []float64{1, 0}},
		"Cox's likelihood": {func(x node) node { return ops.Sub(ops.Log(ops.Cumsum(ops.Exp(x), 0)), x) },
			[]float64{-900, 800, 800}, math.Ln2, []float64{0, 0.5, -0.5}},
		"inside Grad":                {func(x node) node { return ops.Grad(ops.Log(ops.Sub(number(1), ops.Sigmoid(x))), x) }, []float64{800}, -1, []float64{0}},
		"a squared norm inside Grad": {func(x node) node { return ops.Grad(ops.Square(ops.Norm(x, 2)), x) }, []float64{0, 0}, 0, []float64{2, 2}},
		"a norm inside Grad":         {func(x node) node { return ops.Grad(ops.Norm(x, 2), x) }, []float64{3, 4}, 1.4, []float64{0.032, -0.024}},
		"a large norm":               {func(x node) node { return ops.Scale(1e-200, ops.Norm(ops.Scale(1e200, x), 2)) }, []float64{3, 4}, 5, []float64{0.6, 0.8}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, engine := range engines {
				got, err := evaluate(upper(len(c.x), c.build), engine, c.x)
				if err != nil {
					t.Fatal(engine, err)
				}
				testcases.Near(t, "f", testcases.Numbers(got.F), testcases.Numbers(c.f), 1e-13)
				testcases.Near(t, "∇f", got.X, vector("x", c.gradient...), 1e-13)
			}
		})
	}
}

// With g = ½‖y‖² + ½‖y − x‖², y* = x/2, so ∇F is half of f's slope even at 0.
func TestASquaredNormCurvesAtZero(t *testing.T) {
	problem := upper(2, nil)
	problem.Y[0].Shape = []int{2}
	problem.F = func(_, y, _, _ model.Inputs) node { return ops.Dot(y.Get("y"), ops.Constant([]float64{2, 4})) }
	problem.G = func(x, y, _, _ model.Inputs) node {
		return ops.Add(losses.L2(y.Get("y")), losses.L2(ops.Norm(ops.Sub(y.Get("y"), x.Get("x")), 2)))
	}
	score := must(must(solvers.NewYardstick(problem, nil, solvers.YardstickSettings{})).Score(t.Context(), vector("x", 0, 0)))
	testcases.Near(t, "∇F", score.Gradient, vector("x", 1, 2), 1e-7)
}

func TestAModelMayCallTheLibrary(t *testing.T) {
	sum := autodiff.NewFunction(func(x, _, _, _ model.Inputs) node { return ops.Sum(x.Get("v")) })
	problem := upper(1, func(x node) node { return ops.Scale(must(sum.Eval(vector("v", 1, 2), nil, nil, nil)).Data[0], x) })
	for _, engine := range engines {
		if got := must(evaluate(problem, engine, []float64{2})); got.F != 6 {
			t.Errorf("f = %v on %v, want 6", got.F, engine)
		}
	}
}
