// Command fewshot trains a convolutional network to tell new classes apart from one image of each.
// It runs on the built-in digits, or with -data on Omniglot.
//
// The network has four blocks: a 3×3 convolution with 32 filters, a group normalisation, a ReLU and, in the first
// three, a max pooling. f is the head's cross-entropy on two more images of each class. In training, each quarter
// turn and mirror image of a class is a class of its own.
//
// The digits are enlarged to 16×16. It trains on 5-way episodes of 0 to 4, and scores on 200 one-shot runs of 5 to
// 9. Omniglot is reduced to 28×28. It trains on 20-way episodes of every images_background*.zip in the folder, and
// scores on the 20 one-shot runs of all_runs.zip, which take no part in any choice.
//
// Auto solves each head exactly. The features are fixed within an episode, so the network runs once forward and
// once backward. Adam takes one step for each episode, at a rate of 0.002 that falls after half of the time. How
// many episodes fit in the time varies, so a seed does not fix the result. -json prints episodes and seconds, and
// test_error under initial and final.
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
