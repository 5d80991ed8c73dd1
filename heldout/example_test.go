package heldout_test

import (
	"context"
	"fmt"
	"log"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/heldout"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

func misfit(_, y, eta, _ model.Inputs) *gorgonia.Node {
	return losses.Squared(ops.Broadcast(y.Get("mean"), eta.Get("value").Shape()...), eta.Get("value"))
}

// A task's y* lies halfway between x and the mean of its training values.
var shrinkage = model.Problem{
	X: []model.Var{{Name: "mean"}},
	Y: []model.Var{{Name: "mean"}},
	F: misfit,
	G: func(x, y, eta, xi model.Inputs) *gorgonia.Node {
		return ops.Add(misfit(x, y, eta, xi), losses.Proximal(y.Get("mean"), x.Get("mean")))
	},
}

func rows(values ...float64) model.Values { return model.Values{datasets.Vector("value", values)} }

var (
	learned = model.Values{{Name: "mean", Data: []float64{2}}}
	tasks   = []heldout.Task{{Training: rows(5, 7), Test: rows(6)}, {Training: rows(0), Test: rows(-1, 1)}}
)

func Example() {
	scorer, err := heldout.NewScorer(shrinkage, tasks, heldout.Settings{})
	if err != nil {
		log.Fatal(err)
	}
	adapted, err := scorer.Score(context.Background(), learned)
	if err != nil {
		log.Fatal(err)
	}
	unadapted, err := scorer.Unadapted(learned, learned)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("f = %.2f, and %.2f without adapting\n", adapted.Objective, unadapted.Objective)
	// Output: f = 1.50, and 5.25 without adapting
}
