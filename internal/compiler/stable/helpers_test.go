package stable_test

import (
	"math"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/exec"
	"github.com/csbo/csbo/internal/compiler/importer"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/passes"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/ops"
)

type (
	node    = *gorgonia.Node
	numbers = []float64
)

// spelt gives the [derivatives] of Σ f(a).
func spelt(t *testing.T, f func(a node) node, at numbers) (value, gradient, column numbers) {
	t.Helper()
	a := ir.NewInput("a", prim.Shape{len(at)}, ir.Inner, false)
	imported, err := importer.Import(func(g *importer.Graph) node { return ops.Sum(f(g.Input(a))) })
	if err != nil {
		t.Fatal(err)
	}
	return derivatives(t, imported.Root, a, at)
}

// derivatives compiles a scalar, its gradient in a, and its Hessian's product with (1, 0, …).
func derivatives(t *testing.T, root, a *ir.Node, at numbers) (value, gradient, column numbers) {
	t.Helper()
	slope := func(n *ir.Node) *ir.Node {
		gradients, err := ir.Gradients(n, []*ir.Node{a})
		if err != nil {
			t.Fatal(err)
		}
		return gradients[0]
	}
	first := slope(passes.Skip{}.Tidy(root))
	program, err := passes.Skip{}.Optimise(ir.Program{{Outputs: []ir.Output{
		{Slot: "value", Node: root}, {Slot: "gradient", Node: first}, {Slot: "column", Node: slope(ir.Build.Slice(first, 0, 0, 1))},
	}}})
	if err != nil {
		t.Fatal(err)
	}
	value, gradient, column = make(numbers, 1), make(numbers, len(at)), make(numbers, len(at))
	slots := map[string]exec.Buffer{"a": {Data: at}, "value": {Data: value}, "gradient": {Data: gradient}, "column": {Data: column}}
	if err := exec.New(program, exec.Config{ISA: kernel.Best(), Lanes: 1, Slots: slots}).Run(0); err != nil {
		t.Fatal(err)
	}
	return value, gradient, column
}

// near allows a relative error, or that absolute one where 0 is wanted.
func near(t *testing.T, what string, got, want numbers) {
	t.Helper()
	for i := range want {
		if tolerance := 1e-11 * math.Abs(want[i]); !(math.Abs(got[i]-want[i]) <= tolerance || want[i] == 0 && math.Abs(got[i]) < 1e-11) {
			t.Errorf("%s is %v, want %v", what, got, want)
			return
		}
	}
}
