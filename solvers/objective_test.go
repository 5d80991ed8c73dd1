package solvers

import (
	"math"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// y* = x = 3, so F = 4.5.
func TestMethodsEstimateF(t *testing.T) {
	bilevel := model.Problem{
		X: []model.Var{{Name: "x", Init: model.Constant(3)}}, Y: []model.Var{{Name: "y"}},
		F: func(_, y, _, _ model.Inputs) *gorgonia.Node { return losses.L2(y.Get("y")) },
		G: func(x, y, _, _ model.Inputs) *gorgonia.Node { return losses.L2(ops.Sub(y.Get("y"), x.Get("x"))) },
	}
	single := model.Problem{X: bilevel.X, F: func(x, _, _, _ model.Inputs) *gorgonia.Node { return losses.L2(x.Get("x")) }}
	for _, problem := range []model.Problem{bilevel, single} {
		for _, method := range []Method{Penalty{}, RTMLMC{MaxLevel: 3}, Hessian{Epochs: 3}, Hessian{DoubleLoop: true, Epochs: 3}, StocBiO{}, Reduction{Basis: Monomial{}}} {
			s, err := newSetup(problem, nil, Settings{Method: method, Contexts: 3, InnerStep: Constant(0.8)}, nil)
			if err != nil {
				t.Fatal(err)
			}
			m, err := s.start(t.Context())
			const draws = 400
			mean := 0.0
			for k := 1; k <= draws && err == nil; k++ {
				e, failure := m.Estimator.Estimate(k, new(program.Work))
				mean, err = mean+e.Objective/draws, failure
			}
			if err != nil || !(math.Abs(mean-4.5) < 0.4) {
				t.Errorf("%+v, with %d y: got %v, %v", method, len(problem.Y), mean, err)
			}
		}
	}
}

// The compiler stores this y transposed, and f tells its elements apart. y* = a, so F = Σ aᵢ².
func TestTheEstimateOfFReadsATransposedY(t *testing.T) {
	const rows, columns = 40, 3
	a, identity, want := make([]float64, rows*columns), make([]float64, rows*rows), 0.0
	for i := range a {
		a[i], identity[i%rows*(rows+1)], want = float64(i), 1, want+float64(i*i)
	}
	s, err := newSetup(model.Problem{
		X: []model.Var{{Name: "x", Init: model.Constant(1)}}, Y: []model.Var{{Name: "y", Shape: []int{rows, columns}}},
		F: func(_, y, _, _ model.Inputs) *gorgonia.Node {
			return ops.Sum(ops.Mul(y.Get("y"), ops.Constant(a, rows, columns)))
		},
		G: func(x, y, _, _ model.Inputs) *gorgonia.Node {
			return losses.Proximal(ops.MatMul(ops.Constant(identity, rows, rows), y.Get("y")), ops.Mul(x.Get("x"), ops.Constant(a, rows, columns)))
		},
	}, nil, Settings{Method: StocBiO{}, InnerStep: Constant(1)}, nil)
	if err != nil {
		t.Fatal(err)
	}
	m, err := s.start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	e, err := m.Estimator.Estimate(1, new(program.Work))
	if transposed := m.Estimator.(*stocBiO).ofG.Transposed(0); err != nil || !transposed || math.Abs(e.Objective/want-1) > 1e-12 {
		t.Errorf("got %v, want %v; transposed: %v, error: %v", e.Objective, want, transposed, err)
	}
}
