package solvers_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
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

// convexTerms are convex in y, which has twelve elements. a is a constant matrix with twelve columns, and b has an element for each of its rows.
var convexTerms = map[string]func(y, a, b node) node{
	"hinge":           func(y, a, b node) node { return losses.Hinge(ops.MatMul(a, y), b) },
	"pinball":         func(y, a, b node) node { return losses.Pinball(ops.MatMul(a, y), b, 0.8) },
	"group lasso":     func(y, _, _ node) node { return losses.GroupL1(ops.Reshape(y, 4, 3)) },
	"total variation": func(y, _, _ node) node { return losses.TotalVariation(ops.Reshape(y, 3, 4)) },
	"2-norm":          func(y, a, b node) node { return ops.Norm(ops.Sub(ops.MatMul(a, y), b), 2) },
	"∞-norm":          func(y, a, b node) node { return ops.Norm(ops.Sub(ops.MatMul(a, y), b), math.Inf(1)) },
	"column norms":    func(y, _, _ node) node { return ops.Max(ops.Norm(ops.Reshape(y, 3, 4), 2, 0)) },
	"minus a minimum": func(y, a, b node) node { return ops.Neg(ops.Mean(ops.Minimum(ops.MatMul(a, y), b))) },
	"running sums":    func(y, _, _ node) node { return ops.Mean(ops.Abs(ops.Cumsum(y, 0))) },
	"about the mean":  func(y, _, _ node) node { return losses.L1(ops.Sub(y, ops.Mean(y))) },
	"a root of squares": func(y, _, _ node) node {
		return ops.Sum(ops.Sqrt(ops.Add(ops.Square(ops.Slice(y, 0, 0, 6)), ops.Scale(2, ops.Square(ops.Slice(y, 0, 6, 12))))))
	},
	"a squared 1-norm": func(y, _, _ node) node { return ops.Scale(0.2, ops.Square(losses.L1(ops.Sub(y, ops.Scalar(0.1))))) },
	"logistic and groups": func(y, a, b node) node {
		return ops.Add(ops.Sum(ops.Softplus(ops.Mul(ops.MatMul(a, y), b))), losses.GroupL1(ops.Reshape(y, 4, 3)))
	},
	"Huber and a maximum": func(y, a, b node) node { return ops.Add(losses.Huber(ops.MatMul(a, y), b, 0.5), ops.Max(y)) },
	"a hinge of a log-sum": func(y, _, _ node) node {
		return ops.Sum(ops.ReLU(ops.Sub(ops.LogSumExp(ops.Reshape(y, 3, 4), 1), ops.Scalar(1.5))))
	},
}

// proximalTo pulls y to x's centre, against a term that x weights, or else limits.
func proximalTo(n int, term func(y node) node, asLimit bool) model.Problem {
	p := model.Problem{
		X: []model.Var{{Name: "weight"}, {Name: "centre", Shape: []int{n}}}, Y: []model.Var{{Name: "y", Shape: []int{n}}},
		F: func(_, y, _, _ model.Inputs) node { return ops.Sum(ops.Sin(ops.Cumsum(y.Get("y"), 0))) },
		G: func(x, y, _, _ model.Inputs) node {
			return ops.Add(losses.Proximal(y.Get("y"), x.Get("centre")), ops.Mul(x.Get("weight"), term(y.Get("y"))))
		},
	}
	if asLimit {
		p.G = func(x, y, _, _ model.Inputs) node { return losses.Proximal(y.Get("y"), x.Get("centre")) }
		p.SubjectTo = func(x, y, _ model.Inputs) limits { return limits{model.AtMost(term(y.Get("y")), x.Get("weight"))} }
	}
	return p
}

func weightAndCentre(flat []float64) model.Values {
	return model.Values{{Name: "weight", Data: flat[:1]}, datasets.Vector("centre", flat[1:])}
}

// Each kink is solved as a penalty and as a limit. No point nearby may be better than the first. The second has the same
// solution where the limit is the term's value there, and its price is then the weight. ∇F must agree with differences of F.
func TestRandomKinkedProgramsMeetTheirConditions(t *testing.T) {
	const n, rows, step = 12, 9, 1e-6
	for name, term := range convexTerms {
		t.Run(name, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(1, uint64(len(name))))
			a, b := normalMatrix(rng, rows, n).RawMatrix().Data, normalMatrix(rng, 1, rows).RawRowView(0)
			of := func(y node) node { return term(y, ops.Constant(a, rows, n), ops.Constant(b)) }
			value := valueOf(of)
			penalised, limited := proximalTo(n, of, false), proximalTo(n, of, true)
			adapter, limiter := must(solvers.NewAdapter(penalised, solvers.LowerSettings{})), must(solvers.NewAdapter(limited, solvers.LowerSettings{}))
			yardstick := must(solvers.NewYardstick(penalised, nil, solvers.YardstickSettings{}))
			for trial := range 12 {
				x := normalMatrix(rng, 1, n+1).RawRowView(0)
				x[0] = math.Exp(x[0] / 2)
				s := must(adapter.Adapt(t.Context(), weightAndCentre(x), nil))
				y := s.Y.Get("y")
				if s.Stalled || s.Gap > 1e-9 {
					t.Fatalf("trial %d: got %+v", trial, s)
				}
				for range 20 {
					other := floats.AddScaledTo(slices.Clone(y), y, 1e-4, normalMatrix(rng, 1, n).RawRowView(0))
					if g := math.Pow(floats.Distance(other, x[1:], 2), 2)/2 + x[0]*value(other); g < s.G {
						t.Fatalf("trial %d: g is %v at y*, and %v nearby", trial, s.G, g)
					}
				}
				same, err := limiter.Adapt(t.Context(), weightAndCentre(slices.Concat([]float64{value(y) + 1e-12}, x[1:])), nil)
				if err != nil || same.Stalled || floats.Distance(same.Y.Get("y"), y, 2) > 1e-5 {
					t.Fatalf("trial %d: as a limit, got %+v, %v, want %v", trial, same, err, y)
				}

				along, score := normalMatrix(rng, 1, n+1).RawRowView(0), must(yardstick.Score(t.Context(), weightAndCentre(x)))
				f := func(length float64) float64 {
					return must(yardstick.Score(t.Context(), weightAndCentre(floats.AddScaledTo(slices.Clone(x), x, length, along)))).Objective
				}
				got, want := floats.Dot(along, slices.Concat(score.Gradient[0].Data, score.Gradient[1].Data)), (f(step)-f(-step))/(2*step)
				if score.Approximate || math.Abs(got-want) > 1e-5*(1+math.Abs(want)) {
					t.Fatalf("trial %d: F's slope is %v, want %v; approximate: %v", trial, got, want, score.Approximate)
				}
			}
		})
	}
}

func TestAGroupLassoHasTrueZeros(t *testing.T) {
	problem := proximalTo(4, func(y node) node { return losses.GroupL1(ops.Reshape(y, 2, 2)) }, false)
	y := must(adaptAt(t, problem, weightAndCentre([]float64{1, 3, 4, 0.3, -0.4}))).Y.Get("y")
	if wantClose(t, "y*", y, 1e-12, 2.4, 3.2, 0, 0); y[2] != 0 || y[3] != 0 {
		t.Errorf("got %v", y)
	}
}

// The slack of a kink with a negative weight would fall without end.
func TestAKinkWithANegativeWeightIsNotLifted(t *testing.T) {
	problem := proximalTo(1, func(y node) node { return losses.L1(ops.Sub(y, ops.Scalar(1))) }, false)
	adapter := must(solvers.NewAdapter(problem, solvers.LowerSettings{}))
	for weight, want := range map[float64]float64{2: 1, -2: -1.5, 0: 0.5} {
		s := must(adapter.Adapt(t.Context(), weightAndCentre([]float64{weight, 0.5}), nil))
		wantClose(t, fmt.Sprint("y* at the weight ", weight), s.Y.Get("y"), 1e-8, want)
	}
}

// A sparse programme has its KKT point planted at x = 0: g = ½Σhy² + (q + x)·y, with some h of 0, under a network's
// equalities, of which one repeats the others, and bounds, of which some hold twice. For f = g, ∇F is then y*.
func TestRandomSparseDegenerateProgramsAgreeWithTheirKKTSystems(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(5, 6))
	for trial := range 20 {
		n := 70 + rng.IntN(3000)
		nodes := n / 3
		var rows, columns []int
		var values []float64
		best, prices := normalMatrix(rng, 1, n).RawRowView(0), normalMatrix(rng, 1, nodes).RawRowView(0)
		h, q, supply, low := make([]float64, n), make([]float64, n), make([]float64, nodes), slices.Repeat([]float64{math.Inf(-1)}, n)
		for j, y := range best {
			from, to := j%nodes, (j+1+rng.IntN(20))%nodes
			rows, columns, values = append(rows, from, to), append(columns, j, j), append(values, 1, -1)
			supply[from], supply[to] = supply[from]+y, supply[to]-y
			if h[j] = math.Pow(10, 4*rng.Float64()-2); rng.IntN(3) == 0 {
				low[j], q[j], h[j] = y, 0.1+rng.Float64(), 0
			}
			q[j] += prices[from] - prices[to] - h[j]*y
		}
		g := func(x, y, _, _ model.Inputs) node {
			return ops.Add(losses.L2(y.Get("y"), losses.Weights(ops.Constant(h))), ops.Dot(ops.Add(ops.Constant(q), x.Get("x")), y.Get("y")))
		}
		problem := model.Problem{X: []model.Var{{Name: "x", Shape: []int{n}}}, Y: []model.Var{{Name: "y", Shape: []int{n}, Within: model.Bounds(low, nil)}}, F: g, G: g,
			SubjectTo: func(_, y, _ model.Inputs) limits {
				return limits{model.Equal(ops.MatMul(ops.Sparse(rows, columns, values, nodes, n), y.Get("y")), ops.Constant(supply)),
					model.AtLeast(ops.Slice(y.Get("y"), 0, 0, n/2), ops.Constant(low[:n/2]))}
			}}
		x := model.Values{datasets.Vector("x", make([]float64, n))}
		s, score := must(adaptAt(t, problem, x)), scoreAt(t, problem, x)
		if off := max(floats.Distance(s.Y.Get("y"), best, 2), floats.Distance(score.Gradient.Get("x"), best, 2)); s.Stalled || score.Approximate || off > 1e-8 || s.Gap > 1e-9 {
			t.Errorf("trial %d: off by %.2g, with a gap of %.2g; stalled: %v, approximate: %v", trial, off, s.Gap, s.Stalled, score.Approximate)
		}
	}
}

// y* is the softmax of x, and g's domain ends at the bound on which y starts.
func TestALargeEntropyIsMinimisedInsideItsDomain(t *testing.T) {
	const n = 300
	problem := limited(n, firstOfY, func(x, y node) node { return ops.Sub(ops.Dot(y, ops.Log(y)), ops.Dot(x, y)) }, func(_, y node) limits {
		return limits{model.Equal(ops.Sum(y), ops.Scalar(1))}
	})
	problem.X[0].Shape, problem.Y[0].Within = []int{n}, model.Box(0, math.Inf(1))
	x, want := normalMatrix(rand.New(rand.NewPCG(7, 8)), 1, n).RawRowView(0), make([]float64, n)
	floats.Scale(3, x)
	for i, v := range x {
		want[i] = math.Exp(v - floats.LogSumExp(x))
	}
	s := must(adaptAt(t, problem, model.Values{datasets.Vector("x", x)}))
	if off := floats.Distance(s.Y.Get("y"), want, 1); s.Stalled || off > 1e-7 {
		t.Errorf("y is off by %.2g; stalled: %v", off, s.Stalled)
	}
}

func TestALargeInfeasibleContextIsNamed(t *testing.T) {
	const n = 200
	problem := limited(n, firstOfY, halfSquareOfY, nil)
	problem.Y[0].Within = model.Box(0, 1)
	problem.SubjectTo = func(_, y, xi model.Inputs) limits {
		return limits{model.AtMost(ops.Sum(y.Get("y")), ops.Scalar(n)), model.AtLeast(ops.Sum(ops.Slice(y.Get("y"), 0, 3, 5)), xi.Get("demand"))}
	}
	table := must(datasets.NewTable(datasets.TableSpec{Xi: model.Values{datasets.Vector("demand", []float64{1, 2, 2.001})}}))
	_, err := solvers.Minimize(t.Context(), problem, table, solvers.Settings{Iterations: 3})
	want := []string{"constraint 1 (AtLeast)", `the bound on element 3 of y "y"`, `the bound on element 4 of y "y"`}
	if e, ok := errors.AsType[*solvers.InfeasibleError](err); !ok || e.Context != 2 || !slices.Equal(slices.Sorted(slices.Values(e.Constraints)), want) {
		t.Errorf("got %#v: %v", e, err)
	}
}

func TestAStartOutsideAConstraintsDomainNamesIt(t *testing.T) {
	for _, n := range []int{2, 200} {
		problem := limited(n, firstOfY, halfSquareOfY, func(_, y node) limits {
			return limits{model.AtMost(y, ops.Scalar(9)), model.AtLeast(ops.Sum(ops.Sqrt(y)), ops.Scalar(1))}
		})
		refused(t, failure(adaptAt(t, problem, at(1))), "constraint 1 (AtLeast)", "not finite at y's start")
	}
}

func valueOf(term func(y node) node) func([]float64) float64 {
	f := autodiff.NewFunction(func(_, y, _, _ model.Inputs) node { return term(y.Get("y")) })
	return func(y []float64) float64 {
		return must(f.Eval(nil, model.Values{datasets.Vector("y", y)}, nil, nil)).Data[0]
	}
}
