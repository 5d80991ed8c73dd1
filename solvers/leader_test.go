package solvers_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

// leaderCase has a ξ from 1 to 3, as demands gives it.
type leaderCase struct {
	name    string
	problem model.Problem
	// x is the answer, and multiplier that of the first requirement, if there is one.
	x          []float64
	multiplier float64
}

// shifted has y* = x + ξ, and F = ½‖x − (3, 1)‖².
func shifted(require func(x, y, demand node) limits) model.Problem {
	return model.Problem{
		X: []model.Var{{Name: "x", Shape: []int{2}, Init: model.Constant(2)}}, Y: []model.Var{{Name: "y", Shape: []int{2}}},
		F: func(_, y, _, xi model.Inputs) node {
			return losses.Proximal(ops.Sub(y.Get("y"), xi.Get("demand")), vectorOf(3, 1))
		},
		G: func(x, y, _, xi model.Inputs) node {
			return losses.Proximal(y.Get("y"), ops.Add(x.Get("x"), xi.Get("demand")))
		},
		Require: func(x, y, xi model.Inputs) limits { return require(x.Get("x"), y.Get("y"), xi.Get("demand")) },
	}
}

// market meets a demand d from two plants, at a cost of ½‖y‖² + x·y₀. So y₀ = (d − x)/2, and the price is (d + x)/2.
func market(f func(x, price node) node) model.Problem {
	return model.Problem{
		X: []model.Var{{Name: "x"}}, Y: []model.Var{{Name: "y", Shape: []int{2}}},
		F: func(x, y, _, _ model.Inputs) node { return f(x.Get("x"), y.Get("price")) },
		G: func(x, y, _, _ model.Inputs) node {
			return ops.Add(losses.L2(y.Get("y")), ops.Mul(x.Get("x"), firstOfY(nil, y.Get("y"))))
		},
		SubjectTo: func(_, y, xi model.Inputs) limits {
			return limits{model.Priced("price", model.AtLeast(ops.Sum(y.Get("y")), xi.Get("demand")))}
		},
	}
}

// supplying has no feasible y unless x₀ + x₁ covers the demand. F is ½‖x − (1, 0)‖².
func supplying(start float64) model.Problem {
	return model.Problem{
		X: []model.Var{{Name: "x", Shape: []int{2}, Init: model.Constant(start)}}, Y: []model.Var{{Name: "y", Shape: []int{2}}},
		F: func(x, _, _, _ model.Inputs) node { return losses.Proximal(x.Get("x"), vectorOf(1, 0)) },
		G: func(_, y, _, _ model.Inputs) node { return losses.L2(y.Get("y")) },
		SubjectTo: func(x, y, xi model.Inputs) limits {
			return limits{model.Equal(ops.Sum(y.Get("y")), xi.Get("demand")), model.AtMost(y.Get("y"), x.Get("x"))}
		},
	}
}

// choosing takes the first of two goods if x is below the demand, which the leader wants where that is above 2.
func choosing() model.Problem {
	return model.Problem{
		X: []model.Var{{Name: "x"}}, Y: []model.Var{{Name: "y", Shape: []int{2}, Within: model.Simplex(1)}},
		F: func(_, y, _, xi model.Inputs) node {
			return ops.Mul(ops.Sub(ops.Scalar(2), xi.Get("demand")), firstOfY(nil, y.Get("y")))
		},
		G: func(x, y, _, xi model.Inputs) node {
			return ops.Mul(ops.Sub(x.Get("x"), xi.Get("demand")), firstOfY(nil, y.Get("y")))
		},
	}
}

func leaderCases() []leaderCase {
	number := ops.Scalar
	capped := market(func(x, _ node) node { return ops.Neg(x) })
	capped.Require = func(_, y, _ model.Inputs) limits {
		return limits{model.OnAverage(model.AtMost(y.Get("price"), number(1.25)))}
	}
	return []leaderCase{
		{"x alone", shifted(func(x, _, _ node) limits { return limits{model.AtMost(ops.Sum(x), number(2))} }), []float64{2, 0}, 1},
		{"an equality", shifted(func(x, _, _ node) limits { return limits{model.Equal(ops.Sum(x), number(6))} }), []float64{4, 2}, 1},
		{"one that does not bind", shifted(func(_, y, _ node) limits { return limits{model.AtLeast(ops.Sum(y), number(0))} }), []float64{3, 1}, 0},
		{"in every context", shifted(func(_, y, _ node) limits { return limits{model.AtMost(ops.Sum(y), number(8))} }), []float64{2, 0}, 1},
		{"on average", shifted(func(_, y, _ node) limits { return limits{model.OnAverage(model.AtMost(ops.Sum(y), number(6)))} }), []float64{2, 0}, 1},
		{"a price in f", market(func(x, price node) node {
			return ops.Add(losses.Proximal(price, number(2)), ops.Scale(0.25, losses.L2(x)))
		}), []float64{1}, 0},
		{"a price on average", capped, []float64{0.5}, 2},
		{"to the edge", supplying(4), []float64{2, 1}, 0},
		{"from beyond the edge", supplying(-1), []float64{2, 1}, 0},
	}
}

func TestTheLeadersLimitsHaveTheirClosedForms(t *testing.T) {
	for _, c := range leaderCases() {
		for i, source := range demands(1, 3) {
			t.Run(fmt.Sprint(c.name, i), func(t *testing.T) {
				t.Parallel()
				onTable, tolerance := i == 0, []float64{1e-6, 0.08}[i]
				r, err := solvers.Minimize(t.Context(), c.problem, source, solvers.Settings{Iterations: 250})
				if err != nil || onTable != (r.Status == solvers.Converged) || r.Violation > 12e-6 || r.Findings != nil {
					t.Errorf("it ended %v after %d iterations, with a violation of %v: %v, %v", r.Status, r.Iterations, r.Violation, err, r.Findings)
				}
				wantClose(t, "x", r.X.Get("x"), tolerance, c.x...)
				if c.problem.Require != nil {
					wantClose(t, "the multiplier", r.Multipliers[0].Data, 10*min(tolerance, 0.01), c.multiplier)
				}
				score, err := must(solvers.NewYardstick(c.problem, source, solvers.YardstickSettings{})).Score(t.Context(), r.X)
				if err != nil || onTable && (math.Abs(score.Objective-r.Objective) > 1e-9 || score.Violation > 1e-6) {
					t.Errorf("F is %v, and its score %+v: %v", r.Objective, score, err)
				}
			})
		}
	}
}

func TestAScoreHasTheWorstViolation(t *testing.T) {
	for i, want := range map[int]float64{0: 2, 1: 2, 2: 0, 3: 2, 4: 2} {
		c := leaderCases()[i]
		score := must(must(solvers.NewYardstick(c.problem, demands(1, 3)[0], solvers.YardstickSettings{})).Score(t.Context(), model.Values{datasets.Vector("x", []float64{2, 2})}))
		wantClose(t, c.name, []float64{score.Violation}, 1e-9, want)
		wantClose(t, "∇F, which takes no notice of them", score.Gradient.Get("x"), 1e-7, -1, 1)
	}
}

func TestAPriceMayComeAnywhereAmongTheConstraints(t *testing.T) {
	for place := range 3 {
		problem := market(func(_, price node) node { return price })
		priced := problem.SubjectTo
		problem.SubjectTo = func(x, y, xi model.Inputs) limits {
			slack := limits{model.AtMost(y.Get("y"), ops.Scalar(100)), model.Priced("rent", model.AtLeast(y.Get("y"), ops.Scalar(-100)))}
			return slices.Insert(slack, place, priced(x, y, xi)...)
		}
		yardstick := must(solvers.NewYardstick(problem, demands(1, 3)[0], solvers.YardstickSettings{}))
		score := must(yardstick.Score(t.Context(), model.Values{{Name: "x", Data: []float64{0.5}}}))
		wantClose(t, fmt.Sprint("F and ∇F, with the price at ", place), append([]float64{score.Objective}, score.Gradient.Get("x")...), 1e-7, 1.25, 0.5)
	}
}

func TestRequirementsHoldInAnyUnits(t *testing.T) {
	for _, unit := range []float64{1e-9, 1e9} {
		problem := shifted(func(x, y, _ node) limits {
			return limits{model.AtMost(ops.Scale(unit, ops.Sum(y)), ops.Scalar(8*unit)), model.AtLeast(ops.Scale(1/unit, x), ops.Scalar(0.5/unit))}
		})
		f := problem.F
		problem.F = func(x, y, eta, xi model.Inputs) node { return ops.Scale(unit, f(x, y, eta, xi)) }
		r := must(solvers.Minimize(t.Context(), problem, demands(1, 3)[0], solvers.Settings{Iterations: 1000}))
		if wantClose(t, "x", r.X.Get("x"), 1e-6, 1.5, 0.5); r.Status != solvers.Converged {
			t.Errorf("in units of %v it ended %v", unit, r.Status)
		}
	}
}

func TestRequirementsNeedNoFollower(t *testing.T) {
	problem := model.Problem{
		X: []model.Var{{Name: "x", Shape: []int{2}}},
		F: func(x, _, _, _ model.Inputs) node { return ops.Dot(vectorOf(3, 4), x.Get("x")) },
		Require: func(x, _, _ model.Inputs) limits {
			return limits{model.AtMost(ops.Sum(ops.Square(x.Get("x"))), ops.Scalar(1))}
		},
	}
	r := must(solvers.Minimize(t.Context(), problem, nil, solvers.Settings{Iterations: 1000}))
	wantClose(t, "x and the multiplier", append(r.X.Get("x"), r.Multipliers[0].Data...), 1e-5, -0.6, -0.8, 2.5)
}

func TestRequirementsThatNoXMeetsAreNamed(t *testing.T) {
	problem := shifted(func(x, y, _ node) limits {
		return limits{model.AtMost(x, ops.Scalar(10)), model.AtMost(y, ops.Scalar(1))}
	})
	problem.X[0].Within = model.Box(0, 5)
	for _, source := range demands(1, 3) {
		r, err := solvers.Minimize(t.Context(), problem, source, solvers.Settings{Iterations: 1000})
		if e, ok := errors.AsType[*solvers.InfeasibleError](err); !ok || !e.Required || !slices.Equal(e.Constraints, []string{"requirement 1 (AtMost)"}) {
			t.Fatalf("got the error %v", err)
		}
		wantClose(t, "x and its violation", append(r.X.Get("x"), r.Violation), 0.1, 0, 0, 2)
	}
}

// The mean demand is 2, and that of the first sample is often more than the limit.
func TestAnUnluckySampleIsNotCalledInfeasible(t *testing.T) {
	t.Parallel()
	for limit, feasible := range map[float64]bool{2.03: true, 0.1: false} {
		problem := shifted(func(_, y, _ node) limits {
			return limits{model.OnAverage(model.AtMost(firstOfY(nil, y), ops.Scalar(limit)))}
		})
		problem.X[0].Within = model.Box(0, 10)
		for seed := range uint64(4) {
			result, err := solvers.Minimize(t.Context(), problem, demands(1, 3)[1], solvers.Settings{Iterations: 500, Seed: seed})
			if feasible != (err == nil) || !feasible && !errors.As(err, new(*solvers.InfeasibleError)) || result.X[0].Data[0] > 0.1 {
				t.Errorf("limit %v, seed %d: got %v and the error %v", limit, seed, result.X, err)
			}
		}
	}
}

func TestAMonitorKeepsOnlyAnXThatMeetsTheRequirements(t *testing.T) {
	for _, c := range []leaderCase{leaderCases()[1], leaderCases()[8]} {
		r := must(solvers.Minimize(t.Context(), c.problem, demands(1, 3)[0], solvers.Settings{Iterations: 500, Monitor: solvers.Monitor{Metric: firstNumber}}))
		if sum := floats.Sum(r.X.Get("x")); sum < floats.Sum(c.x)-1e-6 {
			t.Errorf("%s: it kept %v", c.name, r.X)
		}
	}
	r := must(solvers.Minimize(t.Context(), leaderCases()[1].problem, demands(1, 3)[0], solvers.Settings{Iterations: 2}))
	if !slices.Equal(kinds(r.Findings), []solvers.FindingKind{solvers.Unmet}) || r.Violation != 2 {
		t.Errorf("a short run has a violation of %v, and the findings %v", r.Violation, r.Findings)
	}
}

// The follower needs ‖y‖ ≤ 1 with y ≥ x, or has a limit on x alone. The second is not convex.
func TestARunSlidesAlongACurvedEdge(t *testing.T) {
	squares := func(v node) node { return ops.Sum(ops.Square(v)) }
	for name, c := range map[string]struct {
		start, towards []float64
		edge           func(x, y node) limits
	}{
		"round":  {[]float64{0, 0}, []float64{3, 4}, func(x, y node) limits { return limits{model.AtLeast(y, x), model.AtMost(squares(y), ops.Scalar(1))} }},
		"hollow": {[]float64{2, 0}, []float64{0.3, 0.4}, func(x, _ node) limits { return limits{model.AtLeast(squares(x), ops.Scalar(1))} }},
	} {
		problem := limited(2, func(x, _ node) node { return losses.Proximal(x, vectorOf(c.towards...)) }, towards(0, 0), c.edge)
		problem.X[0].Shape = []int{2}
		r := must(solvers.Minimize(t.Context(), problem, nil, solvers.Settings{Iterations: 1000, Start: model.Values{datasets.Vector("x", c.start)}}))
		if wantClose(t, name, r.X.Get("x"), 5e-3, 0.6, 0.8); r.Status != solvers.Converged || r.Y == nil {
			t.Errorf("%s: it ended %v after %d iterations, with y = %v", name, r.Status, r.Iterations, r.Y)
		}
	}
}

// A tangent of a hollow edge that was found elsewhere must not hold x. The least F is half the square of the way from the target to the sphere.
func TestARunEndsAtTheBestPointOfAHollowEdge(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(1, 2))
	onSphere := func(n int, radius float64) []float64 {
		v := make([]float64, n)
		for i := range v {
			v[i] = rng.NormFloat64()
		}
		return floats.ScaleTo(v, radius/floats.Norm(v, 2), v)
	}
	for trial := range 40 {
		n, radius := 2+trial%3, 0.3+0.6*rng.Float64()
		target := onSphere(n, radius)
		problem := limited(2, func(x, _ node) node { return losses.Proximal(x, vectorOf(target...)) }, towards(0, 0),
			func(x, _ node) limits { return limits{model.AtLeast(ops.Sum(ops.Square(x)), ops.Scalar(1))} })
		problem.X[0].Shape = []int{n}
		r := must(solvers.Minimize(t.Context(), problem, nil, solvers.Settings{Iterations: 3000, Start: model.Values{datasets.Vector("x", onSphere(n, 2))}}))
		if excess := r.Objective/((1-radius)*(1-radius)/2) - 1; r.Status != solvers.Converged || !(math.Abs(excess) < 1e-4) {
			t.Errorf("trial %d ended %v after %d iterations, with F off by a share of %.2g", trial, r.Status, r.Iterations, excess)
		}
	}
}

// Each of many plants must cover its own demand, so the edge has a face for each.
func TestAnEdgeWithManyFaces(t *testing.T) {
	t.Parallel()
	const plants, days = 20, 15
	rng, needs, most := rand.New(rand.NewPCG(1, 1)), make([]float64, days*plants), make([]float64, plants)
	for i := range needs {
		needs[i] = rng.Float64() * float64(1+i%plants)
		most[i%plants] = max(most[i%plants], needs[i])
	}
	problem := model.Problem{
		X: []model.Var{{Name: "x", Shape: []int{plants}, Within: model.Box(0, 100)}}, Y: []model.Var{{Name: "y", Shape: []int{plants}}},
		F: func(x, _, _, _ model.Inputs) node { return ops.Sum(x.Get("x")) },
		G: func(_, y, _, _ model.Inputs) node { return ops.Sum(y.Get("y")) },
		SubjectTo: func(x, y, xi model.Inputs) limits {
			return limits{model.AtLeast(y.Get("y"), xi.Get("needs")), model.AtMost(y.Get("y"), x.Get("x"))}
		},
	}
	source := must(datasets.NewTable(datasets.TableSpec{Xi: model.Values{{Name: "needs", Shape: []int{days, plants}, Data: needs}}}))
	r := must(solvers.Minimize(t.Context(), problem, source, solvers.Settings{Iterations: 1000}))
	if wantClose(t, "x", r.X.Get("x"), 1e-4, most...); r.Status != solvers.Converged {
		t.Errorf("it ended %v after %d iterations", r.Status, r.Iterations)
	}
}

func TestALinearFollowersCostsAreLearned(t *testing.T) {
	for i, source := range demands(1, 3) {
		r := must(solvers.Minimize(t.Context(), choosing(), source, solvers.Settings{Iterations: 300}))
		if wantClose(t, "x", r.X.Get("x"), 0.026, 2); i == 0 && r.Status != solvers.Converged {
			t.Errorf("it ended %v", r.Status)
		}
		r = must(solvers.Minimize(t.Context(), choosing(), source, solvers.Settings{Iterations: 300, Optimiser: solvers.Adam{}}))
		wantClose(t, "x by Adam", r.X.Get("x"), 0.1, 2)
	}
}

// The costliest tenth of the 40 demands are the last four. Each unit of x costs 1, and saves 2 in each of them that exceeds it,
// so x lies between the middle two.
func TestTheCostliestContextsAreMinded(t *testing.T) {
	shed := func(_, y, _, _ model.Inputs) node { return ops.Scale(2, y.Get("shed")) }
	problem := model.Problem{
		X: []model.Var{{Name: "x"}, {Name: "threshold"}}, Y: []model.Var{{Name: "shed", Within: model.Box(0, math.Inf(1))}}, G: shed,
		F: func(x, y, eta, xi model.Inputs) node {
			threshold := x.Get("threshold")
			return ops.Add(x.Get("x"), threshold, ops.Scale(10, ops.ReLU(ops.Sub(shed(x, y, eta, xi), threshold))))
		},
		SubjectTo: func(x, y, xi model.Inputs) limits {
			return limits{model.AtLeast(ops.Add(y.Get("shed"), x.Get("x")), xi.Get("demand"))}
		},
	}
	r := must(solvers.Minimize(t.Context(), problem, demands(1, 40)[0], solvers.Settings{Iterations: 5000}))
	if wantClose(t, "F", []float64{r.Objective}, 1e-4, 39.5); r.Status != solvers.Converged {
		t.Errorf("it ended %v at %v", r.Status, r.X)
	}
}

func TestMisplacedLimitsAreRefused(t *testing.T) {
	atMost := func(y model.Inputs) model.Constraint { return model.AtMost(y.Get("y"), ops.Scalar(1)) }
	subjectTo := func(wrap func(model.Constraint) model.Constraint) func(*job) {
		return func(j *job) {
			j.problem.SubjectTo = func(_, y, _ model.Inputs) limits { return limits{model.Priced("price", atMost(y)), wrap(atMost(y))} }
		}
	}
	named := func(name string) func(*job) {
		return subjectTo(func(c model.Constraint) model.Constraint { return model.Priced(name, c) })
	}
	for words, spoil := range map[string]func(*job){
		"constraint 1 (AtMost) is OnAverage":         subjectTo(model.OnAverage),
		`is named "y", as another`:                   named("y"),
		`is named "price", as another`:               named("price"),
		"needs a name":                               named(""),
		"Penalty cannot keep requirement 0 (AtMost)": func(j *job) { j.Method = solvers.Penalty{} },
		"steps cannot keep requirement 0 (AtMost)":   func(j *job) { j.Optimiser = solvers.Adam{} },
		`the tape cannot take the price "price"`:     func(j *job) { j.Engine = autodiff.Tape },
		`g reads the price "price"`: func(j *job) {
			j.problem.G = func(_, y, _, _ model.Inputs) node { return ops.Add(losses.L2(y.Get("y")), y.Get("price")) }
		},
		"requirement 0 (AtMost) is Priced": func(j *job) {
			j.problem.Require = func(_, y, _ model.Inputs) limits { return limits{model.Priced("rent", atMost(y))} }
		},
		"holds neither x nor y": func(j *job) {
			j.problem.Require = func(_, _, xi model.Inputs) limits { return limits{model.AtMost(xi.Get("demand"), ops.Scalar(1))} }
		},
	} {
		j := job{leaderCases()[6].problem, demands(1, 3)[0], solvers.Settings{Iterations: 1}}
		spoil(&j)
		refused(t, failure(j.run(t.Context())), words)
	}
}

func TestTheLeadersLimitsChangeNoBit(t *testing.T) {
	cases := append(leaderCases()[3:], leaderCase{name: "the central path", problem: choosing()})
	for _, c := range cases {
		for i, source := range demands(1, 3) {
			t.Run(fmt.Sprint(c.name, i), func(t *testing.T) {
				t.Parallel()
				const iterations = 45
				edit := func(_ int, call *rankCall) {
					call.problem, call.source, call.Contexts, call.Iterations = c.problem, source, 6*i, iterations
				}
				want := runAlone(t, nil, edit)
				outcomes, _ := runRanks(t, 3, nil, edit)
				sameOnAllRanks(t, "ranks", outcomes, want)

				j := job{c.problem, source, solvers.Settings{Contexts: 6 * i, Seed: 3, Workers: 2, Checkpoint: solvers.Checkpoint{Path: filepath.Join(t.TempDir(), "run.npz")}}}
				var got solvers.Result
				for _, j.Iterations = range []int{1, 4, 11, 23, iterations} {
					var err error
					if got, err = j.run(t.Context()); err != nil && !strings.Contains(err.Error(), "cannot be scored") {
						t.Fatal(err)
					}
				}
				sameOnAllRanks(t, "resumed", []rankOutcome{{Result: got}}, want)
			})
		}
	}
}
