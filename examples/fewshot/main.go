// Command fewshot trains a convolutional network to tell new classes apart from one image of each.
// It runs on the built-in digits, or with -data on Omniglot.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/csbo/csbo/solvers"
)

type options struct {
	data, out string
	time      time.Duration
	seed      uint64
	json      bool
}

type score struct {
	TestError float64 `json:"test_error"`
}

type summary struct {
	Episodes int64   `json:"episodes"`
	Seconds  float64 `json:"seconds"`
	Initial  score   `json:"initial"`
	Final    score   `json:"final"`
}

func main() {
	var o options
	flag.StringVar(&o.data, "data", "", "a `folder` with Omniglot's all_runs.zip and images_background*.zip (default: the built-in digits)")
	flag.DurationVar(&o.time, "time", 5*time.Second, "how long to train")
	flag.Uint64Var(&o.seed, "seed", 0, "the seed of the network's start and of the episodes")
	flag.StringVar(&o.out, "out", "", "a `folder` in which to save the network, as x.npz")
	flag.BoolVar(&o.json, "json", false, "print the result as JSON")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() > 0 {
		log.Fatalf("%q is not a flag: give a folder of data with -data", flag.Arg(0))
	}
	if err := run(context.Background(), o, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, o options, w io.Writer) error {
	if o.time <= 0 {
		return fmt.Errorf("-time is %v, and must be positive, such as 150s", o.time)
	}
	d, err := load(o.data)
	if err != nil {
		return err
	}
	if o.out != "" { // A bad folder should not cost a whole run.
		if err := os.MkdirAll(o.out, 0o777); err != nil {
			return err
		}
	}
	problem := newProblem(d.side, d.ways)
	result, err := train(ctx, problem, d.episodes, o.time, o.seed)
	if err != nil {
		return err
	}
	if o.out != "" {
		if err := solvers.SaveX(filepath.Join(o.out, "x.npz"), result.X); err != nil {
			return err
		}
	}

	s := summary{Episodes: result.Counts.Contexts, Seconds: result.Elapsed.Seconds()}
	untrained, err := solvers.InitialX(problem, o.seed)
	if err != nil {
		return err
	}
	if s.Initial.TestError, err = testError(ctx, problem, untrained, d.runs); err != nil {
		return err
	}
	if s.Final.TestError, err = testError(ctx, problem, result.X, d.runs); err != nil {
		return err
	}
	if o.json {
		return json.NewEncoder(w).Encode(s)
	}
	_, err = fmt.Fprintf(w, "trained on %d episodes in %.1f s\nwrong in %d runs of %d new classes, one image of each: %.1f%% (untrained: %.1f%%)\n",
		s.Episodes, s.Seconds, len(d.runs), d.ways, 100*s.Final.TestError, 100*s.Initial.TestError)
	return err
}

func load(folder string) (data, error) {
	if folder == "" {
		return loadDigits()
	}
	return loadOmniglot(folder)
}
