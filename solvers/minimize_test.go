package solvers_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

type node = *gorgonia.Node

var (
	paperMethods = []solvers.Method{solvers.Penalty{}, solvers.RTMLMC{}}
	firstOrder   = append([]solvers.Method{solvers.Auto{}, solvers.Penalty{Symmetric: true}, solvers.RTMLMC{Symmetric: true}}, paperMethods...)
	secondOrder  = []solvers.Method{solvers.Hessian{}, solvers.Hessian{DoubleLoop: true, Epochs: 4}, solvers.StocBiO{}, solvers.Reduction{Basis: solvers.Monomial{}}, solvers.SOBA{}}
	methods      = append(secondOrder, firstOrder...)
)

// scalars is a problem in one number x and one number y, with no data.
func scalars(x0 float64, f, g func(x, y node) node, shape ...int) model.Problem {
	objective := func(build func(x, y node) node) model.Func {
		return func(x, y, _, _ model.Inputs) node { return build(x.Get("x"), y.Get("y")) }
	}
	return model.Problem{
		X: []model.Var{{Name: "x", Shape: shape, Init: model.Constant(x0)}},
		Y: []model.Var{{Name: "y", Shape: shape}},
		F: objective(f), G: objective(g),
	}
}

func halfSquareOfY(_, y node) node { return losses.L2(y) }

// follow has g = ½(y − x − 1)² and f = ½y², so ∇F = x + 1.
func follow(x0 float64, shape ...int) model.Problem {
	return scalars(x0, halfSquareOfY, func(x, y node) node { return losses.Proximal(y, ops.Add(x, ops.Scalar(1))) }, shape...)
}

func at(x float64, shape ...int) model.Values {
	return model.Values{{Name: "x", Shape: shape, Data: []float64{x}}}
}

// skipIfShort spares the race detector the long runs, whose code the short ones cover.
func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes long")
	}
}

func refused(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got the error %v, want one with %q", err, word)
		}
	}
}

func TestWorkersNeverChangeABit(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8)) // It bounds the workers.
	network := testcases.Normals([]model.Field{{Name: "context", Shape: []int{40}}}, []model.Field{{Name: "demand"}})
	for _, method := range append([]solvers.Method{solvers.Hessian{HessianStep: 0.02}, solvers.Reduction{Basis: solvers.Fourier{Degree: 1}, HessianStep: 1e-4}}, firstOrder...) {
		run := func(seed uint64, workers int) solvers.Result {
			result := must(solvers.Minimize(t.Context(), testcases.WDRO(40, 33, 20, 1), network, solvers.Settings{
				Method: method, Iterations: 20, Contexts: 7, Workers: workers, Seed: seed, InnerStep: solvers.Harmonic(0.001, 1),
			}))
			result.Elapsed = 0
			return result
		}
		want := run(1, 1)
		for _, workers := range []int{2, 3, 7, 50} {
			if !reflect.DeepEqual(run(1, workers), want) {
				t.Errorf("%T: %d workers differ from one", method, workers)
			}
		}
		if reflect.DeepEqual(run(2, 1).X, want.X) {
			t.Errorf("%T: the seed changes nothing", method)
		}
	}
}

func TestCountsAndCallbacks(t *testing.T) {
	result := must(solvers.Minimize(t.Context(), follow(1), nil, solvers.Settings{Method: solvers.Penalty{}, Iterations: 4, Contexts: 3}))
	want := solvers.Counts{Contexts: 12, Samples: 42, InnerSteps: 30, GradXF: 12, GradXG: 24, GradYF: 30, GradYG: 60}
	if result.Counts != want || result.Status != solvers.IterationLimit || result.Iterations != 4 {
		t.Errorf("got %+v, want the counts %+v", result, want)
	}

	var steps, gradients int64
	var last model.Values
	result = must(solvers.Minimize(t.Context(), follow(1), nil, solvers.Settings{Method: solvers.RTMLMC{}, Iterations: 1000, Callback: func(p solvers.Progress) error {
		steps, gradients, last = steps+1<<p.Level, gradients+1<<p.Level+1<<(p.Level-1)+int64(min(p.Level-1, 1)), p.X.Clone()
		if p.Counts.InnerSteps != steps || p.Counts.GradYF != gradients {
			t.Errorf("iteration %d: the counts are %+v after %d steps and %d gradients", p.Iteration, p.Counts, steps, gradients)
		}
		if p.Iteration == 50 {
			return solvers.ErrStop
		}
		return nil
	}}))
	if result.Status != solvers.Stopped || result.Iterations != 50 || !reflect.DeepEqual(result.X, last) {
		t.Errorf("got %+v, want a stop at %v", result, last)
	}
}

func TestTheOuterStepFollowsItsScheduleAndTheLevel(t *testing.T) {
	linear := scalars(0, func(x, _ node) node { return x }, halfSquareOfY)
	result := must(solvers.Minimize(t.Context(), linear, nil, solvers.Settings{Method: solvers.Penalty{}, Iterations: 3, OuterStep: solvers.Harmonic(1, 0)}))
	testcases.Near(t, "x", result.X, at(-11.0/6), 1e-15)

	previous, damped := 0.0, 0
	must(solvers.Minimize(t.Context(), linear, nil, solvers.Settings{
		Method: solvers.RTMLMC{MaxLevel: 5, Threshold: 2, Damping: 0.25}, Iterations: 100, OuterStep: solvers.Constant(2),
		Callback: func(p solvers.Progress) error {
			want := 2.0
			if p.Level > 2 {
				want, damped = 0.5, damped+1
			}
			if step := previous - p.X[0].Data[0]; math.Abs(step-want) > 1e-12 {
				t.Errorf("level %d took a step of %v, want %v", p.Level, step, want)
			}
			previous = p.X[0].Data[0]
			return nil
		},
	}))
	if damped == 0 {
		t.Error("no level was damped")
	}
}

func TestSmallCases(t *testing.T) {
	for _, engine := range engines {
		for _, shape := range [][]int{nil, {1}, {1, 1}} {
			const k = 15 // so that λ = 2·λ₀
			estimator := must(solvers.NewEstimator(follow(1, shape...), nil,
				solvers.Settings{Method: solvers.Penalty{Lambda0: 4.5}, InnerStep: solvers.Constant(0.95), Engine: engine}))
			testcases.Near(t, "the estimate at λ = 9", must(estimator.Estimate(t.Context(), at(1, shape...), k)).Gradient, at(1.8), 1e-12)
		}
		for _, method := range map[autodiff.Engine][]solvers.Method{autodiff.Compiled: methods, autodiff.Tape: firstOrder}[engine] {
			problem := follow(-1)
			problem.X = append(problem.X, model.Var{Name: "unused", Init: model.Constant(3)})
			result := must(solvers.Minimize(t.Context(), problem, nil, solvers.Settings{Method: method, Iterations: 10, Engine: engine}))
			if result.X.Get("x")[0] != -1 || result.X.Get("unused")[0] != 3 {
				t.Errorf("%T on %v moved from a stationary point to %v", method, engine, result.X)
			}
		}
	}
}

func TestCancellationInterruptsAnInnerLoop(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var draws atomic.Int64
	source := datasets.FromSampler(nil, func(*rand.Rand, model.Values) error {
		if draws.Add(1) == 5000 {
			cancel()
		}
		return nil
	})
	estimator := must(solvers.NewEstimator(follow(1), source, solvers.Settings{Method: solvers.Penalty{}, Contexts: 2}))
	const endless = math.MaxInt - 1
	if _, err := estimator.Estimate(ctx, at(1), endless); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestACancelledRunReturnsItsLastX(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result, err := solvers.Minimize(ctx, follow(1), nil, solvers.Settings{Iterations: 100, Callback: func(p solvers.Progress) error {
		if p.Iteration == 2 {
			cancel()
		}
		return nil
	}})
	want := must(solvers.Minimize(t.Context(), follow(1), nil, solvers.Settings{Iterations: 2}))
	if !errors.Is(err, context.Canceled) || result.Status != solvers.Cancelled || !reflect.DeepEqual(result.X, want.X) {
		t.Errorf("got %+v, %v; want %v", result, err, want.X)
	}
}

func TestTheTimeBudgetOnlyStopsARunAndLeavesOutCallbacks(t *testing.T) {
	const budget = 20 * time.Millisecond
	began := time.Now()
	var paused time.Duration
	result := must(solvers.Minimize(t.Context(), follow(1), nil, solvers.Settings{Method: sampled, Time: budget, Callback: func(p solvers.Progress) error {
		if p.Iteration == 1 {
			paused = 2 * budget
			time.Sleep(paused)
		}
		return nil
	}}))
	if result.Status != solvers.TimeLimit || result.Elapsed < budget || result.Elapsed+paused > time.Since(began) {
		t.Fatalf("got %+v after %v in all", result, time.Since(began))
	}
	if result.Iterations > 0 {
		same := must(solvers.Minimize(t.Context(), follow(1), nil, solvers.Settings{Method: sampled, Iterations: result.Iterations}))
		testcases.Near(t, "x", result.X, same.X, 0)
	}
}

func TestDivergenceNamesTheStepAndReturnsAGoodX(t *testing.T) {
	stiff := scalars(1, halfSquareOfY, func(x, y node) node { return ops.Square(ops.Sub(y, x)) })
	// The curvature in y is exp(x), and F = −x drives x up until β is too large.
	stiffening := scalars(0, func(x, _ node) node { return ops.Neg(x) }, func(x, y node) node {
		return ops.Mul(ops.Exp(x), losses.Proximal(y, ops.Scalar(1)))
	})
	leavesDomain := scalars(1, func(x, _ node) node { return ops.Sqrt(x) }, halfSquareOfY)
	for name, c := range map[string]struct {
		problem      model.Problem
		outer, inner solvers.Schedule
		setting      string
		low, high    float64
	}{
		"inner, at once": {stiff, nil, solvers.Constant(2), "InnerStep", 1, 1},
		"inner, later":   {stiffening, solvers.Constant(0.01), solvers.Constant(0.5), "InnerStep", 1, 4},
		"outer":          {follow(1), solvers.Constant(8), solvers.Harmonic(1, 1), "OuterStep", -1000, 1000},
		"outer, to NaN":  {leavesDomain, solvers.Constant(0.3), nil, "OuterStep", 0, 1},
	} {
		for _, method := range append([]solvers.Method{solvers.Hessian{}}, paperMethods...) {
			result, err := solvers.Minimize(t.Context(), c.problem, nil, solvers.Settings{Method: method, Iterations: 2000, OuterStep: c.outer, InnerStep: c.inner})
			var divergence *solvers.DivergenceError
			if !errors.As(err, &divergence) || divergence.Setting != c.setting || result.Status != solvers.Diverged {
				t.Errorf("%s, %T: got %v, %v", name, method, result.Status, err)
				continue
			}
			refused(t, err, fmt.Sprint("iteration ", divergence.Iteration), "lower the")
			if x := result.X.Get("x")[0]; !(c.low <= x && x <= c.high) || result.Iterations >= divergence.Iteration {
				t.Errorf("%s, %T: x is %v after %d iterations, with %v", name, method, x, result.Iterations, err)
			}
		}
	}
}

func TestLargeUnitsAreNotDivergence(t *testing.T) {
	far := scalars(0, func(_, y node) node { return losses.Proximal(y, ops.Scalar(1e12)) }, func(x, y node) node { return losses.Proximal(y, x) })
	result := must(solvers.Minimize(t.Context(), far, nil,
		solvers.Settings{Method: solvers.Penalty{}, Iterations: 100, OuterStep: solvers.Constant(0.5), InnerStep: solvers.Constant(0.5)}))
	testcases.Near(t, "x", result.X, at(1e12), 1e-9)
}

func TestBadSettingsAreErrors(t *testing.T) {
	for want, settings := range map[string]solvers.Settings{
		"no budget":          {},
		"Iterations is":      {Iterations: -1},
		"Time is":            {Time: -1},
		"Contexts is":        {Iterations: 1, Contexts: -1},
		"Workers is":         {Iterations: 1, Workers: -1},
		"not an engine":      {Iterations: 1, Engine: 9},
		"Lambda0 is -1":      {Iterations: 1, Method: solvers.Penalty{Lambda0: -1}},
		"MaxLevel is 99":     {Iterations: 1, Method: solvers.RTMLMC{MaxLevel: 99}},
		"Threshold is 10":    {Iterations: 1, Method: solvers.RTMLMC{Threshold: 10}},
		"Damping is 2":       {Iterations: 1, Method: &solvers.RTMLMC{Damping: 2}},
		"Method is a nil":    {Iterations: 1, Method: (*solvers.RTMLMC)(nil)},
		"OuterStep is NaN":   {Iterations: 1, OuterStep: solvers.Constant(math.NaN())},
		"InnerStep is +Inf":  {Iterations: 1, InnerStep: solvers.Harmonic(1, 0)},
		"InnerStep is -0.1":  {Iterations: 1, InnerStep: func(t int) float64 { return []float64{0.1, -0.1}[min(t/3, 1)] }},
		"OuterStep failed":   {Iterations: 5, OuterStep: func(k int) float64 { return []float64{0.1, 0.1}[k] }},
		`no tensor "w"`:      {Iterations: 1, Start: model.NewValues(model.Field{Name: "w"})},
		"the callback after": {Iterations: 1, Callback: func(solvers.Progress) error { panic("oops") }},
	} {
		_, err := solvers.Minimize(t.Context(), follow(1), nil, settings)
		refused(t, err, want)
	}
	_, err := solvers.Minimize(t.Context(), scalars(0, func(x, _ node) node { return ops.Log(x) }, halfSquareOfY), nil, solvers.Settings{Iterations: 1})
	refused(t, err, "not finite at this x")
}

func TestBadSourcesAreErrors(t *testing.T) {
	broken := errors.New("the disk is gone")
	for want, fault := range map[string]func(eta model.Values) error{
		"the disk is gone":         func(model.Values) error { return broken },
		`NaN as element 1 of eta `: func(eta model.Values) error { eta.Get("a")[1] = math.NaN(); return nil },
		"whose tensors are: a":     func(eta model.Values) error { eta.Get("b")[0] = 1; return nil },
		"replaced the Data":        func(eta model.Values) error { eta[0].Data = []float64{1, 2}; return nil },
	} {
		for _, after := range []int64{0, 3000} {
			var draws atomic.Int64
			source := datasets.FromSampler([]model.Field{{Name: "a", Shape: []int{2}}}, func(_ *rand.Rand, eta model.Values) error {
				clear(eta[0].Data)
				if draws.Add(1) > after {
					return fault(eta)
				}
				return nil
			})
			result, err := solvers.Minimize(t.Context(), follow(1), source, solvers.Settings{Iterations: 1e6, Contexts: 4})
			refused(t, err, "the source", want)
			if result.Status != solvers.Failed || len(result.X) != 1 || (result.Iterations > 0) != (after > 0) {
				t.Errorf("%s: got %+v", want, result)
			}
		}
	}
	lazy := datasets.FromSampler([]model.Field{{Name: "a"}}, func(*rand.Rand, model.Values) error { return nil })
	_, err := solvers.Minimize(t.Context(), follow(1), lazy, solvers.Settings{Iterations: 1})
	refused(t, err, `did not set element 0 of eta "a"`)
}
