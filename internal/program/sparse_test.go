package program

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/passes"
	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/parallel"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// gathering reads a few rows of a large x and y, each through a view. Its indices are 0 or 1, so they repeat.
func gathering(view func(a *gorgonia.Node) *gorgonia.Node, decay float64) (model.Problem, model.Source) {
	fit := func(shift float64) model.Func {
		return func(x, y, eta, _ model.Inputs) *gorgonia.Node {
			rows := func(a *gorgonia.Node, by float64) *gorgonia.Node {
				return ops.Gather(view(a), ops.Add(eta.Get("index"), ops.Scalar(by)))
			}
			sum := ops.Sub(ops.Sum(ops.Sin(ops.Mul(rows(y.Get("e"), shift), ops.Mul(rows(x.Get("e"), 1), x.Get("c"))))), ops.Sum(ops.Cos(rows(x.Get("e"), shift))))
			if decay == 0 {
				return sum
			}
			return ops.Add(sum, ops.Scale(decay, losses.Proximal(y.Get("e"), x.Get("e"))))
		}
	}
	start := model.Normal(0, 1)
	return model.Problem{
		X: []model.Var{{Name: "e", Shape: []int{120, 5}, Init: start}, {Name: "c", Init: start}},
		Y: []model.Var{{Name: "e", Init: model.FromX("e")}}, F: fit(2), G: fit(0),
	}, testcases.Normals(nil, []model.Field{{Name: "index", Shape: []int{3}}})
}

var views = map[string]func(*gorgonia.Node) *gorgonia.Node{
	"plain":    func(a *gorgonia.Node) *gorgonia.Node { return a },
	"flat":     func(a *gorgonia.Node) *gorgonia.Node { return ops.Reshape(a, -1) },
	"squashed": ops.Tanh,
	"log":      func(a *gorgonia.Node) *gorgonia.Node { return ops.Log(ops.Add(ops.Square(a), ops.Scalar(1))) },
	"negated":  func(a *gorgonia.Node) *gorgonia.Node { return ops.Neg(ops.Reshape(a, 60, 10)) },
}

func TestSparseStepsAgreeWithDenseOnes(t *testing.T) {
	for name, view := range views {
		for _, decay := range []float64{0, 0.5} {
			problem, source := gathering(view, decay)
			got := estimates(problem, source, Options{}, 3)
			agree(t, name, got, estimates(problem, source, Options{Skip: passes.Skip{"sparse"}}, 1), 1e-12)
			if !slices.Equal(got, estimates(problem, source, Options{}, 1)) {
				t.Errorf("%s: three lanes differ from one", name)
			}
		}
	}
}

func TestASparseResultIsTheDenseOne(t *testing.T) {
	for name, view := range views {
		problem, source := gathering(view, 0)
		p := New(must(NewModel(problem, source.Schema(), Options{})))
		y, dense := p.LikeY("y"), p.LikeX("dense")
		gradient := Grad(F(y).Minus(G(y).Scaled(3)), X)
		start, last := p.Rule("start").Set(y, Start), p.Rule("last").Set(p.Result("u"), gradient).Set(dense, gradient)
		if check(Compile(start, last)); !p.Sparse() || strings.Contains(last.Listing(), "u.e ←") {
			t.Fatalf("%s: the result is dense in\n%s", name, last.Listing())
		}
		l := must(p.NewLanes(Worker{Source: source, X: must(p.InitialX(1)), Lanes: 2, Halt: new(atomic.Bool)}))
		for lane, drawer := range l.Drawers {
			drawer.Seek(1, draw.ForContext, 1, lane)
			check(drawer.Probe())
		}
		check(l.Run(start))
		check(l.Run(last))
		for lane := range l.Drawers {
			var result parallel.Sparse
			check(l.SparseResult(lane, &result))
			got := p.X.New()
			if result.AddTo(got); !slices.Equal(got, l.Flat(dense, lane)) {
				t.Errorf("%s: lane %d differs", name, lane)
			}
		}
	}
}
