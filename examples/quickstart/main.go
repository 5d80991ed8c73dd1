// Command quickstart learns where ridge regression should shrink to, over a family of tasks.
package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

func main() {
	fit := func(_, y, eta, _ model.Inputs) *gorgonia.Node {
		return losses.Squared(ops.Dot(eta.Get("input"), y.Get("w")), eta.Get("output"))
	}
	problem := model.Problem{
		X: []model.Var{{Name: "centre", Shape: []int{2}}},
		Y: []model.Var{{Name: "w", Init: model.FromX("centre")}},
		F: fit,
		G: func(x, y, eta, xi model.Inputs) *gorgonia.Node {
			return ops.Add(fit(x, y, eta, xi), losses.Proximal(y.Get("w"), x.Get("centre")))
		},
	}

	// A context is a task whose true weights lie near (3, −2). A sample is one of its rows.
	schema := model.Schema{Eta: []model.Field{{Name: "input", Shape: []int{2}}, {Name: "output"}}}
	tasks := datasets.FromFunc(schema, func(rng *rand.Rand, _ model.Values) (model.Sampler, error) {
		w0, w1 := 3+0.3*rng.NormFloat64(), -2+0.3*rng.NormFloat64()
		return model.SamplerFunc(func(rng *rand.Rand, eta model.Values) error {
			input := eta.Get("input")
			input[0], input[1] = rng.NormFloat64(), rng.NormFloat64()
			eta.Get("output")[0] = w0*input[0] + w1*input[1]
			return nil
		}), nil
	})

	result, err := solvers.Minimize(context.Background(), problem, tasks, solvers.Settings{Iterations: 500})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("centre = %.1f\n", result.X.Get("centre")) // centre = [3.0 -2.0]
}
