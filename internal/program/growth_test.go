package program_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// manyTensors has xᵢ = i, and a yᵢ that starts there.
func manyTensors(n int) (p model.Problem) {
	for i := range n {
		name := fmt.Sprint(i)
		p.X = append(p.X, model.Var{Name: name, Init: model.Constant(float64(i))})
		p.Y = append(p.Y, model.Var{Name: name, Init: model.FromX(name)})
	}
	joined := func(in model.Inputs) *gorgonia.Node {
		parts := make([]*gorgonia.Node, n)
		for i := range parts {
			parts[i] = in.Get(p.X[i].Name)
		}
		return ops.Stack(0, parts...)
	}
	p.F = func(x, y, _, _ model.Inputs) *gorgonia.Node { return ops.Dot(joined(x), joined(y)) }
	p.G = func(x, y, _, _ model.Inputs) *gorgonia.Node { return losses.Proximal(joined(y), joined(x)) }
	return p
}

// Memory stands in for time, which a test cannot rely on.
func TestSetUpIsLinearInTheNumberOfTensors(t *testing.T) {
	allocated := func(n int) float64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		m, err := program.NewModel(manyTensors(n), model.Schema{}, program.Options{})
		if err != nil {
			t.Fatal(err)
		}
		x, _ := m.InitialX(0)
		e := m.NewEvaluator()
		copy(e.X, x)
		if err := e.Run(program.StartY); err != nil || !slices.Equal(e.GradY, x) {
			t.Fatalf("y does not start at x: %v", err)
		}
		if err := e.Run(program.Upper); err != nil || !slices.Equal(e.GradY, x) {
			t.Fatalf("∇_y f is not x: %v", err)
		}
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	if ratio := allocated(2000) / allocated(200); ratio > 15 {
		t.Errorf("ten times the tensors take %.1f times the memory", ratio)
	}
}
