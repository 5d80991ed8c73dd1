package cluster_test

import (
	"context"
	"fmt"
	"log"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/cluster"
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

// This program prints the same by itself, and under mpirun when built with -tags mpi.
func Example() {
	world, err := cluster.Join()
	if err != nil {
		log.Fatal(err)
	}
	defer world.Close()

	result, err := solvers.Minimize(context.Background(), leader, nil, solvers.Settings{Iterations: 500, Contexts: 8, Cluster: world})
	if err != nil {
		world.Abort(err)
	}
	if world.Rank() == 0 {
		fmt.Printf("x = %.1f\n", result.X.Get("x")[0])
	}
	// Output: x = 6.0
}
