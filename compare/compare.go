// Package compare runs several methods on one problem, over several seeds and
// under one budget. [Run] scores them all with one yardstick, and its [Result]
// gives a table, a CSV and plots of mean ± one standard deviation. A [Search]
// compares the points of a grid of settings.
package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/csbo/csbo/internal/ranks"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

// Entry is one contestant.
type Entry struct {
	// Name labels it in tables and plots. It is unique in a comparison.
	Name string
	// Settings give the method and its steps. The comparison replaces their
	// budgets, Seed and Workers, and refuses a Start, Callback, Monitor,
	// Checkpoint or Cluster.
	Settings solvers.Settings
}

// Options configures a comparison. Only a budget is required.
type Options struct {
	// Iterations or Time, but not both, is the budget of every run.
	Iterations int
	Time       time.Duration

	// Seeds is how many runs each entry gets, 5 by default. Their seeds count up
	// from FirstSeed, which is 1 by default.
	Seeds     int
	FirstSeed uint64
	// Start replaces the problem's initialisers of x, for every seed.
	Start model.Values

	// Score measures x, and by default gives the "objective" and "stationarity"
	// of a [solvers.Yardstick]. It must depend on x alone, and is called from
	// several goroutines at once. It should keep to one core, or it slows the
	// runs that are being timed beside it.
	Score func(ctx context.Context, x model.Values) ([]report.Metric, error)
	// Points is the most iterates of a run that are scored besides the start, 40
	// by default, and 1 scores only the last. They are spaced geometrically, or
	// with EqualSpacing equally over the budget, which suits linear axes.
	Points       int
	EqualSpacing bool

	// Parallel is how many runs go at once, each with one worker. GOMAXPROCS is
	// its default and its limit.
	Parallel int
	// Cluster, if set, divides the runs among processes that each make the same
	// call. All get the whole result, and only rank 0 uses Folder and Progress.
	Cluster solvers.Cluster
	// Folder, if set, keeps each run that ends, and supplies those that it
	// already has. Nothing in it is ever deleted.
	Folder string
	// Progress, if set, is told how much is done, from 0 to 1, by one goroutine
	// at a time. [report.Progress.Update] fits.
	Progress func(fraction float64, status string)
}

// Run gives every entry one run for each seed. All the runs of a seed start from
// the same x. The source may be nil if the problem has no data.
//
// A run that diverges or fails is no error: the result reports it. If ctx ends,
// or a run cannot be stored, Run returns the runs that it has with the error.
// The result is nil only if the comparison could not begin.
//
// A run in the Folder is one versioned JSON file. It is used only for the same method and version of it, settings,
// budget, grid of points, seed, start and its score, data and model, and is otherwise done anew beside the old
// file. One of an older format is migrated if all of those agree. Failed runs are tried again, and a damaged file
// is left alone, with a warning.
//
// Under a time budget with geometric spacing, half of the points lie between a thousandth of the budget and its
// end, and the rest at iterations that the seeds share. Scoring takes up to entries × seeds × Points calls, and a
// run holds up to Points copies of x.
//
// On a Cluster, each entry's runs are dealt evenly among the ranks, and each rank does Parallel of them at once.
// Rank 0 stores each run as it ends, so any number of ranks can go on after a kill. An interrupt on one rank stops
// all, and ranks with different comparisons are refused.
// Under a time budget, give the ranks equally fast machines.
func Run(ctx context.Context, problem model.Problem, source model.Source, entries []Entry, options Options) (*Result, error) {
	return runUnless(ctx, checkEntries(entries), problem, source, entries, options)
}

// runUnless takes any error in the entries, of which the other ranks must hear.
func runUnless(ctx context.Context, invalid error, problem model.Problem, source model.Source, entries []Entry, options Options) (*Result, error) {
	options, err := options.resolved()
	c := &comparison{problem: problem, source: source, entries: entries, options: options, transport: ranks.Of(options.Cluster)}
	if err := c.prepare(ctx, errors.Join(err, invalid)); err != nil {
		return nil, fmt.Errorf("compare: %w", err)
	}
	perform := c.perform
	if c.transport != nil {
		perform = c.divide
	}
	records, err := perform(ctx)
	if err != nil {
		err = fmt.Errorf("compare: %w", err)
	}
	return c.assemble(records), err
}

func (o Options) resolved() (Options, error) {
	for _, count := range []struct {
		name  string
		value int64
	}{
		{"Iterations", int64(o.Iterations)}, {"Time", int64(o.Time)}, {"Seeds", int64(o.Seeds)},
		{"Points", int64(o.Points)}, {"Parallel", int64(o.Parallel)},
	} {
		if count.value < 0 {
			return o, fmt.Errorf("the option %s is negative (%d)", count.name, count.value)
		}
	}
	if (o.Iterations == 0) == (o.Time == 0) {
		return o, fmt.Errorf("the budget is Iterations %d and Time %v: set exactly one of them in the options", o.Iterations, o.Time)
	}
	o.Seeds, o.FirstSeed, o.Points = cmp.Or(o.Seeds, 5), cmp.Or(o.FirstSeed, 1), cmp.Or(o.Points, 40)
	cores := runtime.GOMAXPROCS(0)
	o.Parallel = min(cmp.Or(o.Parallel, cores), cores)
	return o, nil
}

func checkEntries(entries []Entry) error {
	if len(entries) == 0 {
		return errors.New("there are no entries: give at least one")
	}
	for i, e := range entries {
		switch {
		case strings.TrimSpace(e.Name) == "" || strings.ContainsFunc(e.Name, unicode.IsControl):
			return fmt.Errorf("entry %d is named %q: give it one line of text as its Name", i, e.Name)
		case slices.ContainsFunc(entries[:i], func(other Entry) bool { return other.Name == e.Name }):
			return fmt.Errorf("two entries are named %q: rename one", e.Name)
		case e.Settings.Start != nil:
			return fmt.Errorf("entry %q has a Start, but all entries share one: move it to the options", e.Name)
		case e.Settings.Callback != nil:
			return fmt.Errorf("entry %q has a Callback: remove it, and use the options Score and Progress", e.Name)
		case e.Settings.Monitor.Metric != nil || e.Settings.Checkpoint.Path != "" || e.Settings.Cluster != nil:
			return fmt.Errorf("entry %q has a Monitor, a Checkpoint or a Cluster: remove it, and see the options Score, Folder and Cluster", e.Name)
		}
	}
	return nil
}

// settings returns what an entry's runs share: all but their seed, start and callback.
func (o Options) settings(e Entry) solvers.Settings {
	s := e.Settings
	s.Iterations, s.Time, s.InnerSteps, s.Seed, s.Workers = o.Iterations, o.Time, 0, 0, 1
	return s
}
