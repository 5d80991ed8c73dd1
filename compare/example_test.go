package compare_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/compare"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

// The follower settles at y = x/2, and the leader wants y = 3.
var leader = model.Problem{
	X: []model.Var{{Name: "x", Init: model.Uniform(0, 1)}},
	Y: []model.Var{{Name: "y"}},
	F: func(_, y, _, _ model.Inputs) *gorgonia.Node { return losses.Squared(y.Get("y"), ops.Scalar(3)) },
	G: func(x, y, _, _ model.Inputs) *gorgonia.Node {
		return ops.Add(losses.Proximal(y.Get("y"), x.Get("x")), losses.L2(y.Get("y")))
	},
}

func penalty(name string, outerStep float64) compare.Entry {
	return compare.Entry{Name: name, Settings: solvers.Settings{
		Method: solvers.Penalty{}, OuterStep: solvers.Constant(outerStep), InnerStep: solvers.Constant(0.25),
	}}
}

func Example() {
	folder, err := os.MkdirTemp("", "compare")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)

	entries := []compare.Entry{penalty("small", 0.1), penalty("large", 1), penalty("huge", 100)}
	result, err := compare.Run(context.Background(), leader, nil, entries, compare.Options{Iterations: 50, Seeds: 3, Folder: folder})
	if err != nil {
		log.Fatal(err)
	}
	// fmt.Print(result) gives the whole table.
	for _, outcome := range result.Outcomes {
		mean, _, _ := result.Final(outcome.Name, "objective")
		fmt.Printf("%s: %s, F = %.1f\n", outcome.Name, outcome.Trials[0].Status, mean)
	}
	if err := result.SavePNG(filepath.Join(folder, "time.png"), compare.PlotOptions{Against: report.Seconds}); err != nil {
		fmt.Println(err)
	}
	// Output:
	// small: finished, F = 0.4
	// large: finished, F = 0.0
	// huge: diverged, F = NaN
}

func ExampleSearch() {
	search := compare.Search{
		Grid: [][]float64{{0.01, 0.1, 1, 100}, {0.25}},
		Entry: func(steps []float64) (compare.Entry, error) {
			return compare.Entry{Settings: solvers.Settings{
				Method: solvers.Penalty{}, OuterStep: solvers.Constant(steps[0]), InnerStep: solvers.Constant(steps[1]),
			}}, nil
		},
	}
	winner, _, err := search.Run(context.Background(), leader, nil, compare.Options{Iterations: 20, Seeds: 2})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(winner.Point, winner.OnEdge)
	// Output: [1 0.25] false
}
