package large

import (
	"context"
	"fmt"
	"math"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/bench/internal/race"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

func timeProgramme(job race.Job) (float64, error) {
	data, err := job.Arrays("q", "b", "h", "least")
	if err != nil {
		return 0, err
	}
	return timed(job, func(ctx context.Context) error { return solveProgramme(ctx, data) }), nil
}

// solveProgramme minimises ½yᵀPy + x·qᵀy with Ay = b and Gy ≤ h, at x = 1, and checks the peer's least value.
func solveProgramme(ctx context.Context, data arrays) error {
	q, b, h, least := data["q"].Data, data["b"].Data, data["h"].Data, data["least"].Data[0]
	times := func(name string, height int, y model.Inputs) *gorgonia.Node {
		rows, columns, values := data.entries(name)
		return ops.MatMul(ops.Sparse(rows, columns, values, height, len(q)), y.Get("y"))
	}
	g := func(x, y, _, _ model.Inputs) *gorgonia.Node {
		return ops.Add(ops.Scale(0.5, ops.Dot(y.Get("y"), times("P", len(q), y))), ops.Mul(x.Get("x"), ops.Dot(ops.Constant(q), y.Get("y"))))
	}
	adapter, err := solvers.NewAdapter(model.Problem{X: []model.Var{{Name: "x"}}, Y: []model.Var{{Name: "y", Shape: []int{len(q)}}}, F: g, G: g,
		SubjectTo: func(_, y, _ model.Inputs) (all []model.Constraint) {
			if len(b) > 0 {
				all = append(all, model.Equal(times("A", len(b), y), ops.Constant(b)))
			}
			if len(h) > 0 {
				all = append(all, model.AtMost(times("G", len(h), y), ops.Constant(h)))
			}
			return all
		}}, solvers.LowerSettings{})
	if err != nil {
		return err
	}
	s, err := adapter.Adapt(ctx, model.Values{{Name: "x", Data: []float64{1}}}, nil)
	if err == nil && (s.Stalled || !(math.Abs(s.G-least) <= 1e-5*(1+math.Abs(least)))) {
		return fmt.Errorf("g is %v, and the peer's %v; stalled: %v", s.G, least, s.Stalled)
	}
	return err
}
