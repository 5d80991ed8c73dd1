// Package steps times an inner step, drawing of samples included: one update of y and of every running z, for one context.
package steps

import (
	"context"
	"math"
	"time"

	"github.com/csbo/csbo/bench/internal/race"
	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers"
)

// workload is a model and a way to run it. The peers define the same ones.
type workload struct {
	name, about string
	task        func() (task, error)
	contexts    int
	// steps is the length of one inner loop. Zero means a whole run of Algorithm 2.
	steps int
}

var (
	paper = []workload{
		{"meta-rows1", "512×10 logistic, one row", meta(512, 1), 1, 2048},
		{"meta-rows32", "", meta(512, 32), 1, 512},
		{"meta-rows1-contexts10", "", meta(512, 1), 10, 256},
		{"meta-rows32-contexts10", "", meta(512, 32), 10, 64},
		{"wdro", "100-64-32-1 network", wdro, 1, 2048},
		{"wdro-contexts10", "", wdro, 10, 512},
		{"shrinkage", "four numbers, and not in the mean", shrinkage, 1, 65536},
	}
	others = []workload{
		{"logistic", "300×7, 5 rows", logistic, 1, 2048},
		{"tanh-mlp", "37-19-3, 4 rows", tanhMLP, 1, 2048},
		{"frozen-mlp", "a head on a 784-256-64 network, 25 rows", frozenMLP, 1, 128},
		{"large-product", "1024×256, 128 rows", largeProduct, 1, 16},
		{"tiny", "eight numbers, one row", tiny, 1, 32768},
		{"tiny-contexts64", "", tiny, 64, 1024},
		{"elementwise", "10,000 numbers", elementwise, 1, 256},
		{"embedding", "64 rows of 20,000×16", embedding, 1, 256},
		{"conv", "eight 3×3 filters, four 12×12 images", conv, 1, 64},
	}
	algorithm2 = []workload{{"solver-meta", "", meta(512, 1), 10, 0}, {"solver-wdro", "", wdro, 10, 0}}
)

// The paper's models, nine others, and the paper's within whole runs of Algorithm 2.
var (
	Paper      = suite("paper", paper)
	Others     = suite("others", others)
	Algorithm2 = suite("algorithm2", algorithm2)
)

func suite(name string, workloads []workload) race.Suite {
	s := race.Suite{Name: name, Peer: "JAX"}
	for _, w := range workloads {
		c := race.Case{Name: w.name, About: w.about, Apart: w.name == "shrinkage", Time: w.time}
		if w.steps == 0 {
			c.Prepare = saveLevels
		}
		s.Cases = append(s.Cases, c)
	}
	return s
}

func (w workload) time(job race.Job) (float64, error) {
	trial, err := w.prepare(job)
	if err != nil {
		return 0, err
	}
	return job.Repeat(trial)
}

// prepare returns a trial, which does the workload once and gives its seconds for each inner step.
func (w workload) prepare(job race.Job) (func() (float64, error), error) {
	t, err := w.task()
	if err != nil {
		return nil, err
	}
	settings := solvers.Settings{InnerStep: solvers.Harmonic(t.beta0, 1), Contexts: w.contexts, Workers: job.Workers, Engine: job.Engine}
	if w.steps == 0 {
		return func() (float64, error) {
			result, err := solvers.Minimize(context.Background(), t.problem, t.source, wholeRun(settings))
			return result.Elapsed.Seconds() / float64(result.Counts.InnerSteps), err
		}, nil
	}

	// Iteration k of Algorithm 1 is an inner loop of k steps, here with the peer's λ.
	const lambda = 20
	settings.Method = solvers.Penalty{Lambda0: lambda / math.Pow(float64(w.steps+1), 0.25)}
	estimator, err := solvers.NewEstimator(t.problem, t.source, settings)
	if err != nil {
		return nil, err
	}
	x, err := solvers.InitialX(t.problem, 0)
	return func() (float64, error) {
		began := time.Now()
		estimate, err := estimator.Estimate(context.Background(), x, w.steps)
		return time.Since(began).Seconds() / float64(estimate.Counts.InnerSteps), err
	}, err
}

func wholeRun(settings solvers.Settings) solvers.Settings {
	settings.Method = solvers.RTMLMC{Lambda0: 2, MaxLevel: 10, Threshold: 7, Damping: 0.05}
	settings.Iterations, settings.OuterStep = 1000, solvers.Constant(0.001)
	return settings
}

// saveLevels writes the draws of a whole run, which depend on the seed alone, for the peer to follow.
func saveLevels(job race.Job) error {
	t, err := shrinkage()
	if err != nil {
		return err
	}
	var drawn []float64
	settings := wholeRun(solvers.Settings{Callback: func(p solvers.Progress) error {
		drawn = append(drawn, float64(p.Level))
		return nil
	}})
	if _, err = solvers.Minimize(context.Background(), t.problem, t.source, settings); err != nil {
		return err
	}
	return datasets.SaveNPZ(job.File(".npz"), model.Values{datasets.Vector("levels", drawn)})
}
