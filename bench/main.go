// Command bench times the solver through its public API, drawing of samples
// included, in nanoseconds for each inner step: one update of y and of every
// running z, for one context.
//
//	go run ./bench [-json] [WORKLOAD…]
//	go run ./bench -against python3 [WORKLOAD…]
//
// The second form alternates with the JAX peers in this folder, and prints the
// ratios. With no workloads it runs the paper's, "others" runs nine other models,
// and "all" runs both and whole runs of Algorithm 2.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/csbo/csbo/autodiff"
)

func main() {
	var o options
	flag.Float64Var(&o.seconds, "seconds", 0.5, "timing budget for each workload")
	flag.IntVar(&o.workers, "workers", 0, "goroutines to use; 0 means one for each processor")
	flag.TextVar(&o.engine, "engine", autodiff.Compiled, "compiled or tape")
	asJSON := flag.Bool("json", false, "print one object, as the peer does")
	python := flag.String("against", "", "a `python` with JAX installed, to compare with")
	runs := flag.Int("runs", 5, "alternating runs of each side, with -against")
	flag.Parse()

	chosen, err := choose(flag.Args())
	if err == nil && *runs < 1 {
		err = fmt.Errorf("-runs is %d, and must be at least 1", *runs)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if *python != "" {
		err = compare(os.Stdout, *python, chosen, o, *runs)
	} else {
		err = report(chosen, o, *asJSON)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func choose(names []string) ([]workload, error) {
	against := func(peer string) []workload {
		return slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool { return w.peer != peer })
	}
	switch strings.Join(names, " ") {
	case "":
		return against(mainPeer), nil
	case "others":
		return against(othersPeer), nil
	case "all":
		return workloads, nil
	}
	var known []string
	for _, w := range workloads {
		known = append(known, w.name)
	}
	var chosen []workload
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("there is no workload %q: choose all, others, or from %s", name, strings.Join(known, ", "))
		}
		chosen = append(chosen, workloads[i])
	}
	return chosen, nil
}

func report(chosen []workload, o options, asJSON bool) error {
	times := map[string]float64{}
	for _, w := range chosen {
		ns, err := w.measure(o)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		times[w.name] = math.Round(10*ns) / 10
		if !asJSON {
			fmt.Printf("%-24s %12.1f ns for each inner step\n", w.name, ns)
		}
	}
	if !asJSON {
		return nil
	}
	return json.NewEncoder(os.Stdout).Encode(times)
}
