package solvers_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers"
)

// meanProblem has no y, and its minimum is the mean of the points, (3, −2).
func meanProblem() (model.Problem, model.Source) {
	problem := model.Problem{
		X: []model.Var{{Name: "mean", Shape: []int{2}}},
		F: func(x, _, eta, _ model.Inputs) *gorgonia.Node {
			return losses.Proximal(x.Get("mean"), eta.Get("point"))
		},
	}
	return problem, datasets.FromSampler([]model.Field{{Name: "point", Shape: []int{2}}}, func(rng *rand.Rand, eta model.Values) error {
		eta[0].Data[0], eta[0].Data[1] = 3+0.1*rng.NormFloat64(), -2+0.1*rng.NormFloat64()
		return nil
	})
}

func methodsOfEveryKind() []solvers.Method {
	return []solvers.Method{solvers.Auto{}, solvers.Auto{Way: solvers.Exact}, solvers.Auto{Way: solvers.Sampled},
		solvers.Penalty{}, solvers.RTMLMC{}, solvers.Hessian{}, solvers.StocBiO{}, solvers.SOBA{}, solvers.Reduction{Basis: constantBasis{}}}
}

type constantBasis struct{}

func (constantBasis) Append(features []float64, _ model.Values) ([]float64, error) {
	return append(features, 1), nil
}

func TestEveryMethodSolvesAndResumesAProblemWithNoY(t *testing.T) {
	problem, source := meanProblem()
	for _, method := range methodsOfEveryKind() {
		t.Run(fmt.Sprintf("%T", method), func(t *testing.T) {
			settings := solvers.Settings{Method: method, Iterations: 300, Workers: 1}
			if _, auto := method.(solvers.Auto); !auto {
				settings.OuterStep = solvers.Constant(0.03)
			}
			whole, err := solvers.Minimize(t.Context(), problem, source, settings)
			if err != nil || !floats.EqualApprox(whole.X.Get("mean"), []float64{3, -2}, 0.05) || len(whole.X) != 1 || len(whole.Findings) > 0 {
				t.Fatalf("got %v, with the findings %v and the error %v", whole.X, whole.Findings, err)
			}
			if c := whole.Choices; c.LeastCurvature != 0 || c.GreatestCurvature != 0 {
				t.Errorf("it reports the curvature of a g that is not there: %+v", c)
			}
			settings.Checkpoint.Path = filepath.Join(t.TempDir(), "run")
			var resumed solvers.Result
			for _, settings.Iterations = range []int{100, 300} {
				if resumed, err = solvers.Minimize(t.Context(), problem, source, settings); err != nil {
					t.Fatal(err)
				}
			}
			if !reflect.DeepEqual(resumed.X, whole.X) {
				t.Errorf("resumed, it found %v, and in one run %v", resumed.X, whole.X)
			}
		})
	}
}

func TestAProblemWithNoYIsScoredAndDiagnosed(t *testing.T) {
	problem, source := meanProblem()
	countY := func(_ int, _, y, _, _ model.Values) (float64, error) { return float64(len(y)), nil }
	yardstick, err := solvers.NewYardstick(problem, source, solvers.YardstickSettings{Metrics: map[string]solvers.Metric{"y": countY}})
	if err != nil {
		t.Fatal(err)
	}
	s, err := yardstick.Score(t.Context(), model.Values{datasets.Vector("mean", []float64{0, 2})})
	if err != nil || math.Abs(s.Objective-12.5) > 0.05 || math.Abs(s.Stationarity-5) > 0.01 || s.Metrics["y"] != 0 || s.Stalled > 0 || s.Approximate {
		t.Errorf("got the score %+v and the error %v", s, err)
	}

	problem.X = append(problem.X, model.Var{Name: "unused"})
	d, err := solvers.Diagnose(t.Context(), problem, source, solvers.Settings{})
	if err != nil || d.GreatestCurvature != 0 || len(d.Findings) != 1 || !strings.Contains(d.Findings[0].Message, `"unused"`) {
		t.Errorf("got the diagnosis %+v and the error %v", d, err)
	}
}

func TestAutodiffShowsNoYWhereThereIsNone(t *testing.T) {
	problem, source := meanProblem()
	at := autodiff.Point{X: model.Values{datasets.Vector("mean", []float64{0, 2})}, Eta: model.Values{datasets.Vector("point", []float64{3, -2})}, Lambda: 7}
	for _, engine := range []autodiff.Engine{autodiff.Compiled, autodiff.Tape} {
		checks, err := autodiff.CheckGradients(problem, source, autodiff.CheckOptions{Engine: engine})
		if err != nil || len(checks) != 1 || checks[0].Variable != "mean" {
			t.Errorf("got the checks %v and the error %v", checks, err)
		}
		oracle, err := autodiff.NewOracle(problem, source.Schema(), engine)
		if err != nil {
			t.Fatal(err)
		}
		want := autodiff.Gradients{F: 12.5, L: 12.5, X: model.Values{datasets.Vector("mean", []float64{-3, 4})}}
		if got, err := oracle.Gradients(at); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v and the error %v", got, err)
		}
	}
	if p, err := autodiff.Compile(problem, source.Schema()); err != nil || strings.Contains(p.Listing, "(none)") || !strings.Contains(p.Listing, "x.mean") {
		t.Errorf("got the error %v and the listing\n%s", err, p.Listing)
	}
}

func TestErrorsShowNoYWhereThereIsNone(t *testing.T) {
	problem, source := meanProblem()
	minimize := func(p model.Problem, checkpoint string) error {
		_, err := solvers.Minimize(t.Context(), p, source, solvers.Settings{Iterations: 2, Checkpoint: solvers.Checkpoint{Path: checkpoint}})
		return err
	}
	readsY, onlyG, onlyY, path := problem, problem, problem, filepath.Join(t.TempDir(), "run")
	readsY.F = func(_, y, _, _ model.Inputs) *gorgonia.Node { return losses.L2(y.Get("w")) }
	onlyG.G, onlyY.Y = readsY.F, []model.Var{{Name: "w"}}
	bilevel := onlyY
	bilevel.G = onlyG.G
	if err := minimize(problem, path); err != nil {
		t.Fatal(err)
	}
	_, adapting := solvers.NewAdapter(problem, solvers.LowerSettings{})
	_, exporting := autodiff.Lagrangian(problem, source.Schema())
	_, checking := autodiff.CheckGradients(problem, source, autodiff.CheckOptions{At: &autodiff.Point{
		Y: model.Values{datasets.Vector("w", []float64{1})}, Eta: model.Values{datasets.Vector("point", []float64{3, -2})}}})
	for want, err := range map[string]error{
		"no tensors at all": minimize(readsY, ""), "unless it has no G": minimize(onlyG, ""), "g is nil": minimize(onlyY, ""),
		"f is nil": minimize(model.Problem{X: problem.X}, ""), "checkpoint": minimize(bilevel, path),
		"no Y to adapt": adapting, "Lagrangian is just f": exporting, "no Y: leave it out": checking,
	} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "(none)") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
