// Command bench times csbo through its public API, and races it against the peers in bench/peers.
//
//	go run ./bench [-against PYTHON] [SUITE | CASE | SUITE/CASE…]
//
// It prints the tables of docs/performance.md, one for each suite:
//
//	paper, others  an inner step of the paper's models, and of nine others
//	algorithm2     the same within a whole run of Algorithm 2
//	solve          the time to a solution
//	large          large and sparse problems
//	eval, grad     one op by Function.Eval, and its gradient in an inner step
//	read           files, and nearest neighbours
//
// The default is paper, and "all" is the first three. The peer makes the data of the rest, so their first run needs -against.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/bench/internal/large"
	"github.com/csbo/csbo/bench/internal/race"
	"github.com/csbo/csbo/bench/internal/single"
	"github.com/csbo/csbo/bench/internal/solve"
	"github.com/csbo/csbo/bench/internal/steps"
)

var suites = []race.Suite{steps.Paper, steps.Others, steps.Algorithm2, solve.Suite, large.Suite, single.Eval, single.Grad, single.Read}

type options struct {
	race.Job
	python, data string
	runs         int
	asJSON       bool
}

func main() {
	var o options
	flag.StringVar(&o.python, "against", "", "a `python` with the packages of bench/environment.yml, to race against")
	flag.IntVar(&o.runs, "runs", 3, "alternating runs of each side, with -against")
	flag.StringVar(&o.data, "data", os.Getenv("CSBO_DATA"), "the `folder` of the real data, by default $CSBO_DATA")
	flag.StringVar(&o.Folder, "cache", filepath.Join("out", "bench"), "the `folder` that keeps each case's data once it is made")
	flag.Float64Var(&o.Seconds, "seconds", 0.25, "how long to repeat a short trial")
	flag.Uint64Var(&o.Seed, "seed", 1, "the seed of the first run")
	flag.IntVar(&o.Workers, "workers", 0, "goroutines for the steps; 0 means one for each processor")
	flag.TextVar(&o.Engine, "engine", autodiff.Compiled, "compiled or tape, for the steps")
	flag.BoolVar(&o.asJSON, "json", false, "print csbo's nanoseconds as one object, as the peers do")
	flag.Parse()

	chosen, err := choose(flag.Args())
	switch {
	case o.runs < 1:
		err = fmt.Errorf("-runs is %d, and must be at least 1", o.runs)
	case !(o.Seconds >= 0 && o.Seconds <= 3600):
		err = fmt.Errorf("-seconds is %v, and must be from 0 to 3600", o.Seconds)
	case o.asJSON && o.python != "":
		err = fmt.Errorf("-json times csbo alone: leave out -against %s", o.python)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if err := o.report(os.Stdout, chosen); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// choose returns suites with only the cases that are named.
func choose(names []string) (chosen []race.Suite, err error) {
	switch strings.Join(names, " ") {
	case "":
		return suites[:1], nil
	case "all":
		return suites[:3], nil
	}
	for _, name := range names {
		s, err := find(name)
		if err != nil {
			return nil, err
		}
		if last := len(chosen) - 1; last >= 0 && chosen[last].Name == s.Name {
			chosen[last].Cases = slices.Concat(chosen[last].Cases, s.Cases)
		} else {
			chosen = append(chosen, s)
		}
	}
	return chosen, nil
}

// find takes a case's bare name for that of the first suite that has one.
func find(name string) (race.Suite, error) {
	var known strings.Builder
	for _, s := range suites {
		if s.Name == name {
			return s, nil
		}
		fmt.Fprintf(&known, "\n  %s:", s.Name)
		for _, c := range s.Cases {
			if name == c.Name || name == s.Name+"/"+c.Name {
				s.Cases = []race.Case{c}
				return s, nil
			}
			fmt.Fprint(&known, " ", c.Name)
		}
	}
	return race.Suite{}, fmt.Errorf("there is no suite or case %q: after any flags, choose from%s", name, &known)
}
