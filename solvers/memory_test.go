package solvers_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

// wantRefusal calls under a limit of 4 GB, and wants an error with the words before much is allocated.
func wantRefusal(t *testing.T, name, words string, call func() error) {
	t.Helper()
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(4e9))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := call()
	runtime.ReadMemStats(&after)
	if !errors.Is(err, memory.ErrLimit) || !strings.Contains(err.Error(), words) {
		t.Errorf("%s: got %v, want a refusal with %q", name, err, words)
	}
	if taken := after.TotalAlloc - before.TotalAlloc; taken > 200e6 {
		t.Errorf("%s: allocated %d bytes before refusing", name, taken)
	}
}

func failure[T any](_ T, err error) error { return err }

// sized is a problem whose tensors have the given lengths, and whose g may have another term.
type sized struct {
	x, y, eta, xi int
	term          func(y, a *gorgonia.Node) *gorgonia.Node
}

func (s sized) build() (model.Problem, model.Source) {
	field := func(name string, n int) []model.Field { return []model.Field{{Name: name, Shape: []int{max(n, 1)}}} }
	g := func(x, y, eta, xi model.Inputs) *gorgonia.Node {
		cost := ops.Add(ops.Sum(ops.Square(ops.Sub(y.Get("y"), ops.Sum(x.Get("x"))))), ops.Mul(ops.Sum(eta.Get("a")), ops.Sum(xi.Get("c"))))
		if s.term != nil {
			cost = ops.Add(cost, ops.Mean(s.term(y.Get("y"), eta.Get("a"))))
		}
		return cost
	}
	source := datasets.FromFunc(model.Schema{Eta: field("a", s.eta), Xi: field("c", s.xi)}, func(_ *rand.Rand, xi model.Values) (model.Sampler, error) {
		clear(xi[0].Data)
		return model.SamplerFunc(func(_ *rand.Rand, eta model.Values) error { clear(eta[0].Data); return nil }), nil
	})
	return model.Problem{X: []model.Var{{Name: "x", Shape: []int{max(s.x, 1)}}}, Y: []model.Var{{Name: "y", Shape: []int{max(s.y, 1)}}}, F: g, G: g}, source
}

func outerDifference(y, a *gorgonia.Node) *gorgonia.Node {
	return ops.Square(ops.Sub(ops.Reshape(ops.Mul(y, a), a.Shape()[0], 1), a))
}

func TestOversizedModelsAreRefusedEverywhere(t *testing.T) {
	for words, s := range map[string]sized{
		"of (40000,1) and (40000) gives (40000,40000)": {eta: 40_000, term: outerDifference},
		`x "x" of shape (2000000000)`:                  {x: 2e9},
		`x "x" of shape (100000000)`:                   {x: 1e8},
		`y "y" of shape (100000000)`:                   {y: 1e8},
		`eta "a" of shape (300000000)`:                 {eta: 3e8},
		`xi "c" of shape (300000000)`:                  {xi: 3e8},
		"gives (30000,30000)":                          {term: func(y, _ *gorgonia.Node) *gorgonia.Node { return ops.Broadcast(y, 30_000, 30_000) }},
		"of shape (20000,20000)":                       {term: func(_, _ *gorgonia.Node) *gorgonia.Node { return ops.Broadcast(ops.Scalar(1), 20_000, 20_000) }},
		"of shape (30000,30000)": {term: func(_, _ *gorgonia.Node) *gorgonia.Node {
			return ops.Sub(ops.Constant(make([]float64, 30_000), 30_000, 1), ops.Constant(make([]float64, 30_000)))
		}},
	} {
		problem, source := s.build()
		calls := map[string]func() error{
			"NewYardstick": func() error { return failure(solvers.NewYardstick(problem, source, solvers.YardstickSettings{})) },
		}
		for _, engine := range []autodiff.Engine{autodiff.Compiled, autodiff.Tape} {
			settings, on := solvers.Settings{Iterations: 1, Engine: engine}, " on "+string(must(engine.MarshalText()))
			calls["Minimize"+on] = func() error { return failure(solvers.Minimize(t.Context(), problem, source, settings)) }
			calls["Diagnose"+on] = func() error { return failure(solvers.Diagnose(t.Context(), problem, source, settings)) }
			calls["NewOracle"+on] = func() error { return failure(autodiff.NewOracle(problem, source.Schema(), engine)) }
			calls["CheckGradients"+on] = func() error {
				return failure(autodiff.CheckGradients(problem, source, autodiff.CheckOptions{Engine: engine}))
			}
		}
		if s.x+s.xi == 0 && s.eta < 1e6 { // These take the tensors themselves.
			x, eta, xi := model.NewValues(model.Field{Name: "x", Shape: []int{1}}), model.NewValues(source.Schema().Eta...), model.NewValues(source.Schema().Xi...)
			calls["Adapt"] = func() error {
				return failure(must(solvers.NewAdapter(problem, solvers.LowerSettings{})).Adapt(t.Context(), x, xi, eta))
			}
			if y := model.NewValues(model.Field{Name: "y", Shape: []int{1}}); s.y == 0 {
				calls["Eval"] = func() error { return failure(autodiff.NewFunction(problem.G).Eval(x, y, eta, xi)) }
			}
		}
		for name, call := range calls {
			wantRefusal(t, name, words, call)
		}
	}
}

func TestValuesThatFitAloneAreAddedUp(t *testing.T) {
	problem, source := sized{eta: 7000, term: func(y, a *gorgonia.Node) *gorgonia.Node {
		cells := outerDifference(y, a) // 0.4 GB
		for range 24 {
			cells = ops.Tanh(cells)
		}
		return ops.Square(cells)
	}}.build()
	for _, engine := range []autodiff.Engine{autodiff.Compiled, autodiff.Tape} {
		wantRefusal(t, "Minimize", "gives (7000,7000)", func() error {
			return failure(solvers.Minimize(t.Context(), problem, source, solvers.Settings{Method: solvers.Penalty{}, Iterations: 1, Engine: engine}))
		})
	}
}

func TestOversizedSettingsAreRefused(t *testing.T) {
	problem, source := sized{y: 1000}.build()
	for _, c := range []struct {
		words string
		solvers.Settings
	}{
		{"fewer Contexts", solvers.Settings{Method: solvers.StocBiO{}, Contexts: 1e6}},
		{"fewer Contexts", solvers.Settings{Method: solvers.Auto{Way: solvers.Exact}, Contexts: 1e8}},
		{"fewer Contexts", solvers.Settings{Method: solvers.SOBA{}, Contexts: 1e6}},
		{"fewer Contexts", solvers.Settings{Method: solvers.Reduction{Basis: solvers.Monomial{}}, Contexts: 2e9}},
		{"Basis of 100000001 features", solvers.Settings{Method: solvers.Reduction{Basis: solvers.Chebyshev{Degree: 1e8}}}},
		{"Basis of 2000001 features", solvers.Settings{Method: solvers.Reduction{Basis: &solvers.Fourier{Degree: 1e6}}}},
		{"Basis of 2000000000 features", solvers.Settings{Method: solvers.Reduction{Basis: solvers.OneHot{Name: "c", Count: 2e9}}}},
		{"Basis of 200000 features", solvers.Settings{Method: solvers.Reduction{Basis: wideBasis(200_000)}}},
	} {
		c.Iterations = 1
		wantRefusal(t, "Minimize", c.words, func() error { return failure(solvers.Minimize(t.Context(), problem, source, c.Settings)) })
		wantRefusal(t, "Diagnose", c.words, func() error { return failure(solvers.Diagnose(t.Context(), problem, source, c.Settings)) })
	}
	wantRefusal(t, "Append", "lower its Degree", func() error {
		return failure(solvers.Monomial{Degree: 2e9}.Append(nil, model.NewValues(model.Field{Name: "c"})))
	})
}

// A defined op looks at the heap in every evaluation, those of the check too.
func TestAQuasiNewtonRunKeepsWithinWhatItAskedFor(t *testing.T) {
	const size = 400_000
	var peak uint64
	watch := ops.Define("watch", func(a float64) float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		peak = max(peak, stats.HeapAlloc)
		return a
	}, func(float64) float64 { return 1 })
	problem := model.Problem{X: []model.Var{{Name: "x", Shape: []int{size}}}, F: func(x, _, _, _ model.Inputs) *gorgonia.Node {
		return watch(ops.Sum(ops.Square(ops.Sub(x.Get("x"), ops.Scalar(1)))))
	}}
	settings := solvers.Settings{Iterations: 100, Workers: 1}
	if result := must(solvers.Minimize(t.Context(), problem, nil, settings)); result.Status != solvers.Converged {
		t.Fatalf("got %v", result.Status)
	}
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(int64(peak)))
	if result, err := solvers.Minimize(t.Context(), problem, nil, settings); !errors.Is(err, memory.ErrLimit) || result.Iterations > 0 {
		t.Errorf("with no more than the %d bytes that it takes, got %v after %d iterations", peak, err, result.Iterations)
	}
}

func TestWorkersAreAddedUp(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(256))
	problem, source := sized{eta: 2500, term: outerDifference}.build()
	settings := solvers.Settings{Method: solvers.RTMLMC{}, Iterations: 1, Contexts: 256, Workers: 2e9}
	wantRefusal(t, "Minimize", "256 Workers", func() error { return failure(solvers.Minimize(t.Context(), problem, source, settings)) })
	wantRefusal(t, "Estimate", "256 Workers", func() error {
		estimator, err := solvers.NewEstimator(problem, source, settings)
		if err != nil {
			return err
		}
		return failure(estimator.Estimate(t.Context(), must(solvers.InitialX(problem, 0)), 1))
	})
	settings.Contexts, settings.Time = math.MaxInt, 1
	if _, err := solvers.Minimize(t.Context(), problem, source, settings); err == nil || !strings.Contains(err.Error(), "Contexts") {
		t.Errorf("with the most Contexts that an int holds: got %v", err)
	}
}

type wideBasis int

func (b wideBasis) Append(features []float64, _ model.Values) ([]float64, error) {
	return append(features, make([]float64, b)...), nil
}

func TestTheLimitIsAdjustableAndChangesNoBit(t *testing.T) {
	problem, source := sized{y: 100_000, term: func(y, _ *gorgonia.Node) *gorgonia.Node { return ops.Exp(y) }}.build()
	run := func(limit int64) (solvers.Result, error) {
		defer debug.SetMemoryLimit(debug.SetMemoryLimit(limit))
		return solvers.Minimize(t.Context(), problem, source, solvers.Settings{Method: solvers.Penalty{}, Iterations: 2, InnerStep: solvers.Constant(0.1)})
	}
	if _, err := run(30e6); !errors.Is(err, memory.ErrLimit) {
		t.Errorf("under 30 MB: got %v", err)
	}
	if tight, loose := must(run(500e6)).X[0].Data[0], must(run(1e12)).X[0].Data[0]; tight != loose || tight == 0 {
		t.Errorf("x is %v under one limit, and %v under another", tight, loose)
	}
}
