package main_test

import (
	"context"
	"fmt"
	"log"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

// WDRO-SI without the command line. A network orders stock from a context, which
// an adversary may move to y at the price 10‖y − ξ‖².
func Example() {
	const features = 5
	policy := model.MLP{Sizes: []int{features, 8, 1}, Hidden: ops.Tanh, Output: model.ScaledSigmoid(10)}
	f := func(x, y, eta, xi model.Inputs) *gorgonia.Node {
		order := ops.Broadcast(policy.Apply(x, y.Get("context")), eta.Get("demand").Shape()...)
		cost := losses.Newsvendor(order, eta.Get("demand"), losses.Costs{Holding: 1, Shortage: 5, Sharpness: 5})
		return ops.Sub(cost, ops.Scale(20, losses.Proximal(y.Get("context"), xi.Get("context"))))
	}
	problem := model.Problem{
		X: policy.Vars(),
		Y: []model.Var{{Name: "context", Init: model.FromXi("context")}},
		F: f,
		G: func(x, y, eta, xi model.Inputs) *gorgonia.Node { return ops.Neg(f(x, y, eta, xi)) },
	}

	data, err := datasets.GenerateWDRO(datasets.WDROOptions{Features: features, Contexts: 20, TestPoints: 2000})
	check(err)
	ctx := context.Background()
	result, err := solvers.Minimize(ctx, problem, data.Train, solvers.Settings{InnerSteps: 100_000})
	check(err)
	yardstick, err := solvers.NewYardstick(problem, data.Test, solvers.YardstickSettings{SkipGradient: true})
	check(err)
	start, err := solvers.InitialX(problem, 0)
	check(err)
	before, err := yardstick.Score(ctx, start)
	check(err)
	after, err := yardstick.Score(ctx, result.X)
	check(err)
	fmt.Printf("The cost on new demands was %.1f. It is now below 1.8: %v\n", before.Objective, after.Objective < 1.8)
	// Output: The cost on new demands was 3.2. It is now below 1.8: true
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
