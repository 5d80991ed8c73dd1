package solvers_test

import (
	"context"
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

func TestOptimisersFollowTheirFormulas(t *testing.T) {
	bowl := scalars(3, func(x, _ node) node { return losses.L2(x) }, halfSquareOfY)
	bowl.X = append(bowl.X, model.Var{Name: "unused", Init: model.Constant(3)})
	var m, v float64
	for name, c := range map[string]struct {
		solvers.Settings
		direction func(g, k float64) float64
	}{
		"clipped": {solvers.Settings{Clip: 2.5}, func(g, _ float64) float64 { return min(g, 2.5) }},
		"momentum": {solvers.Settings{Optimiser: solvers.Momentum{Beta: 0.5}}, func(g, _ float64) float64 {
			m = 0.5*m + g
			return m
		}},
		"Adam": {solvers.Settings{Optimiser: solvers.Adam{}}, func(g, k float64) float64 {
			m, v = 0.9*m+0.1*g, 0.999*v+0.001*g*g
			return m / (1 - math.Pow(0.9, k)) / (math.Sqrt(v/(1-math.Pow(0.999, k))) + 1e-8)
		}},
	} {
		want := 3.0
		m, v = 0, 0
		for k := 1.0; k <= 6; k++ {
			want -= 0.1 * c.direction(want, k)
		}
		for _, c.Method = range []solvers.Method{solvers.Penalty{}, solvers.Hessian{}, solvers.StocBiO{}} {
			c.Iterations, c.OuterStep = 6, solvers.Constant(0.1)
			if x := must(solvers.Minimize(t.Context(), bowl, nil, c.Settings)).X; math.Abs(x[0].Data[0]-want) > 1e-12 || x[1].Data[0] != 3 {
				t.Errorf("%s, %T: got %v, want %v and 3", name, c.Method, x, want)
			}
		}
	}
}

// Where the gradient is steady, Adam's direction is its sign, so x settles at 1/WeightDecay whatever the slope.
func TestWeightDecayIsDecoupled(t *testing.T) {
	slope := scalars(1, func(x, _ node) node { return ops.Scale(-30, x) }, halfSquareOfY)
	for _, settings := range []solvers.Settings{
		{}, {OuterStep: solvers.Constant(0.5)},
		{Method: solvers.RTMLMC{Damping: 1}, OuterStep: solvers.Constant(0.5)}, {Method: solvers.SOBA{}, OuterStep: solvers.Constant(0.5)},
	} {
		settings.Iterations, settings.Optimiser = 300, solvers.Adam{WeightDecay: 0.25}
		testcases.Near(t, "x", must(solvers.Minimize(t.Context(), slope, nil, settings)).X, at(4), 1e-3)
	}
	_, err := solvers.Minimize(t.Context(), slope, nil, solvers.Settings{Iterations: 1, Optimiser: solvers.Adam{WeightDecay: -1}})
	refused(t, err, "WeightDecay is -1")
}

func TestSchedules(t *testing.T) {
	for name, c := range map[string]struct {
		schedule solvers.Schedule
		want     []float64
	}{
		"polynomial": {solvers.Polynomial(8, 1, 2), []float64{8, 2, 8.0 / 9}},
		"cosine":     {solvers.Cosine(3, 1, 2), []float64{3, 2, 1, 1}},
		"halving":    {solvers.Halving(8), []float64{4, 4, 2, 2, 2, 2, 1}},
	} {
		for i, want := range c.want {
			if got := c.schedule(i); math.Abs(got-want) > 1e-15 {
				t.Errorf("%s: step %d is %v, want %v", name, i, got, want)
			}
		}
	}
}

func TestTheSymmetricEstimateAndTheTwoSquares(t *testing.T) {
	for _, engine := range engines {
		const k = 80 // so that λ = 3·λ₀
		estimator := must(solvers.NewEstimator(follow(1), nil,
			solvers.Settings{Method: solvers.Penalty{Lambda0: 3, Symmetric: true}, InnerStep: solvers.Constant(0.95), Engine: engine}))
		testcases.Near(t, "the estimate at λ = 9", must(estimator.Estimate(t.Context(), at(1), k)).Gradient, at(2.025), 1e-12)
	}
	problem := scalars(0.5, func(_, y node) node { return ops.Square(ops.Sub(y, ops.Scalar(1))) }, twoSquares)
	testcases.Near(t, "Auto's estimate", must(must(solvers.NewEstimator(problem, nil, solvers.Settings{})).Estimate(t.Context(), at(0.5), 1)).Gradient, at(-0.25), 1e-3)
}

func TestEveryMethodKeepsXWithinItsSet(t *testing.T) {
	problem := follow(5)
	problem.X[0].Within = model.Box(-0.25, 2)
	for _, method := range methods {
		result := must(solvers.Minimize(t.Context(), problem, nil, solvers.Settings{
			Method: method, Iterations: 400, OuterStep: solvers.Constant(0.1), InnerStep: solvers.Constant(0.5),
			Callback: func(p solvers.Progress) error {
				if x := p.X[0].Data[0]; x < -0.25 || x > 2 {
					return errors.New("x has left its box")
				}
				return nil
			},
		}))
		if x := result.X[0].Data[0]; x > 0.1 {
			t.Errorf("%+v ended at %v", method, x)
		}
	}
	problem.X[0].Within = func(x model.Tensor) error {
		x.Data[0] = math.Sqrt(x.Data[0]) * math.Sqrt(x.Data[0])
		return nil
	}
	result, err := solvers.Minimize(t.Context(), problem, nil, solvers.Settings{Method: solvers.Penalty{}, Iterations: 400, OuterStep: solvers.Constant(0.5)})
	if refused(t, err, "projection", "NaN"); !(result.X[0].Data[0] >= 0) {
		t.Errorf("a failed projection left %v", result.X)
	}
}

// y* is the projection of x, so finite differences of F need no solver.
func TestConstraintsOnY(t *testing.T) {
	x, target := []float64{0.9, 0.5, -0.7}, []float64{0.1, 0.3, 0.4}
	for name, projection := range map[string]model.Projection{"box": model.Box(0, 0.8), "ball": model.Ball(1), "simplex": model.Simplex(1)} {
		problem := scalars(0, func(_, y node) node { return losses.Proximal(y, ops.Constant(target)) }, func(x, y node) node { return losses.Proximal(y, x) }, 3)
		problem.Y[0].Within = projection
		f := func(i int, step float64) float64 {
			y := model.Tensor{Data: append([]float64{}, x...)}
			y.Data[i] += step
			must(0, projection(y))
			return math.Pow(floats.Distance(y.Data, target, 2), 2) / 2
		}
		here, want := model.Values{{Name: "x", Shape: []int{3}, Data: x}}, model.NewValues(model.Field{Name: "x", Shape: []int{3}})
		for i := range x {
			want[0].Data[i] = (f(i, 1e-6) - f(i, -1e-6)) / 2e-6
		}
		score := must(must(solvers.NewYardstick(problem, nil, solvers.YardstickSettings{})).Score(t.Context(), here))
		if testcases.Near(t, name+": the yardstick", score.Gradient, want, 1e-5); math.Abs(score.Objective-f(0, 0)) > 1e-8 || score.Approximate {
			t.Errorf("%s: got %+v", name, score)
		}
		for _, engine := range engines {
			for _, method := range []solvers.Method{solvers.Auto{}, solvers.Penalty{Lambda0: 30, Symmetric: true}} {
				estimator := must(solvers.NewEstimator(problem, nil, solvers.Settings{Method: method, InnerStep: solvers.Constant(0.9), Engine: engine}))
				testcases.Near(t, name+": the estimate", must(estimator.Estimate(t.Context(), here, 30)).Gradient, want, 1e-3)
			}
		}
	}
}

func TestTheMonitorKeepsTheBestXAndRunsOutOfPatience(t *testing.T) {
	// x falls by 1 in each iteration, past the metric's minimum at −7.
	linear := scalars(0, func(x, _ node) node { return x }, halfSquareOfY)
	settings := solvers.Settings{Method: solvers.Penalty{}, OuterStep: solvers.Constant(1), Monitor: solvers.Monitor{
		Every: 2, Patience: 3, Metric: func(_ context.Context, x model.Values) (float64, error) { return math.Abs(x[0].Data[0] + 6.75), nil },
	}}
	result := must(solvers.Minimize(t.Context(), linear, nil, settings))
	if result.Status != solvers.OutOfPatience || result.Iterations != 12 || result.BestIteration != 6 || result.BestMetric != 0.75 || result.X[0].Data[0] != -6 {
		t.Errorf("got %+v", result)
	}
	settings.Iterations = 7
	if result = must(solvers.Minimize(t.Context(), linear, nil, settings)); result.Status != solvers.IterationLimit || result.X[0].Data[0] != -7 {
		t.Errorf("the last x was not looked at: %+v", result)
	}
	settings.Iterations, settings.InnerSteps = 0, 10
	if result = must(solvers.Minimize(t.Context(), linear, nil, settings)); result.Status != solvers.InnerStepLimit || result.Iterations != 4 {
		t.Errorf("got %+v", result)
	}
}
