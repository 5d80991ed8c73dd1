package lower

import (
	"fmt"
	"math"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

func TestOnlyRoundingLoosensTheTest(t *testing.T) {
	for r, want := range map[residuals]bool{
		{step: 1e-9, gradient: 1e-9}: true, {step: 1e-7}: false, {gradient: 1e-7}: false, {violation: 1e-7}: false,
		{step: 1e-7, rounded: true}: true, {step: 1e-4, rounded: true}: false, {step: math.NaN()}: false, unsolved: false,
	} {
		if r.meet(1e-8) != want {
			t.Errorf("%+v: want %v", r, want)
		}
	}
}

// g = ½‖D(y − x)‖² weighs the differences of neighbours, so y* = x, its condition grows as n², and F = ½‖x‖² has ∇F = x.
// The sizes lie on both sides of the one at which a record loses its dense preconditioner.
func TestEverySizeAndKindOfProductGivesOneAnswer(t *testing.T) {
	for _, n := range []int{3, mostRecorded, mostRecorded + 1} {
		for _, purpose := range []Purpose{Training, Scoring} {
			t.Run(fmt.Sprint(n, purpose), func(t *testing.T) {
				x := floats.Span(make([]float64, n), 1, 2)
				withSolver(t, x, purpose, func(x, y *gorgonia.Node) *gorgonia.Node {
					miss := ops.Sub(y, x)
					return losses.Proximal(miss, ops.Pad(ops.Slice(miss, 0, 0, n-1), 0, 1, 0))
				}, func(s *Solver) error {
					if _, err := s.Solve(make(Record, RecordSize(s.Model, true)), Goal{Tolerance: 1e-8, MaxSteps: 2000, Check: true, Strict: true}); err != nil {
						return err
					}
					h, err := s.Hypergradient()
					if err == nil && (h.Approximate || !floats.EqualApprox(s.y, x, 1e-7) || !floats.EqualApprox(h.Gradient, x, 1e-5)) {
						t.Errorf("y is off by %.2g and ∇F by %.2g: %+v", floats.Distance(s.y, x, 2), floats.Distance(h.Gradient, x, 2), s.Outcome())
					}
					return err
				})
			})
		}
	}
}

// Every element of a lasso starts on its kink, and g's gradient jumps there.
func TestAKinkIsNoCurvature(t *testing.T) {
	const n = 50
	withSolver(t, floats.Span(make([]float64, n), -3, 3), Adapting, func(x, y *gorgonia.Node) *gorgonia.Node {
		return ops.Add(losses.Proximal(y, x), losses.L1(y))
	}, func(s *Solver) error {
		outcome, err := s.Solve(make(Record, RecordSize(s.Model, false)), Goal{Tolerance: 1e-8, MaxSteps: 2000})
		if most := floats.Max(s.diagonal); outcome.Stalled || most > 10 || s.Work.GradYG > n {
			t.Errorf("a curvature of 1 was taken for %.2g, in %d gradients: %+v", most, s.Work.GradYG, outcome)
		}
		return err
	})
}

// withSolver runs a job on the problem with that g and with f = ½‖y‖².
func withSolver(t *testing.T, x []float64, purpose Purpose, g func(x, y *gorgonia.Node) *gorgonia.Node, job func(*Solver) error) {
	t.Helper()
	m, err := program.NewModel(model.Problem{
		X: []model.Var{{Name: "x", Shape: []int{len(x)}}}, Y: []model.Var{{Name: "y", Shape: []int{len(x)}}},
		F: func(_, y, _, _ model.Inputs) *gorgonia.Node { return losses.L2(y.Get("y")) },
		G: func(x, y, _, _ model.Inputs) *gorgonia.Node { return g(x.Get("x"), y.Get("y")) },
	}, model.Schema{}, program.Options{})
	if err != nil {
		t.Fatal(err)
	}
	p, err := NewProblem(m, purpose, Whole)
	if err != nil {
		t.Fatal(err)
	}
	lanes, err := p.NewLanes(program.Worker{X: x, Lanes: 1, Halt: new(atomic.Bool)})
	if err == nil {
		err = lanes.Each(1, job)
	}
	if err != nil {
		t.Error(err)
	}
}
