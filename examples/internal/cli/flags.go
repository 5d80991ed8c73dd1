package cli

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/examples/internal/presets"
	"github.com/csbo/csbo/solvers"
)

// compared are the methods of every figure but that on damping.
var (
	compared = append(slices.Clone(presets.Tuned), presets.Auto)
	methods  = append(slices.Clone(compared), presets.Undamped)
)

// options holds the shared flags. A zero leaves the example's default in place.
type options struct {
	input                 Input
	method, preset        string
	seed                  uint64
	iterations, contexts  int
	workers               int
	time                  time.Duration
	engine                autodiff.Engine
	outerStep, innerStep  float64
	out, load             string
	json, compare, search bool
	seeds, points         int
	// given lists the flags on the command line.
	given []string
}

func (o *options) declare(flags *flag.FlagSet) {
	o.input.declare(flags)
	flags.StringVar(&o.method, "method", "", "the `method`: auto (the default), penalty (Algorithm 1), rtmlmc (Algorithm 2),\n"+
		"rtmlmc-undamped (with a₁ = 1), or a baseline: hessian, hessian-dl, reduction or reduction-onehot")
	flags.StringVar(&o.preset, "preset", "default", "the `settings`: default, or paper for the printed ones, with rtmlmc as the default method")
	flags.Uint64Var(&o.seed, "seed", 1, "fixes the start of x and the solver's draws, and leaves the data as it is")
	flags.Var(count{&o.iterations}, "iterations", "stop after this `number` of outer iterations")
	flags.Var(duration{&o.time}, "time", "stop after this `duration` of solver time, such as 10s; alone, it lifts the default budget")
	flags.Var(count{&o.workers}, "workers", "the `number` of goroutines, which never changes the result (default: one for each CPU)")
	flags.Var(count{&o.contexts}, "contexts", "the `number` of contexts in a minibatch")
	flags.TextVar(&o.engine, "engine", autodiff.Compiled, "the `engine`: compiled or tape")
	flags.Var(Positive(&o.outerStep), "outer-step", "the `size` α₀ at which the outer step's schedule starts")
	flags.Var(Positive(&o.innerStep), "inner-step", "the `size` β₀ at which the inner step's schedule starts")
	flags.StringVar(&o.out, "out", "", "a `folder` for x.npz, history.csv and curves.png, or for a comparison's figures and runs")
	flags.StringVar(&o.input.Checkpoint, "checkpoint", "", "a `file` in which to keep the run, and from which to go on if it exists")
	flags.BoolVar(&o.json, "json", false, "print one JSON object on standard output, and the rest on standard error")

	flags.BoolVar(&o.compare, "compare", false, fmt.Sprintf("compare all methods under one budget (default %v a run), and draw the paper's figures", compareTime))
	flags.BoolVar(&o.search, "search", false, "repeat the search for the default steps, of -method or of every tuned method")
	flags.Var(count{&o.seeds}, "seeds", fmt.Sprintf("the `number` of seeds (default %d for -compare, %d for -search)", compareSeeds, searchSeeds))
	flags.Var(count{&o.points}, "points", "the `number` of iterates that -compare scores in each run (default: as in the paper)")
}

func (p Program) parse(args []string, stderr io.Writer) (options, error) {
	var o options
	flags := flag.NewFlagSet(p.Name, flag.ContinueOnError)
	flags.SetOutput(io.Discard) // The whole usage text would bury an error.
	o.declare(flags)
	if p.Apply != nil {
		flags.StringVar(&o.load, "load", "", "the -out `folder` of an earlier run, whose results for the rows of -data are printed; nothing is trained")
	}
	if p.Flags != nil {
		p.Flags(flags)
	}
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprintf(stderr, "Usage: %s [flags]\n\n%s\n\n", p.Name, p.About)
		flags.SetOutput(stderr)
		flags.PrintDefaults()
		return o, err
	case err != nil:
		return o, wrongCall{err}
	case flags.NArg() > 0:
		return o, WrongCall("unexpected argument %q: there are only flags, and a file goes after -data", flags.Arg(0))
	}
	flags.Visit(func(f *flag.Flag) { o.given = append(o.given, f.Name) })
	o.input.ColumnFlag, o.input.Workers, o.input.SkipGradient = o.anyOf(columnFlags...), o.workers, o.search
	if o.compare || o.search {
		o.input.Rough, o.input.Workers = true, 1 // Other runs are being timed beside a score.
	} else {
		o.input.OnlyAuto = o.single() == presets.Auto
	}
	return o, cmp.Or(o.checkValues(), o.checkMode(p.ApplyFlags))
}

// anyOf returns the first of the flags that was given, with its dash, or nothing.
func (o options) anyOf(names ...string) string {
	for _, name := range names {
		if slices.Contains(o.given, name) {
			return "-" + name
		}
	}
	return ""
}

func (o options) checkValues() error {
	switch {
	case o.method != "" && !slices.Contains(methods, o.method):
		return WrongCall("there is no method %q: use one of %s", o.method, strings.Join(methods, ", "))
	case o.preset != "default" && o.preset != "paper":
		return WrongCall("there is no preset %q: use default or paper", o.preset)
	case o.method == presets.Auto && (o.preset == "paper" || o.search):
		return WrongCall("auto has no settings to print or to search for: choose another -method")
	case o.input.Path == "" && o.input.ColumnFlag != "":
		return WrongCall("%s describes a CSV file: give one with -data", o.input.ColumnFlag)
	case o.input.CSV.NoHeader && o.input.CSV.HeaderLine > 0:
		return WrongCall("-no-header and -header-line contradict each other: give one")
	case (o.compare || o.search) && o.iterations > 0 && o.time > 0:
		return WrongCall("a comparison or a search has one budget: give -time or -iterations")
	case (o.compare || o.search) && o.seed == 0:
		return WrongCall("the seeds of a comparison or a search count up from -seed, which must be at least 1")
	}
	return nil
}

// checkMode refuses the flags that would be ignored.
func (o options) checkMode(applyFlags []string) error {
	mode, idle := "without -compare", o.anyOf("seeds", "points")
	switch {
	case o.load != "":
		mode, idle = "with -load", ""
		for _, name := range o.given {
			if !slices.Contains(slices.Concat(columnFlags, applyFlags, []string{"load", "data", "max-bytes"}), name) {
				idle = "-" + name
			}
		}
	case o.compare:
		mode, idle = "with -compare", o.anyOf("search", "method", "checkpoint", "outer-step", "inner-step")
	case o.search:
		mode, idle = "with -search", o.anyOf("preset", "points", "checkpoint", "outer-step", "inner-step")
	}
	if idle != "" {
		return WrongCall("%s has no use %s: leave it out", idle, mode)
	}
	return nil
}

// single is the method of a single run.
func (o options) single() string {
	if o.preset == "paper" {
		return cmp.Or(o.method, presets.RTMLMC)
	}
	return cmp.Or(o.method, presets.Auto)
}

// settings lays the flags over a method's preset.
func (o options) settings(p presets.Presets, method string) (solvers.Settings, error) {
	preset := p.Default
	if o.preset == "paper" {
		preset = p.Printed
	}
	s, err := preset(method)
	return o.over(s), err
}

// choices spells out the flags from which a single run's settings follow. Checkpoints store it.
func (o options) choices() string {
	return fmt.Sprintf("-method %s -preset %s -contexts %d -outer-step %g -inner-step %g", o.single(), o.preset, o.contexts, o.outerStep, o.innerStep)
}

func (o options) runsFolder() string { return filepath.Join(o.out, "runs") }

func (o options) hasBudget() bool { return o.iterations > 0 || o.time > 0 }

func (o options) over(s solvers.Settings) solvers.Settings {
	if o.hasBudget() {
		s.Iterations, s.Time, s.InnerSteps = o.iterations, o.time, 0
	}
	s.Seed, s.Engine, s.Workers = o.seed, o.engine, o.workers
	s.Contexts = cmp.Or(o.contexts, s.Contexts)
	s.OuterStep, s.InnerStep = startingAt(o.outerStep, s.OuterStep), startingAt(o.innerStep, s.InnerStep)
	return s
}

// startingAt scales a schedule, so that one flag serves whatever shape it has.
func startingAt(size float64, schedule solvers.Schedule) solvers.Schedule {
	switch {
	case size == 0:
		return schedule
	case schedule == nil:
		return solvers.Constant(size)
	}
	first := schedule(0)
	return func(i int) float64 { return size * (schedule(i) / first) }
}
