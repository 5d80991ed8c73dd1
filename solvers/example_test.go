package solvers_test

import (
	"context"
	"fmt"
	"log"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

// The follower settles at y = x/2, and the leader wants y = 3.
var leader = model.Problem{
	X: []model.Var{{Name: "x"}},
	Y: []model.Var{{Name: "y"}},
	F: func(_, y, _, _ model.Inputs) *gorgonia.Node { return losses.Squared(y.Get("y"), ops.Scalar(3)) },
	G: func(x, y, _, _ model.Inputs) *gorgonia.Node {
		return ops.Add(losses.Proximal(y.Get("y"), x.Get("x")), losses.L2(y.Get("y")))
	},
}

func ExampleMinimize() {
	result, err := solvers.Minimize(context.Background(), leader, nil, solvers.Settings{Iterations: 300})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("x = %.3f, %v\n", result.X.Get("x")[0], result.Status)
	// Output: x = 6.000, converged
}

func ExampleDiagnose() {
	diagnosis, err := solvers.Diagnose(context.Background(), leader, nil, solvers.Settings{Method: solvers.Penalty{}, InnerStep: solvers.Constant(3)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(diagnosis.Findings[0])
	// Output: the inner step starts at 3, which is unstable on g's curvature of 2: start InnerStep at 0.5 or less
}

func ExampleYardstick() {
	yardstick, err := solvers.NewYardstick(leader, nil, solvers.YardstickSettings{})
	if err != nil {
		log.Fatal(err)
	}
	score, err := yardstick.Score(context.Background(), model.Values{{Name: "x", Data: []float64{2}}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("F = %.3f, ‖∇F‖ = %.3f\n", score.Objective, score.Stationarity)
	// Output: F = 2.000, ‖∇F‖ = 1.000
}

func ExampleAdapter() {
	adapter, err := solvers.NewAdapter(leader, solvers.LowerSettings{})
	if err != nil {
		log.Fatal(err)
	}
	solution, err := adapter.Adapt(context.Background(), model.Values{{Name: "x", Data: []float64{6}}}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("y = %.3f\n", solution.Y.Get("y")[0])
	// Output: y = 3.000
}

// F is ½(x/2 − 3)², which would fall by 1 for each unit that y's limit rose.
func ExampleMinimize_requirement() {
	problem := leader
	problem.Require = func(_, y, _ model.Inputs) []model.Constraint {
		return []model.Constraint{model.AtMost(y.Get("y"), ops.Scalar(2))}
	}
	result, err := solvers.Minimize(context.Background(), problem, nil, solvers.Settings{Iterations: 300})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("x = %.3f, multiplier %.3f, %v\n", result.X.Get("x")[0], result.Multipliers[0].Data[0], result.Status)
	// Output: x = 4.000, multiplier 1.000, converged
}
