package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/csbo/csbo/compare"
	"github.com/csbo/csbo/examples/internal/presets"
)

const (
	searchSeeds = 2
	// A search's seeds are not those that a comparison reports.
	firstSearchSeed = 101
	goal            = "objective"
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
		result, err := c.runGrid(ctx, method)
		if err == nil && c.leads {
			winners[method], err = c.showGrid(method, result)
		}
		if err = c.agree(err); err != nil {
			return fmt.Errorf("the search for %s: %w", method, err)
		}
	}
	if c.json {
		return json.NewEncoder(c.stdout).Encode(winners)
	}
	return nil
}

// runGrid has its entries in the order of the outer factors, and within them of the inner.
func (c *call) runGrid(ctx context.Context, method string) (*compare.Result, error) {
	var entries []compare.Entry
	for _, outer := range factors {
		for _, inner := range factors {
			settings, err := c.Presets.At(method, presets.Steps{Outer: outer, Inner: inner})
			if err != nil {
				return nil, err
			}
			entries = append(entries, compare.Entry{Name: fmt.Sprintf("%s, outer ×%g, inner ×%g", method, outer, inner), Settings: c.over(settings)})
		}
	}
	budget := entries[0].Settings
	options := compare.Options{Iterations: budget.Iterations, Time: budget.Time, Seeds: cmp.Or(c.seeds, searchSeeds), FirstSeed: firstSearchSeed, Points: 1}
	if c.anyOf("seed") != "" {
		options.FirstSeed = c.seed
	}
	return c.runAll(ctx, entries, options)
}

func (c *call) showGrid(method string, result *compare.Result) (w winner, err error) {
	best, noWinner := result.Best(goal)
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
			return w, err
		}
		cell := fmt.Sprintf("%.5g", mean)
		if lost := slices.IndexFunc(o.Trials, func(t compare.Trial) bool { return t.Status != compare.Finished }); lost >= 0 {
			cell = string(o.Trials[lost].Status)
		}
		if o.Name == best.Name {
			onEdge := row == 0 || column == 0 || row == len(factors)-1 || column == len(factors)-1
			w, cell = winner{factors[row], factors[column], mean, onEdge}, cell+" *"
		}
		fmt.Fprintf(table, "\t%s", cell)
	}
	fmt.Fprintln(table)
	if err := cmp.Or(table.Flush(), noWinner); err != nil {
		return w, err
	}
	verdict := []string{fmt.Sprintf("The best is ×%g and ×%g", w.Outer, w.Inner)}
	if w.OnEdge {
		verdict = append(verdict, "on an edge of the grid")
	}
	usual := c.Presets.Searches[method].Best
	_, err = fmt.Fprintf(c.readable, "%s. The default is ×%g and ×%g.\n", strings.Join(verdict, ", "), usual.Outer, usual.Inner)
	return w, err
}
