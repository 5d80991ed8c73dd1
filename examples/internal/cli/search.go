package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"text/tabwriter"

	"github.com/csbo/csbo/compare"
	"github.com/csbo/csbo/examples/internal/presets"
	"github.com/csbo/csbo/solvers"
)

const (
	searchSeeds = 2
	goal        = "objective"
)

// areaSearch is every method's: factors of its centre, for the outer step and for the inner.
var areaSearch = compare.Search{Grid: [][]float64{{0.5, 1, 2}, {0.5, 1, 2}}, Area: true, Widen: 8}

// winner is the best point of a grid.
type winner struct {
	Outer     float64 `json:"outer_factor"`
	Inner     float64 `json:"inner_factor"`
	Objective float64 `json:"objective"`
	OnEdge    bool    `json:"on_edge"`
}

func (c *call) searchSteps(ctx context.Context) error {
	winners := map[string]winner{}
	searched := c.withUndamped(presets.Tuned)
	if c.method != "" {
		searched = []string{c.method}
	}
	for _, method := range searched {
		best, result, err := c.runGrid(ctx, areaSearch, method)
		switch {
		case result == nil || ctx.Err() != nil || !c.leads:
		case err != nil:
			fmt.Fprintf(c.readable, "\n%v", result)
		default:
			err = c.showGrid(method, result, best)
		}
		if err = c.agree(err); err != nil {
			return fmt.Errorf("the search for %s: %w", method, err)
		}
		winners[method] = winner{best.Point[0], best.Point[1], best.Mean, best.OnEdge}
	}
	if c.json {
		return json.NewEncoder(c.stdout).Encode(winners)
	}
	return nil
}

// runGrid searches the factors of the outer step and of the inner.
func (c *call) runGrid(ctx context.Context, search compare.Search, method string) (best compare.Winner, result *compare.Result, err error) {
	search.Metric, search.Entry = goal, func(point []float64) (compare.Entry, error) {
		settings, err := c.Presets.At(method, presets.Steps{Outer: point[0], Inner: point[1]})
		return compare.Entry{Name: fmt.Sprintf("%s, outer ×%g, inner ×%g", method, point[0], point[1]), Settings: c.over(settings)}, err
	}
	budget := c.over(solvers.Settings{Iterations: c.Presets.SearchOf(method).Iterations})
	options := compare.Options{Iterations: budget.Iterations, Time: budget.Time, Seeds: cmp.Or(c.seeds, searchSeeds)}
	if c.anyOf("seed") != "" {
		options.FirstSeed = c.seed
	}
	result, err = c.runAll(options, func(options compare.Options) (result *compare.Result, err error) {
		best, result, err = search.Run(ctx, c.Problem, c.whole().Source, options)
		return result, err
	})
	return best, result, err
}

// showGrid prints every point's mean, and the winner.
func (c *call) showGrid(method string, result *compare.Result, best compare.Winner) error {
	outers, inners := best.Grid[0], best.Grid[1]
	fmt.Fprintf(c.readable, "\n%s: the mean %s along the run, for factors of the outer step (down) and the inner (across)\n", method, goal)
	table := tabwriter.NewWriter(c.readable, 0, 0, 3, ' ', 0)
	for _, inner := range inners {
		fmt.Fprintf(table, "\t×%g", inner)
	}
	for i, o := range result.Outcomes {
		if i%len(inners) == 0 {
			fmt.Fprintf(table, "\n×%g", outers[i/len(inners)])
		}
		mean, err := result.Area(o.Name, goal)
		if err != nil {
			return err
		}
		cell := fmt.Sprintf("%.5g", mean)
		if lost := slices.IndexFunc(o.Trials, func(t compare.Trial) bool { return t.Status != compare.Finished }); lost >= 0 {
			cell = string(o.Trials[lost].Status)
		}
		if o.Name == best.Name {
			cell += " *"
		}
		fmt.Fprintf(table, "\t%s", cell)
	}
	fmt.Fprintln(table)
	if err := table.Flush(); err != nil {
		return err
	}
	verdict := fmt.Sprintf("The best is ×%g and ×%g", best.Point[0], best.Point[1])
	if best.OnEdge {
		verdict += ", on an edge of the grid"
	}
	usual := c.Presets.SearchOf(method).Best
	_, err := fmt.Fprintf(c.readable, "%s. The default is ×%g and ×%g.\n", verdict, usual.Outer, usual.Inner)
	return err
}
