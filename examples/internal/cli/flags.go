package cli

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/solvers"
)

// options holds the shared flags. A zero leaves the example's default in place.
type options struct {
	input                Input
	method               string
	seed                 uint64
	iterations, contexts int
	time                 time.Duration
	engine               autodiff.Engine
	outerStep, innerStep float64
	out                  string
	json                 bool
}

func (o *options) declare(flags *flag.FlagSet) {
	flags.StringVar(&o.method, "method", "rtmlmc", "the `method`: penalty (Algorithm 1) or rtmlmc (Algorithm 2)")
	flags.Uint64Var(&o.seed, "seed", 1, "fixes the start of x and the solver's draws, and leaves the data as it is")
	flags.Var(count{&o.iterations}, "iterations", "stop after this `number` of outer iterations")
	flags.Var(duration{&o.time}, "time", "stop after this `duration` of solver time, such as 10s; alone, it lifts the default of -iterations")
	flags.Var(count{&o.input.Workers}, "workers", "the `number` of goroutines, which never changes the result (default: one for each CPU)")
	flags.Var(count{&o.contexts}, "contexts", "the `number` of contexts in a minibatch")
	flags.TextVar(&o.engine, "engine", autodiff.Compiled, "the `engine`: compiled or tape")
	flags.Var(Positive(&o.outerStep), "outer-step", "the `size` α₀ at which the outer step's schedule starts")
	flags.Var(Positive(&o.innerStep), "inner-step", "the `size` β₀ at which the inner step's schedule starts")
	flags.StringVar(&o.input.Path, "data", "", "a `file` to use instead of the built-in data")
	flags.Var(names{&o.input.Drop}, "drop", "the `columns` of a CSV file to leave out, such as date,year")
	flags.StringVar(&o.out, "out", "", "a `folder` for x.npz, history.csv and curves.png")
	flags.BoolVar(&o.json, "json", false, "print one JSON object on standard output, and the rest on standard error")
}

func (p Program) parse(args []string, stderr io.Writer) (options, error) {
	var o options
	flags := flag.NewFlagSet(p.Name, flag.ContinueOnError)
	flags.SetOutput(io.Discard) // The whole usage text would bury an error.
	o.declare(flags)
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
	case o.input.Path == "" && len(o.input.Drop) > 0:
		return o, WrongCall("-drop names columns of a CSV file: give one with -data")
	}
	return o, nil
}

// settings lays the flags over the chosen method's defaults.
func (o options) settings(defaults map[string]solvers.Settings) (solvers.Settings, error) {
	s, ok := defaults[o.method]
	if !ok {
		return s, WrongCall("there is no method %q: use one of %s", o.method, strings.Join(slices.Sorted(maps.Keys(defaults)), ", "))
	}
	if o.iterations > 0 || o.time > 0 {
		s.Iterations, s.Time = o.iterations, o.time
	}
	s.Seed, s.Engine, s.Workers = o.seed, o.engine, o.input.Workers
	s.Contexts = cmp.Or(o.contexts, s.Contexts)
	s.OuterStep, s.InnerStep = startingAt(o.outerStep, s.OuterStep), startingAt(o.innerStep, s.InnerStep)
	return s, nil
}

// startingAt scales a schedule, so that one flag serves whatever shape it has.
func startingAt(size float64, schedule solvers.Schedule) solvers.Schedule {
	if size == 0 {
		return schedule
	}
	first := schedule(0)
	return func(i int) float64 { return size * (schedule(i) / first) }
}
