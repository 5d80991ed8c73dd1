// Command maml learns a start from which five gradient steps fit any sine wave,
// as in Finn, Abbeel and Levine (2017). The steps are part of f, so there is no y.
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

const points, steps, stepSize = 10, 5, 0.02

var network = model.MLP{Sizes: []int{1, 40, 40, 1}}

var problem = model.Problem{
	X: network.Vars(),
	F: func(x, _, _, wave model.Inputs) *gorgonia.Node {
		weights := x
		for range steps {
			fit := losses.Squared(network.Apply(weights, wave.Get("at")), wave.Get("height"))
			stepped := map[string]*gorgonia.Node{}
			for _, v := range network.Vars() {
				w := weights.Get(v.Name)
				stepped[v.Name] = ops.Sub(w, ops.Scale(stepSize, ops.Grad(fit, w)))
			}
			weights = model.NewInputs("weights", stepped)
		}
		return losses.Squared(network.Apply(weights, wave.Get("val_at")), wave.Get("val_height"))
	},
}

// waves draws a sine wave as a context: some points of it to step on, and others to be judged on.
func waves() model.Source {
	var schema model.Schema
	for _, name := range []string{"at", "height", "val_at", "val_height"} {
		schema.Xi = append(schema.Xi, model.Field{Name: name, Shape: []int{points, 1}})
	}
	return datasets.FromFunc(schema, func(rng *rand.Rand, wave model.Values) (model.Sampler, error) {
		amplitude, phase := 0.1+4.9*rng.Float64(), math.Pi*rng.Float64()
		for _, part := range []string{"", "val_"} {
			at, height := wave.Get(part+"at"), wave.Get(part+"height")
			for i := range at {
				at[i] = 10*rng.Float64() - 5
				height[i] = amplitude * math.Sin(at[i]-phase)
			}
		}
		return nil, nil
	})
}

// learn returns the mean squared error on new waves, after the steps from the untrained start and from the learnt one.
func learn(ctx context.Context, iterations int) (before, after float64, err error) {
	yardstick, err := solvers.NewYardstick(problem, waves(), solvers.YardstickSettings{})
	if err != nil {
		return 0, 0, err
	}
	start, err := solvers.InitialX(problem, 0)
	if err != nil {
		return 0, 0, err
	}
	untrained, err := yardstick.Score(ctx, start)
	if err != nil {
		return 0, 0, err
	}
	result, err := solvers.Minimize(ctx, problem, waves(), solvers.Settings{Iterations: iterations})
	if err != nil {
		return 0, 0, err
	}
	trained, err := yardstick.Score(ctx, result.X)
	return 2 * untrained.Objective, 2 * trained.Objective, err // Squared is ½r².
}

func main() {
	before, after, err := learn(context.Background(), 3000)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("mean squared error after %d steps on a new wave: %.2f from a random start, %.2f from the learnt one\n", steps, before, after)
}
