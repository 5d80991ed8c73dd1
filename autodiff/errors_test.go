package autodiff_test

import (
	"math"
	"testing"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

func TestBadModelsAreErrors(t *testing.T) {
	var kept node
	calls := 0.0
	for _, c := range []struct {
		change func(*model.Problem)
		words  []string
	}{
		{func(p *model.Problem) { p.F = func(x, _, _, _ model.Inputs) node { return x.Get("w") } }, []string{"building f", `"w"`, "it has x"}},
		{func(p *model.Problem) { p.G = func(_, _, eta, _ model.Inputs) node { return eta.Get("a") } }, []string{"building g", "no tensors"}},
		{func(p *model.Problem) { p.F = func(x, _, _, _ model.Inputs) node { return x.Get("x") } }, []string{"f has shape (3)", "scalar"}},
		{func(p *model.Problem) { p.G = p.F }, []string{`g does not depend on y "y"`}},
		{func(p *model.Problem) { p.G = nil }, []string{"g is nil"}},
		{func(p *model.Problem) { p.F = func(_, _, _, _ model.Inputs) node { return nil } }, []string{"building f", "nil"}},
		{func(p *model.Problem) { p.F = func(_, _, _, _ model.Inputs) node { panic("oops") } }, []string{"building f", "oops"}},
		{func(p *model.Problem) { p.X = nil }, []string{"at least one variable"}},
		{func(p *model.Problem) { p.X = append(p.X, p.X...) }, []string{`two tensors named "x"`}},
		{func(p *model.Problem) { p.X[0].Shape = tensor.Shape{3, 0} }, []string{`x "x"`, "size 0"}},
		{func(p *model.Problem) { p.X[0].Init = model.FromX("x") }, []string{"only y"}},
		{func(p *model.Problem) { p.X[0].Init = model.Given(1) }, []string{"initialising x", "1 numbers"}},
		{func(p *model.Problem) { p.X[0].Init = model.Constant(math.NaN()) }, []string{"initialising x", "NaN"}},
		{func(p *model.Problem) { p.Y[0].Init = model.FromX("x") }, []string{"shape mismatch", "(1)", "(3)"}},
		{func(p *model.Problem) { p.Y[0].Init = model.FromXi("c") }, []string{`the start of y "y"`, `"c"`}},
		{func(p *model.Problem) {
			p.Y = []model.Var{{Name: "first", Init: model.FromX("x")}, {Name: "second", Init: model.FromX("w")}}
		}, []string{`the start of y "second"`, `"w"`}},
		{func(p *model.Problem) {
			*p = upper(3, func(x node) node { return ops.MatMul(x, ops.Constant([]float64{1, 2})) })
		}, []string{"building f", "shape mismatch", "(3) by (2)"}},
		{func(p *model.Problem) {
			*p = upper(3, func(x node) node { return raw(gorgonia.Dropout(x, 0.5)) })
		}, []string{"Dropout", "η"}},
		{func(p *model.Problem) {
			*p = upper(3, func(x node) node { calls++; return ops.Scale(calls, x) })
		}, []string{"must be pure"}},
		{func(p *model.Problem) {
			*p = upper(3, func(x node) node {
				if kept == nil {
					kept = x
				}
				return kept
			})
		}, []string{"another graph"}},
		{func(p *model.Problem) {
			p.G = func(x, y, _, _ model.Inputs) node {
				return ops.Dot(y.Get("y"), ops.Gather(x.Get("x"), ops.Constant([]float64{1.5})))
			}
		}, []string{"index 1.5", "0 to 2"}},
	} {
		for _, engine := range engines {
			problem := upper(3, ops.Square)
			c.change(&problem)
			_, err := solvers.Minimize(t.Context(), problem, nil, solvers.Settings{Iterations: 1, Engine: engine})
			refused(t, err, c.words...)
		}
	}
}

func TestBadPointsAreErrors(t *testing.T) {
	oracle := must(autodiff.NewOracle(upper(2, ops.Square), model.Schema{}, autodiff.Compiled))
	for want, x := range map[string]model.Values{
		"is missing":     nil,
		"it has x":       vector("w", 1, 2),
		"shape mismatch": {{Name: "x", Shape: tensor.Shape{2, 1}, Data: []float64{1, 2}}},
		"NaN":            vector("x", 1, math.NaN()),
	} {
		_, err := oracle.Gradients(autodiff.Point{X: x, Y: vector("y", 1), Z: vector("y", 1)})
		refused(t, err, want)
	}
	_, err := autodiff.NewOracle(upper(2, ops.Square), model.Schema{}, 7)
	refused(t, err, "not an engine")
}
