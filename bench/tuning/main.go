// Command tuning races Auto, with no settings, against Algorithms 1 and 2 with
// settings searched for each problem. It prints a Markdown table of the
// gradients and the seconds that each takes to reach one target, on one core.
//
//	go run ./bench/tuning [PROBLEM…]
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/csbo/csbo/solvers"
)

func main() {
	var names []string
	for _, c := range contests {
		names = append(names, c.name)
	}
	chosen := contests
	if len(os.Args) > 1 {
		chosen = nil
	}
	for _, name := range os.Args[1:] {
		if !slices.Contains(names, name) {
			fmt.Fprintf(os.Stderr, "tuning: there is no problem %q: choose from %q\n", name, names)
			os.Exit(2)
		}
		chosen = append(chosen, contests[slices.Index(names, name)])
	}
	fmt.Println("| Problem | Gap left | Auto | Algorithm 1, tuned | Algorithm 2, tuned |\n|---|---|---|---|---|")
	for _, c := range chosen {
		if err := row(context.Background(), os.Stdout, c, 3e7); err != nil {
			fmt.Fprintf(os.Stderr, "tuning: %s: %v\n", c.name, err)
			os.Exit(1)
		}
	}
}

func row(ctx context.Context, out io.Writer, c contest, mostGradients float64) error {
	t, err := newTrack(ctx, c)
	if err != nil {
		return err
	}
	auto, err := t.median(ctx, solvers.Settings{}, mostGradients)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "| %s | %g%% | %v |", c.name, 100*c.left, auto)
	for _, multilevel := range []bool{false, true} {
		settings, err := t.tune(ctx, multilevel, mostGradients/3)
		if err != nil {
			return err
		}
		tuned, err := t.median(ctx, settings, mostGradients)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, " %v |", tuned)
	}
	_, err = fmt.Fprintln(out)
	return err
}

// median races on three seeds that the search does not use.
func (t *track) median(ctx context.Context, settings solvers.Settings, mostGradients float64) (finish, error) {
	var all []finish
	for settings.Seed = 1; settings.Seed <= 3; settings.Seed++ {
		f, err := t.race(ctx, settings, mostGradients)
		if err != nil {
			return f, err
		}
		all = append(all, f)
	}
	slices.SortFunc(all, finish.compare)
	return all[1], nil
}

func (f finish) compare(other finish) int {
	return cmp.Or(cmp.Compare(f.gradients, other.gradients), cmp.Compare(f.gap, other.gap))
}

func (f finish) String() string {
	if f.gap > 1 {
		return "diverged"
	}
	if math.IsInf(f.gradients, 1) {
		return fmt.Sprintf("not reached (%.1f%%)", 100*f.gap)
	}
	return fmt.Sprintf("%.2g M, %.2g s", f.gradients/1e6, f.seconds)
}
