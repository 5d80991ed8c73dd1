package main_test

import (
	"context"
	"fmt"
	"log"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/datasets/digits"
	"github.com/csbo/csbo/heldout"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

// Meta-learning without the command line. A task is 100 digits, of which it
// adapts on 10. x is learned on eight tasks, and tried on a ninth.
func Example() {
	problem := model.Problem{
		X: []model.Var{{Name: "w", Shape: []int{digits.Pixels, digits.Classes}}},
		Y: []model.Var{{Name: "w", Init: model.FromX("w")}},
		F: func(x, y, eta, _ model.Inputs) *gorgonia.Node {
			fit := losses.CrossEntropy(ops.MatMul(eta.Get("val_features"), y.Get("w")), eta.Get("val_labels"))
			return ops.Add(fit, ops.Scale(1e-4, losses.L2(x.Get("w")))) // With no decay, x overfits so few rows.
		},
		G: func(x, y, eta, _ model.Inputs) *gorgonia.Node {
			fit := losses.CrossEntropy(ops.MatMul(eta.Get("features"), y.Get("w")), eta.Get("labels"))
			return ops.Add(fit, ops.Scale(2, losses.Proximal(y.Get("w"), x.Get("w"))))
		},
	}

	features, labels, err := digits.Load()
	check(err)
	rows := datasets.OneGroup(len(labels.Data)).Rows()
	var training, validation datasets.Groups
	for first := 0; first < 800; first += 100 {
		training = append(training, datasets.Group{Rows: rows[first : first+10]})
		validation = append(validation, datasets.Group{Rows: rows[first+10 : first+100]})
	}
	source, err := datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{
		{Columns: model.Values{features, labels}, Groups: training},
		{Columns: model.Values{features, labels}, Groups: validation, Prefix: "val_"},
	}})
	check(err)

	var task heldout.Task
	task.Training, err = datasets.Take(rows[800:810], features, labels)
	check(err)
	task.Test, err = datasets.Take(rows[810:900], features, labels)
	check(err)
	task.Test[0].Name, task.Test[1].Name = "val_features", "val_labels"
	scorer, err := heldout.NewScorer(problem, []heldout.Task{task}, heldout.Settings{})
	check(err)

	ctx := context.Background()
	result, err := solvers.Minimize(ctx, problem, source, solvers.Settings{InnerSteps: 50_000})
	check(err)
	start, err := solvers.InitialX(problem, 0)
	check(err)
	before, err := scorer.Objective(ctx, start)
	check(err)
	after, err := scorer.Objective(ctx, result.X)
	check(err)
	fmt.Printf("The new task's loss was %.1f. The learned x halves it: %v\n", before, after < before/2)
	// Output: The new task's loss was 2.3. The learned x halves it: true
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
