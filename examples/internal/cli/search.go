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

// factors of its centre make every method's grid, for the outer step and for the inner.
var factors = []float64{0.25, 0.5, 1, 2, 4}

// winner is the point of a grid with the lowest mean objective.
type winner struct {
	Outer     float64 `json:"outer_factor"`
	Inner     float64 `json:"inner_factor"`
	Objective float64 `json:"objective"`
	OnEdge    bool    `json:"on_edge"`
}

func (c *call) searchSteps(ctx context.Context) error {
	winners := map[string]winner{}
	for _, method := range presets.Tuned {
		if c.method != "" && c.method != method {
			continue
		}
		best, result, err := c.runGrid(ctx, method)
		if result != nil && ctx.Err() == nil && c.leads {
			err = cmp.Or(err, c.showGrid(method, result, best))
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
func (c *call) runGrid(ctx context.Context, method string) (best compare.Winner, result *compare.Result, err error) {
	search := compare.Search{Grid: [][]float64{factors, factors}, Metric: goal, Entry: func(point []float64) (compare.Entry, error) {
		settings, err := c.Presets.At(method, presets.Steps{Outer: point[0], Inner: point[1]})
		return compare.Entry{Name: fmt.Sprintf("%s, outer ×%g, inner ×%g", method, point[0], point[1]), Settings: c.over(settings)}, err
	}}
	budget := c.over(solvers.Settings{Iterations: c.Presets.Searches[method].Iterations})
	options := compare.Options{Iterations: budget.Iterations, Time: budget.Time, Seeds: cmp.Or(c.seeds, searchSeeds)}
	if c.anyOf("seed") != "" {
		options.FirstSeed = c.seed
	}
	result, err = c.runAll(options, func(options compare.Options) (result *compare.Result, err error) {
		best, result, err = search.Run(ctx, c.Problem, c.Source, options)
		return result, err
	})
	return best, result, err
}

// showGrid prints every point's mean, and the winner if there is one.
func (c *call) showGrid(method string, result *compare.Result, best compare.Winner) error {
	fmt.Fprintf(c.readable, "\n%s: the mean final %s, for factors of the outer step (down) and the inner (across)\n", method, goal)
	table := tabwriter.NewWriter(c.readable, 0, 0, 3, ' ', 0)
	for _, inner := range factors {
		fmt.Fprintf(table, "\t×%g", inner)
	}
	for i, o := range result.Outcomes {
		row, column := i/len(factors), i%len(factors)
		if column == 0 {
			fmt.Fprintf(table, "\n×%g", factors[row])
		}
		mean, _, err := result.Final(o.Name, goal)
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
	if err := table.Flush(); err != nil || best.Point == nil {
		return err
	}
	verdict := fmt.Sprintf("The best is ×%g and ×%g", best.Point[0], best.Point[1])
	if best.OnEdge {
		verdict += ", on an edge of the grid"
	}
	usual := c.Presets.Searches[method].Best
	_, err := fmt.Fprintf(c.readable, "%s. The default is ×%g and ×%g.\n", verdict, usual.Outer, usual.Inner)
	return err
}
