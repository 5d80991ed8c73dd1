package large

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/bench/internal/race"
	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

// text is a logistic regression with a ridge weight eˣ for each word.
type text struct {
	problem model.Problem
	source  model.Source
	data    arrays
}

func newText(data arrays) (text, error) {
	start, parts := data["x0"], []datasets.Part(nil)
	for _, prefix := range []string{"g_", "f_"} {
		rows, columns, values := data.entries(prefix + "a")
		labels := data[prefix+"b"]
		features, err := datasets.Sparse(prefix+"a", rows, columns, values, len(labels.Data), len(start.Data))
		if err != nil {
			return text{}, err
		}
		parts = append(parts, datasets.Part{Columns: model.Values{features, labels}})
	}
	source, err := datasets.NewTable(datasets.TableSpec{Parts: parts})
	fit := func(prefix string, y, eta model.Inputs) *gorgonia.Node {
		return losses.Logistic(ops.MatMul(eta.Get(prefix+"a"), y.Get("w")), eta.Get(prefix+"b"))
	}
	return text{model.Problem{
		X: []model.Var{{Name: "x", Shape: start.Shape, Init: model.Given(start.Data...)}},
		Y: []model.Var{{Name: "w", Shape: start.Shape}},
		F: func(_, y, eta, _ model.Inputs) *gorgonia.Node { return fit("f_", y, eta) },
		G: func(x, y, eta, _ model.Inputs) *gorgonia.Node {
			return ops.Add(fit("g_", y, eta), losses.L2(y.Get("w"), losses.Weights(ops.Exp(x.Get("x")))))
		},
	}, source, data}, err
}

func timeText(run func(context.Context, text) error) func(race.Job) (float64, error) {
	return func(job race.Job) (float64, error) {
		data, err := job.Arrays("x0", "g_b", "f_b", "answer")
		if err != nil {
			return 0, err
		}
		t, err := newText(data)
		if err != nil {
			return 0, err
		}
		return timed(job, func(ctx context.Context) error { return run(ctx, t) }), nil
	}
}

// textGradient takes the peer's ∇F for the answer.
func textGradient(ctx context.Context, t text) error {
	yardstick, err := solvers.NewYardstick(t.problem, t.source, solvers.YardstickSettings{})
	if err != nil {
		return err
	}
	score, err := yardstick.Score(ctx, model.Values{datasets.Vector("x", t.data["x0"].Data)})
	if err != nil {
		return err
	}
	want := t.data["answer"].Data
	if off := floats.Distance(score.Gradient.Get("x"), want, 2) / floats.Norm(want, 2); !(off < 1e-5) {
		return fmt.Errorf("∇F differs from the peer's by %.2g of its length", off)
	}
	return nil
}

// textSolution runs until its own estimate of F is down to the answer.
func textSolution(ctx context.Context, t text) error {
	target, reached := t.data["answer"].Data[0], false
	result, err := solvers.Minimize(ctx, t.problem, t.source, solvers.Settings{Time: giveUp, Callback: func(p solvers.Progress) error {
		if reached = p.Objective <= target; reached {
			return solvers.ErrStop
		}
		return nil
	}})
	if err == nil && !reached {
		return fmt.Errorf("the run ends at F = %v, and the peer's at %v", result.Objective, target)
	}
	return err
}
