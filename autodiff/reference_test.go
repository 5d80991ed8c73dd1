package autodiff_test

import (
	"fmt"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/internal/compiler/gop"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/model"
)

var engines = []autodiff.Engine{autodiff.Compiled, autodiff.Tape}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestOracleMatchesReference(t *testing.T) {
	testcases.EachReference(t, func(t *testing.T, c testcases.Reference) {
		want := c.Oracle
		for _, engine := range engines {
			got := must(must(autodiff.NewOracle(c.Problem, c.Source().Schema(), engine)).Gradients(autodiff.Point{
				X: c.X.Values, Y: want.Y.Values, Z: want.Z.Values, Eta: c.Eta.Values, Xi: c.Xi.Values, Lambda: want.Lambda,
			}))
			for name, pair := range map[string][2]model.Values{
				"f": {testcases.Numbers(got.F), testcases.Numbers(want.F)},
				"g": {testcases.Numbers(got.G), testcases.Numbers(want.G)},
				"L": {testcases.Numbers(got.L), testcases.Numbers(want.L)},

				"∇_y g": {got.Y, want.GradY.Values},
				"∇_z L": {got.Z, want.GradZ.Values},
				"∇_x L": {got.X, want.GradX.Values},
			} {
				testcases.Near(t, fmt.Sprint(name, " on ", engine), pair[0], pair[1], 1e-10)
			}
		}
	})
}

func TestLagrangianGraphMatchesReference(t *testing.T) {
	testcases.EachReference(t, func(t *testing.T, c testcases.Reference) {
		graph := must(autodiff.Lagrangian(c.Problem, c.Source().Schema()))
		let := func(nodes map[string]*gorgonia.Node, values model.Values) {
			for _, v := range values {
				if err := gorgonia.Let(nodes[v.Name], gop.Value(prim.Tensor{Shape: prim.Shape(v.Shape), Data: v.Data})); err != nil {
					t.Fatal(err)
				}
			}
		}
		let(graph.X, c.X.Values)
		let(graph.Y, c.Oracle.Y.Values)
		let(graph.Z, c.Oracle.Z.Values)
		let(graph.Eta, c.Eta.Values)
		let(graph.Xi, c.Xi.Values)
		let(map[string]*gorgonia.Node{"numbers": graph.Lambda}, testcases.Numbers(c.Oracle.Lambda))
		if err := gorgonia.NewTapeMachine(graph.Graph).RunAll(); err != nil {
			t.Fatal(err)
		}
		read := func(nodes map[string]*gorgonia.Node) (values model.Values) {
			for name, node := range nodes {
				values = append(values, model.Tensor{Name: name, Data: must(gop.Floats(node.Value(), prim.Shape(node.Shape())))})
			}
			return values
		}
		testcases.Near(t, "L", read(map[string]*gorgonia.Node{"numbers": graph.L}), testcases.Numbers(c.Oracle.L), 1e-10)
		testcases.Near(t, "∇_x L", read(graph.GradX), c.Oracle.GradX.Values, 1e-10)
		testcases.Near(t, "∇_z L", read(graph.GradZ), c.Oracle.GradZ.Values, 1e-10)
	})
}
