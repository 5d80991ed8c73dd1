package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/csbo/csbo/compare"
	"github.com/csbo/csbo/examples/internal/presets"
	"github.com/csbo/csbo/internal/atomicfile"
	"github.com/csbo/csbo/internal/lineup"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/report"
)

const (
	compareTime  = 20 * time.Second
	compareSeeds = 10
)

var labels = map[string]string{
	presets.Penalty: lineup.Penalty, presets.RTMLMC: lineup.RTMLMC, presets.Undamped: lineup.Undamped, presets.Auto: lineup.Auto,
	presets.Hessian: lineup.Hessian, presets.DoubleLoop: lineup.DoubleLoop,
	presets.Reduction: lineup.Reduction, presets.OneHot: lineup.OneHot,
}

// compareMethods reports the runs that it has, even if it is cut short.
func (c *call) compareMethods(ctx context.Context) error {
	entries, err := c.entries()
	if err = c.agree(err); err != nil {
		return err
	}
	options := compare.Options{Time: compareTime, Points: cmp.Or(c.points, c.Points), EqualSpacing: true, FirstSeed: c.seed, Seeds: cmp.Or(c.seeds, compareSeeds)}
	if c.hasBudget() {
		options.Iterations, options.Time = c.iterations, c.time
	}
	if c.out == "" {
		fmt.Fprintln(c.readable, "Add -out DIR to get the figures and the CSV, and to keep the runs so that a stopped comparison goes on.")
	}
	result, failure := c.runAll(options, func(options compare.Options) (*compare.Result, error) {
		return compare.Run(ctx, c.Problem, c.whole().Source, entries, options)
	})
	if result == nil || !c.leads {
		return failure
	}
	fmt.Fprintf(c.readable, "\n%v", result)
	if c.json {
		err = writeComparison(c.stdout, result)
	}
	// Drawing takes seconds, which an interrupt does not leave.
	if c.out != "" && ctx.Err() == nil {
		if err = errors.Join(err, c.saveComparison(result)); err == nil {
			fmt.Fprintf(c.readable, "\nThe results are in %s.\n", c.out)
		}
	}
	return errors.Join(failure, err)
}

func (c *call) entries() (entries []compare.Entry, err error) {
	for _, method := range c.withUndamped(compared) {
		settings, err := c.settings(c.Presets, method)
		if err != nil {
			return nil, err
		}
		entries = append(entries, compare.Entry{Name: labels[method], Settings: settings})
	}
	return entries, nil
}

// withUndamped adds that method if a figure shows it.
func (e *Experiment) withUndamped(methods []string) []string {
	if slices.ContainsFunc(e.Figures, func(f Figure) bool { return f.Damping }) {
		return append(slices.Clip(methods), presets.Undamped)
	}
	return methods
}

// runAll adds to the options what comparisons and searches share.
func (c *call) runAll(options compare.Options, run func(compare.Options) (*compare.Result, error)) (*compare.Result, error) {
	bar := report.NewProgress(c.stderr)
	defer bar.Close()
	options.Progress, options.Parallel, options.Cluster = bar.Update, c.workers, c.cluster
	options.Score = func(ctx context.Context, x model.Values) ([]report.Metric, error) {
		score, err := c.scoreOn(ctx, c.whole(), x)
		return append(score.Metrics, report.Metric{Name: "stalled", Value: float64(score.Yardstick.Stalled)}), err
	}
	if c.out != "" {
		options.Folder = c.runsFolder()
	}
	result, err := run(options)
	if errors.Is(err, context.Canceled) {
		interrupted := errors.New("interrupted")
		if c.out != "" {
			interrupted = fmt.Errorf("interrupted: the same command goes on from the runs in %s", options.Folder)
		}
		err = errors.Join(interrupted, besidesCancelled(err))
	}
	return result, err
}

// saveComparison tries every file, so that one failure does not lose the others.
func (c *call) saveComparison(result *compare.Result) error {
	err := errors.Join(
		result.SaveCSV(filepath.Join(c.out, "comparison.csv")),
		atomicfile.Write(filepath.Join(c.out, "table.txt"), func(w io.Writer) error {
			_, err := fmt.Fprint(w, result)
			return err
		}),
	)
	if result.Earlier != nil {
		err = errors.Join(err, result.Earlier.SaveCSV(filepath.Join(c.out, "earlier.csv")))
	}
	for _, f := range c.Figures {
		shown := compared
		if f.Damping {
			shown = []string{presets.RTMLMC, presets.Undamped}
		}
		err = errors.Join(err, c.saveFigure(result, f, "", shown))
		if f.Detail != "" {
			err = errors.Join(err, c.saveFigure(result, f, "b", slices.DeleteFunc(slices.Clone(shown), func(m string) bool { return m == f.Detail })))
		}
	}
	return err
}

func (c *call) saveFigure(result *compare.Result, f Figure, suffix string, methods []string) error {
	options := compare.PlotOptions{Against: f.Against, Metrics: f.Metrics, LinearMetrics: true, Zoom: true}
	for _, method := range methods {
		options.Entries = append(options.Entries, labels[method])
	}
	options.LinearWork = similarLengths(result, options)
	return result.SavePNG(filepath.Join(c.out, fmt.Sprintf("figure%d%s.png", f.Number, suffix)), options)
}

// similarLengths reports whether each curve of a figure would fill at least a tenth of a linear axis.
func similarLengths(result *compare.Result, figure compare.PlotOptions) bool {
	shortest, longest := math.Inf(1), 0.0
	for _, entry := range figure.Entries {
		curve, _ := result.Curve(entry, "objective", figure.Against) // Drawing reports a wrong entry or axis.
		if len(curve) > 1 {
			length := curve[len(curve)-1].Work
			shortest, longest = min(shortest, length), max(longest, length)
		}
	}
	return longest <= 10*shortest
}

func writeComparison(w io.Writer, result *compare.Result) error {
	type entry struct {
		Name      string                 `json:"name"`
		Runs      map[compare.Status]int `json:"runs"`
		Mean      map[string]any         `json:"mean"`
		Deviation map[string]any         `json:"deviation"`
	}
	var entries []entry
	for _, o := range result.Outcomes {
		runs := map[compare.Status]int{compare.Finished: 0, compare.Diverged: 0, compare.Failed: 0}
		for _, trial := range o.Trials {
			runs[trial.Status]++
		}
		var means, deviations []report.Metric
		for _, name := range result.Metrics {
			mean, deviation, err := result.Final(o.Name, name)
			if err != nil {
				return err
			}
			means, deviations = append(means, report.Metric{Name: name, Value: mean}), append(deviations, report.Metric{Name: name, Value: deviation})
		}
		entries = append(entries, entry{o.Name, runs, byName(means), byName(deviations)})
	}
	return json.NewEncoder(w).Encode(map[string]any{"entries": entries})
}
