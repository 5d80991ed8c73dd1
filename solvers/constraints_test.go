package solvers_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

type limits = []model.Constraint

func vectorOf(values ...float64) node { return ops.Constant(values, len(values)) }

// limited has a scalar x, and a y of n elements.
func limited(n int, f, g func(x, y node) node, c func(x, y node) limits) model.Problem {
	problem := model.Problem{
		X: []model.Var{{Name: "x"}}, Y: []model.Var{{Name: "y", Shape: []int{n}}},
		F: func(x, y, _, _ model.Inputs) node { return f(x.Get("x"), y.Get("y")) },
		G: func(x, y, _, _ model.Inputs) node { return g(x.Get("x"), y.Get("y")) },
	}
	if c != nil {
		problem.SubjectTo = func(x, y, _ model.Inputs) limits { return c(x.Get("x"), y.Get("y")) }
	}
	return problem
}

func firstOfY(_, y node) node { return ops.Sum(ops.Slice(y, 0, 0, 1)) }

func towards(centre ...float64) func(x, y node) node {
	return func(_, y node) node { return losses.Proximal(y, vectorOf(centre...)) }
}

func keptIn(set model.Projection, problem model.Problem) model.Problem {
	problem.Y[0].Within = set
	return problem
}

func wantClose(t *testing.T, name string, got []float64, tolerance float64, want ...float64) {
	t.Helper()
	if !floats.EqualApprox(got, want, tolerance) {
		t.Errorf("%s is %.10g, want %.10g", name, got, want)
	}
}

func adaptAt(t *testing.T, problem model.Problem, x model.Values, eta ...model.Values) (solvers.Solution, error) {
	return must(solvers.NewAdapter(problem, solvers.LowerSettings{})).Adapt(t.Context(), x, nil, eta...)
}

func TestConstrainedCasesWithKnownAnswers(t *testing.T) {
	one, zero, nonNegative := func() node { return ops.Scalar(1) }, func() node { return ops.Scalar(0) }, model.Box(0, math.Inf(1))
	own := func(y model.Tensor) error { return nonNegative(y) }
	cost := func(c ...float64) func(x, y node) node {
		return func(_, y node) node { return ops.Dot(vectorOf(c...), y) }
	}
	below := func(x, y node) limits { return limits{model.AtMost(y, x)} }
	total := func(x, y node) limits { return limits{model.Equal(ops.Sum(y), x)} }
	disc := func(x, y node) limits { return limits{model.AtMost(ops.Sum(ops.Square(y)), ops.Square(x))} }
	norm := func(p float64) func(x, y node) limits {
		return func(x, y node) limits { return limits{model.AtMost(ops.Norm(y, p), x)} }
	}
	firstBelow := func(x, y node) limits { return limits{model.AtMost(firstOfY(x, y), x)} }
	entropy := func(c ...float64) func(x, y node) node {
		return func(x, y node) node { return ops.Dot(y, ops.Add(ops.Log(y), ops.Mul(x, vectorOf(c...)))) }
	}
	// Flow goes from the first node to the third, through the second or straight. Each node has an equality, which is one too many.
	network := func(x, y node) limits {
		return limits{model.Equal(ops.MatMul(ops.Constant([]float64{1, 0, 1, -1, 1, 0, 0, -1, -1}, 3, 3), y), ops.Mul(x, vectorOf(1, 0, -1)))}
	}
	sigmoid := 1 / (1 + math.Exp(-1))
	for _, c := range []struct {
		name     string
		problem  model.Problem
		x, slope float64
		y        []float64
	}{
		{"active", limited(1, halfSquareOfY, towards(2), below), 1, 1, []float64{1}},
		{"inactive", limited(1, halfSquareOfY, towards(2), below), 3, 0, []float64{2}},
		{"disc", limited(2, firstOfY, towards(3, 4), disc), 2, 0.6, []float64{1.2, 1.6}},
		{"norm", limited(2, firstOfY, towards(3, 4), norm(2)), 2, 0.6, []float64{1.2, 1.6}},
		{"linear g on a disc", limited(2, firstOfY, cost(-3, -4), disc), 2, 0.6, []float64{1.2, 1.6}},
		{"linear g under a norm", limited(2, firstOfY, cost(-3, -4), norm(2)), 2, 0.6, []float64{1.2, 1.6}},
		{"1-norm", limited(3, firstOfY, towards(-3, 2, 0.5), norm(1)), 2, -0.5, []float64{-1.5, 0.5, 0}},
		{"linear g under a 1-norm", limited(3, firstOfY, cost(3, -2, 1), norm(1)), 2, -1, []float64{-2, 0, 0}},
		{"cone", limited(3, firstOfY, towards(0, 3, 4), func(x, y node) limits {
			return limits{model.AtMost(ops.Norm(ops.Slice(y, 0, 1, 3), 2), ops.Add(firstOfY(x, y), x))}
		}), 1, -0.5, []float64{2, 1.8, 2.4}},
		{"exponential", limited(2, firstOfY, cost(-1, -1), func(x, y node) limits { return limits{model.AtMost(ops.Sum(ops.Exp(y)), x)} }),
			4, 0.25, []float64{math.Ln2, math.Ln2}},
		{"logarithm", keptIn(model.Box(1e-9, 1e9), limited(2, firstOfY, cost(1, 4), func(x, y node) limits { return limits{model.AtLeast(ops.Sum(ops.Log(y)), x)} })),
			0, 1, []float64{2, 0.5}},
		{"network", keptIn(nonNegative, limited(3, firstOfY, halfSquareOfY, network)), 0.9, 1. / 3, []float64{0.3, 0.3, 0.6}},
		{"network with an idle path", keptIn(nonNegative, limited(3, halfSquareOfY, towards(-5, -1, 0), network)), 0.9, 0.9, []float64{0, 0, 0.9}},
		{"shortest path", keptIn(nonNegative, limited(3, firstOfY, cost(1, 1, 2.00001), network)), 7e5, 1, []float64{7e5, 7e5, 0}},
		{"toll", keptIn(nonNegative, limited(2, func(x, y node) node { return ops.Mul(x, firstOfY(x, y)) },
			func(x, y node) node { return ops.Add(losses.L2(y), ops.Mul(x, firstOfY(x, y))) },
			func(_, y node) limits { return limits{model.Equal(ops.Sum(y), one())} })), 0.2, 0.3, []float64{0.4, 0.6}},
		{"congestion", keptIn(nonNegative, limited(3, firstOfY, func(x, y node) node {
			return ops.Add(cost(1, 1, 7)(x, y), ops.Sum(ops.Pow(y, ops.Scalar(5))))
		}, network)), 2, 1. / 3, []float64{1, 1, 1}},
		{"entropy on a network", keptIn(nonNegative, limited(3, firstOfY, func(x, y node) node {
			return ops.Add(entropy(0, 0, 0)(x, y), cost(0, 0, 1)(x, y))
		}, network)), 6, 0.2, []float64{2, 2, 4}},
		{"basis pursuit", limited(3, firstOfY, func(_, y node) node { return losses.L1(y) }, func(x, y node) limits {
			return limits{model.Equal(cost(-4, 1, 2)(x, y), x)}
		}), 2, -0.25, []float64{-0.5, 0, 0}},
		{"singular Hessian", keptIn(nonNegative, limited(3, firstOfY, func(x, y node) node {
			return ops.Add(losses.L2(ops.Sum(y)), cost(-3, -3.001, -2)(x, y))
		}, below)), 2, -1, []float64{1, 2, 0}},
		{"Simplex", keptIn(model.Simplex(1), limited(3, halfSquareOfY, towards(2, 1, 1), firstBelow)), 0.4, 0.1, []float64{0.4, 0.3, 0.3}},
		{"Ball", keptIn(model.Ball(5), limited(2, cost(0, 1), towards(9, 5), firstBelow)), 3, -0.75, []float64{3, 4}},
		{"own projection", keptIn(own, limited(3, firstOfY, towards(2, 1, -3), total)), 2, 0.5, []float64{1.5, 0.5, 0}},
		{"own projection and a disc", keptIn(own, limited(3, firstOfY, towards(3, 4, -1), disc)), 2, 0.6, []float64{1.2, 1.6, 0}},
		{"entropy", keptIn(model.Simplex(1), limited(4, firstOfY, entropy(0, 1, 30, 200), nil)), 1, sigmoid * (1 - sigmoid), []float64{sigmoid, 1 - sigmoid, 0, 0}},
		{"entropy from 0", keptIn(nonNegative, limited(3, firstOfY, entropy(0, 1, 60), func(_, y node) limits { return limits{model.Equal(ops.Sum(y), one())} })),
			1, sigmoid * (1 - sigmoid), []float64{sigmoid, 1 - sigmoid, 0}},
		{"unlike scales", limited(2, firstOfY, func(_, y node) node { return losses.Proximal(ops.Mul(vectorOf(1e-6, 1e6), y), vectorOf(3, 1)) }, func(x, y node) limits {
			return limits{model.AtMost(ops.Dot(vectorOf(1e-15, 1e-3), y), ops.Scale(1e-9, x)), model.AtLeast(ops.Scale(1e9, y), zero())}
		}), 3, 5e5, []float64{2.5e6, 5e-7}},
		{"lasso with a sum", limited(3, firstOfY, func(x, y node) node { return ops.Add(towards(3, -3, 0.5)(x, y), losses.L1(y)) }, total), 0.4, 0.5, []float64{2.2, -1.8, 0}},
		{"distance", limited(2, firstOfY, towards(3, -3), func(x, y node) limits { return limits{model.AtMost(ops.Abs(ops.Sub(y, one())), x)} }), 1, 1, []float64{2, 0}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s, err := adaptAt(t, c.problem, at(c.x))
			if err != nil || s.Stalled || s.Violation > 1e-7*max(c.x, 1) {
				t.Fatalf("got %+v, %v", s, err)
			}
			wantClose(t, "y*", s.Y.Get("y"), 1e-7, c.y...)
			score := scoreAt(t, c.problem, at(c.x))
			if wantClose(t, "F′", score.Gradient.Get("x"), 1e-6, c.slope); score.Approximate {
				t.Error("the gradient is called approximate")
			}
		})
	}
}

// A kink away from 0 need not be solved, but must not pass for solved or for infeasible.
func TestAKinkedConstraintIsRightOrStalled(t *testing.T) {
	turnover := func(x, y node) limits { return limits{model.AtMost(losses.L1(ops.Sub(y, ops.Scalar(1))), x)} }
	for name, c := range map[string]struct {
		problem model.Problem
		y       []float64
	}{
		"turnover": {limited(3, firstOfY, towards(4, -1, 1.5), turnover), []float64{2.5, 0.5, 1}},
		"maximum":  {limited(3, firstOfY, towards(4, 3, 1), func(x, y node) limits { return limits{model.AtMost(ops.Max(y), x)} }), []float64{2, 2, 1}},
		"apex": {limited(3, firstOfY, towards(-9, 3, 4), func(x, y node) limits {
			return limits{model.AtMost(ops.Norm(ops.Slice(y, 0, 1, 3), 2), ops.Add(firstOfY(x, y), x))}
		}), []float64{-2, 0, 0}},
		"own projection": {keptIn(func(model.Tensor) error { return nil }, limited(3, firstOfY, func(x, y node) node {
			return ops.Add(towards(30, -3, 0.5)(x, y), losses.L1(y, losses.Weights(vectorOf(1, 1, 100))))
		}, nil)), []float64{29, -2, 0}},
	} {
		if s, err := adaptAt(t, c.problem, at(2)); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if !s.Stalled {
			wantClose(t, name, s.Y.Get("y"), 1e-6, c.y...)
		}
	}
}

// Slacks are the way to write such a kink. g does not hold them, and they are not unique while the limit is loose.
func TestTurnoverWithSlacks(t *testing.T) {
	problem := limited(3, firstOfY, towards(4, -1, 1.5), nil)
	problem.Y = append(problem.Y, model.Var{Name: "moved", Shape: []int{3}})
	problem.SubjectTo = func(x, y, _ model.Inputs) limits {
		change, moved := ops.Sub(y.Get("y"), ops.Scalar(1)), y.Get("moved")
		return limits{model.AtMost(change, moved), model.AtMost(ops.Neg(change), moved), model.AtMost(ops.Sum(moved), x.Get("x"))}
	}
	for x, want := range map[float64][]float64{2: {2.5, 0.5, 1, 0.5}, 9: {4, -1, 1.5, 0}} {
		s, score := must(adaptAt(t, problem, at(x))), scoreAt(t, problem, at(x))
		if wantClose(t, "y* and F′", append(s.Y.Get("y")[:3:3], score.Gradient.Get("x")...), 1e-6, want...); s.Stalled || score.Approximate {
			t.Errorf("at %v, got %+v and %+v", x, s, score)
		}
	}
}

// demands returns a table and a simulator whose ξ is from low to high.
func demands(low, high float64) []model.Source {
	const contexts = 40
	xi, ids := floats.Span(make([]float64, contexts), low, high), floats.Span(make([]float64, contexts), 0, contexts-1)
	return []model.Source{
		must(datasets.NewTable(datasets.TableSpec{Xi: model.Values{datasets.Vector("demand", xi)},
			Parts: []datasets.Part{{Columns: model.Values{datasets.Vector("unused", xi)}, Groups: datasets.GroupBy(ids)}}})),
		datasets.FromFunc(model.Schema{Xi: []model.Field{{Name: "demand"}}}, func(rng *rand.Rand, xi model.Values) (model.Sampler, error) {
			xi[0].Data[0] = low + (high-low)*rng.Float64()
			return nil, nil
		}),
	}
}

func TestXActsThroughAConstraintAlone(t *testing.T) {
	problem := limited(2, firstOfY, halfSquareOfY, nil)
	problem.SubjectTo = func(x, y, xi model.Inputs) limits {
		return limits{model.Equal(ops.Sum(y.Get("y")), ops.Mul(x.Get("x"), xi.Get("demand")))}
	}
	for _, source := range demands(2, 2) {
		score := must(must(solvers.NewYardstick(problem, source, solvers.YardstickSettings{})).Score(t.Context(), at(3)))
		wantClose(t, "F′", score.Gradient.Get("x"), 1e-8, 1)
		if d := must(solvers.Diagnose(t.Context(), problem, source, solvers.Settings{})); len(d.Findings) > 0 {
			t.Errorf("Diagnose finds %v", d.Findings)
		}
	}
}

func TestMultipliersAreShadowPrices(t *testing.T) {
	s := must(adaptAt(t, limited(3, firstOfY, halfSquareOfY, func(x, y node) limits {
		return limits{model.Equal(ops.Sum(y), x), model.AtMost(y, vectorOf(1, 9, 9)), model.AtLeast(y, vectorOf(0, 0, 5))}
	}), at(9)))
	for i, want := range [][]float64{{3}, {2, 0, 0}, {0, 0, 2}} {
		wantClose(t, s.Multipliers[i].Name, s.Multipliers[i].Data, 1e-8, want...)
	}
}

func TestBadConstraintsAreRefused(t *testing.T) {
	for words, c := range map[string]func(x, y node) limits{
		"constraint 1 (Equal) does not hold y": func(x, y node) limits { return limits{model.AtMost(y, x), model.Equal(x, ops.Scalar(1))} },
		"constraint 0 (Equal) is not affine":   func(x, y node) limits { return limits{model.Equal(losses.L2(y), x)} },
		"constraint 0 (AtLeast) is not convex": func(x, y node) limits { return limits{model.AtLeast(losses.L2(y), x)} },
		"the two sides of model.AtLeast":       func(_, y node) limits { return limits{model.AtLeast(y, vectorOf(1, 2, 3))} },
		"the two sides of model.Equal":         func(_, y node) limits { return limits{model.Equal(y, nil)} },
		"constraint 0 is empty":                func(_, _ node) limits { return make(limits, 1) },
	} {
		problem := limited(2, firstOfY, halfSquareOfY, c)
		refused(t, failure(solvers.Minimize(t.Context(), problem, nil, solvers.Settings{Iterations: 1})), words)
		refused(t, failure(adaptAt(t, problem, at(1))), words)
	}
	problem := limited(2, firstOfY, halfSquareOfY, func(x, y node) limits { return limits{model.AtMost(y, x)} })
	for name, method := range map[string]solvers.Method{"Penalty": solvers.Penalty{}, "RTMLMC": &solvers.RTMLMC{}, "Hessian": solvers.Hessian{}, "Sampled": solvers.Auto{Way: solvers.Sampled}} {
		refused(t, failure(solvers.Minimize(t.Context(), problem, nil, solvers.Settings{Method: method, Iterations: 1})), name, "SubjectTo")
	}
	refused(t, failure(autodiff.NewOracle(problem, model.Schema{}, autodiff.Compiled)), "SubjectTo")
	refused(t, failure(autodiff.Compile(problem, model.Schema{})), "SubjectTo")

	problem.G = func(_, y, _, _ model.Inputs) node { return ops.Sum(y.Get("y")) }
	refused(t, failure(adaptAt(t, problem, at(1))), "without bound")
}

func TestTheCheckerSeesConstraints(t *testing.T) {
	problem := limited(2, firstOfY, halfSquareOfY, func(x, y node) limits {
		return limits{model.AtMost(ops.Exp(y), x), model.AtMost(y, ops.StopGradient(x))}
	})
	for _, engine := range engines {
		checks, err := autodiff.CheckGradients(problem, nil, autodiff.CheckOptions{Engine: engine})
		if refused(t, err, "∇_x c"); len(checks) != 5 || checks[3].Error > 1e-5 {
			t.Errorf("got %v", checks)
		}
	}
}

func TestAnEmptyFeasibleSetIsAnError(t *testing.T) {
	between := func(x, y node) limits { return limits{model.AtLeast(y, ops.Scalar(1)), model.AtMost(y, x)} }
	problem := limited(1, firstOfY, halfSquareOfY, between)
	problem.X[0].Within = model.Box(-1, 0) // so that no x helps
	result, err := solvers.Minimize(t.Context(), problem, nil, solvers.Settings{Iterations: 5})
	refused(t, err, "context 0", "constraint 0 (AtLeast)", "constraint 1 (AtMost)")
	wantClose(t, "x", result.X.Get("x"), 0, 0)
	refused(t, failure(solvers.Diagnose(t.Context(), problem, nil, solvers.Settings{})), "context 0", "no y is feasible")

	apart := func(_, y node) limits {
		return limits{model.AtMost(losses.L2(y), ops.Scalar(0.5)), model.AtMost(losses.Proximal(y, vectorOf(2, 1)), ops.Scalar(0.5))}
	}
	for name, problem := range map[string]model.Problem{
		"two discs":       limited(2, firstOfY, towards(-1, 3), apart),
		"a negative norm": limited(2, firstOfY, towards(1, 3), func(_, y node) limits { return limits{model.AtMost(losses.L2(y), ops.Scalar(-1))} }),
		"a 1-norm": limited(2, firstOfY, towards(1, -3), func(_, y node) limits {
			return limits{model.AtMost(losses.L1(y), ops.Scalar(1)), model.Equal(ops.Sum(y), ops.Scalar(2))}
		}),
		"a Ball": keptIn(model.Ball(1), limited(2, firstOfY, towards(0, 3), between)),
	} {
		t.Run(name, func(t *testing.T) { refused(t, failure(adaptAt(t, problem, at(5))), "no y is feasible") })
	}
	// A set that is known only by its projection gives no certificate.
	own := keptIn(func(y model.Tensor) error { return model.Ball(1)(y) }, limited(2, firstOfY, towards(0, 3), between))
	if s := must(adaptAt(t, own, at(5))); !s.Stalled || s.Violation < 0.2 {
		t.Errorf("with a projection of its own, got %+v", s)
	}
}

func TestXStopsShortOfAnEmptyFeasibleSet(t *testing.T) {
	t.Parallel()
	problem := limited(1, func(x, y node) node { return ops.Add(x, ops.Sum(y)) }, halfSquareOfY, nil)
	problem.X[0].Init = model.Constant(5)
	problem.SubjectTo = func(x, y, xi model.Inputs) limits {
		return limits{model.AtLeast(y.Get("y"), xi.Get("demand")), model.AtMost(y.Get("y"), x.Get("x"))}
	}
	for _, source := range demands(1, 2) {
		result := must(solvers.Minimize(t.Context(), problem, source, solvers.Settings{Iterations: 2000}))
		if x := result.X[0].Data[0]; x < 2 || x > 2.01 {
			t.Errorf("%T: x is %v, want the greatest demand, 2", source, x)
		}
	}
}

func TestFindingsOfConstraints(t *testing.T) {
	wanted := func(_, y node) node { return losses.Proximal(y, vectorOf(0.5)) }
	followX := func(x, y node) node { return losses.L2(ops.Sub(y, x)) }
	once := func(_, y node) limits { return limits{model.AtMost(y, ops.Scalar(1))} }
	for name, c := range map[string]struct {
		problem model.Problem
		x       float64
		want    []solvers.FindingKind
	}{
		"held":          {limited(1, wanted, followX, once), 3, []solvers.FindingKind{solvers.HeldByConstraint}},
		"free":          {limited(1, wanted, followX, once), 0, nil},
		"at the best x": {limited(1, wanted, towards(2), func(x, y node) limits { return limits{model.AtMost(y, x)} }), 0, nil},
		"twice":         {limited(1, wanted, towards(2), func(x, y node) limits { return limits{model.AtMost(y, x), model.AtLeast(x, y)} }), 0, []solvers.FindingKind{solvers.Degenerate}},
	} {
		for _, source := range demands(1, 2) {
			result := must(solvers.Minimize(t.Context(), c.problem, source, solvers.Settings{Iterations: 100, Start: at(c.x)}))
			if !slices.Equal(kinds(result.Findings), c.want) {
				t.Errorf("%s on %T: got %v", name, source, result.Findings)
			}
		}
	}
}

// cappedMean has y follow the mean of η under a cap x. For means of 1 to 3 and f = ½(y − 1.5)², the best cap is 1.5.
func cappedMean() (model.Problem, []model.Source) {
	problem := limited(1, towards(1.5), nil, func(x, y node) limits { return limits{model.AtMost(y, x), model.AtMost(losses.L2(y), ops.Scalar(3))} })
	problem.G = func(_, y, eta, _ model.Inputs) node { return ops.Mean(ops.Square(ops.Sub(y.Get("y"), eta.Get("a")))) }
	var rows []float64
	var groups []int
	for i := range 90 {
		rows, groups = append(rows, 1+float64(i/3)/15+0.2*float64(i%3-1)), append(groups, i/3)
	}
	return problem, []model.Source{
		must(datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{{Columns: model.Values{datasets.Vector("a", rows)}, Groups: datasets.GroupBy(groups)}}})),
		datasets.FromFunc(model.Schema{Eta: []model.Field{{Name: "a"}}}, func(rng *rand.Rand, _ model.Values) (model.Sampler, error) {
			mean := 1 + 2*rng.Float64()
			return model.SamplerFunc(func(rng *rand.Rand, eta model.Values) error {
				eta[0].Data[0] = mean + 0.2*rng.NormFloat64()
				return nil
			}), nil
		}),
	}
}

func TestConstraintsOnRowsAndSamples(t *testing.T) {
	problem, sources := cappedMean()
	for _, source := range sources {
		wantClose(t, fmt.Sprintf("x on %T", source), must(solvers.Minimize(t.Context(), problem, source, solvers.Settings{Iterations: 300})).X.Get("x"), 0.02, 1.5)
	}
}

func TestConstrainedRunsKeepTheirBits(t *testing.T) {
	t.Parallel()
	problem, sources := cappedMean()
	for _, source := range sources {
		edit := func(rank int, c *rankCall) {
			c.problem, c.source, c.Contexts, c.Iterations, c.Workers = problem, source, 0, 20, 1+rank
		}
		want := runAlone(t, solvers.Auto{}, edit)
		must(0, want.err)
		sameOnAllRanks(t, "workers", []rankOutcome{runAlone(t, solvers.Auto{}, func(_ int, c *rankCall) { edit(4, c) })}, want)
		sameOnAllRanks(t, "ranks", must(runRanks(t, 3, solvers.Auto{}, edit)), want)

		path, got, runs := filepath.Join(t.TempDir(), "run.npz"), rankOutcome{err: context.Canceled}, 0
		resume := func(_ int, c *rankCall) {
			edit(runs%3, c)
			c.Checkpoint.Path, c.Callback = path, func(solvers.Progress) error { c.cancel(); return nil }
		}
		for ; errors.Is(got.err, context.Canceled) && runs < 30; runs++ {
			got = runAlone(t, solvers.Auto{}, resume)
		}
		if sameOnAllRanks(t, "interrupted", []rankOutcome{got}, want); runs < 3 {
			t.Errorf("there were only %d runs", runs)
		}
		refused(t, runAlone(t, solvers.Auto{}, func(_ int, c *rankCall) {
			resume(0, c)
			c.problem.SubjectTo = func(x, y, xi model.Inputs) limits {
				return limits{model.AtLeast(y.Get("y"), x.Get("x")), problem.SubjectTo(x, y, xi)[1]}
			}
		}).err, "model")
	}
}

func TestAConstrainedRunSurvivesAKill(t *testing.T) {
	const variable = "CSBO_TEST_DIE_AT"
	problem, sources := cappedMean()
	for i, source := range sources {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			j := job{problem, source, solvers.Settings{Iterations: 20}}
			want := must(j.run(t.Context()))
			if j.Checkpoint = (solvers.Checkpoint{Path: os.Getenv(variable), Every: 1}); j.Checkpoint.Path != "" {
				j.Callback = func(p solvers.Progress) error {
					if p.Iteration == 3 {
						return must(os.FindProcess(os.Getpid())).Kill()
					}
					return nil
				}
				must(j.run(t.Context()))
				return
			}
			j.Checkpoint.Path = filepath.Join(t.TempDir(), "run.npz")
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$")
			child.Env = append(os.Environ(), variable+"="+j.Checkpoint.Path)
			if err := child.Run(); err == nil || must(datasets.LoadNPZ(j.Checkpoint.Path, datasets.NPZOptions{})).Get("iteration")[0] != 2 {
				t.Fatalf("the run was not killed after its second save: %v", err)
			}
			if got := must(j.run(t.Context())); !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

// The demand d splits so that y₁ = (d − x)/2, and the revenue x·y₁ is greatest at half of the mean demand.
func TestAutoSetsAToll(t *testing.T) {
	for i, set := range []model.Projection{model.Box(0, 9), func(y model.Tensor) error { return model.Box(0, 9)(y) }} {
		problem := keptIn(set, limited(2, func(x, y node) node { return ops.Neg(ops.Mul(x, firstOfY(x, y))) },
			func(x, y node) node { return ops.Add(losses.L2(y), ops.Mul(x, firstOfY(x, y))) }, nil))
		problem.SubjectTo = func(_, y, xi model.Inputs) limits { return limits{model.Equal(ops.Sum(y.Get("y")), xi.Get("demand"))} }
		for _, source := range demands(3, 5)[:2-i] { // The slow way takes only the table.
			result := must(solvers.Minimize(t.Context(), problem, source, solvers.Settings{Iterations: 100}))
			if wantClose(t, "the toll", result.X.Get("x"), 0.03, 2); len(result.Findings) > 0 {
				t.Errorf("%T: got %v", source, result.Findings)
			}
		}
	}
}

func TestALargeConstrainedY(t *testing.T) {
	const n = 2500
	centre := floats.Span(make([]float64, n), 1, 2)
	problem := keptIn(model.Box(0, 9), limited(n, firstOfY, towards(centre...), func(x, y node) limits { return limits{model.AtMost(ops.Mean(y), x)} }))
	s := must(adaptAt(t, problem, at(1)))
	if wantClose(t, "y₁ and F′", []float64{s.Y.Get("y")[0], scoreAt(t, problem, at(1)).Gradient[0].Data[0]}, 1e-5, 0.5, 1); s.Stalled {
		t.Error("it stalled")
	}
}
