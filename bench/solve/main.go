// Command solve races the default method against JAX on six problems, by the CPU
// time on one core until 0.1% of the gap F(x₀) − F* is left (10% on yaz).
//
//	go run ./bench/solve -against python3 -data FOLDER [PROBLEM…]
//
// The problems are yaz, logistic, vowels, fewshot, stream and scales. The first
// three read yaz.csv, bike-hour.csv and vowel-context.data from the folder.
//
// The last line gives JAX's time over ours, from medians of three runs, or 0 where
// we miss the target. JAX's compiling is left out, and ours is counted.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

type options struct {
	python, data, cache string
	seconds             float64
	seed                uint64
}

func main() {
	var o options
	flag.StringVar(&o.python, "against", "python3", "a `python` with JAX and SciPy")
	flag.StringVar(&o.data, "data", os.Getenv("CSBO_DATA"), "the `folder` of the real data, by default $CSBO_DATA")
	flag.StringVar(&o.cache, "cache", filepath.Join("out", "solve"), "the `folder` that keeps each problem's arrays and F* once they are made")
	flag.Float64Var(&o.seconds, "seconds", 5, "the CPU `time` after which one of our runs gives up")
	flag.Uint64Var(&o.seed, "seed", 0, "run only our side, once with this `seed`, and print its seconds and the gap left")
	flag.Parse()

	chosen, err := choose(flag.Args())
	if !(o.seconds > 0 && o.seconds <= 1e6) {
		err = errors.Join(err, fmt.Errorf("-seconds is %v, and must be above 0 and at most a million", o.seconds))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "solve:", err)
		os.Exit(2)
	}
	if err := o.race(os.Stdout, chosen); err != nil {
		fmt.Fprintln(os.Stderr, "solve:", err)
		os.Exit(1)
	}
}

func choose(names []string) (chosen []problem, err error) {
	if len(names) == 0 {
		return problems, nil
	}
	var known []string
	for _, p := range problems {
		known = append(known, p.name)
	}
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("there is no problem %q: choose from %q, after any flags", name, known)
		}
		chosen = append(chosen, problems[i])
	}
	return chosen, nil
}
