package main

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/solvers"
)

// workload is a model and a way to run it. The peers define the same ones.
type workload struct {
	name     string
	peer     string
	task     func() (task, error)
	contexts int
	// steps is the length of one inner loop. Zero means a whole run of Algorithm 2.
	steps int
}

const (
	mainPeer   = "jax_peer.py"
	othersPeer = "jax_others.py"
	solverPeer = "jax_solver.py"
)

var workloads = []workload{
	{"meta-rows1", mainPeer, meta(512, 1), 1, 2048},
	{"meta-rows32", mainPeer, meta(512, 32), 1, 512},
	{"meta-rows1-contexts10", mainPeer, meta(512, 1), 10, 256},
	{"meta-rows32-contexts10", mainPeer, meta(512, 32), 10, 64},
	{"wdro", mainPeer, wdro, 1, 2048},
	{"wdro-contexts10", mainPeer, wdro, 10, 512},
	{"shrinkage", mainPeer, shrinkage, 1, 65536},
	{"logistic", othersPeer, logistic, 1, 2048},
	{"tanh-mlp", othersPeer, tanhMLP, 1, 2048},
	{"frozen-mlp", othersPeer, frozenMLP, 1, 128},
	{"large-product", othersPeer, largeProduct, 1, 16},
	{"tiny", othersPeer, tiny, 1, 32768},
	{"tiny-contexts64", othersPeer, tiny, 64, 1024},
	{"elementwise", othersPeer, elementwise, 1, 256},
	{"embedding", othersPeer, embedding, 1, 256},
	{"conv", othersPeer, conv, 1, 64},
	{"solver-meta", solverPeer, meta(512, 1), 10, 0},
	{"solver-wdro", solverPeer, wdro, 10, 0},
}

// options are how a workload is timed.
type options struct {
	seconds float64
	workers int
	engine  autodiff.Engine
}

// trial does a workload once, and returns its time for each inner step.
type trial func() (ns float64, err error)

func (w workload) prepare(o options) (trial, error) {
	t, err := w.task()
	if err != nil {
		return nil, err
	}
	settings := solvers.Settings{InnerStep: solvers.Harmonic(t.beta0, 1), Contexts: w.contexts, Workers: o.workers, Engine: o.engine}
	if w.steps == 0 {
		return func() (float64, error) {
			result, err := solvers.Minimize(context.Background(), t.problem, t.source, wholeRun(settings))
			return float64(result.Elapsed) / float64(result.Counts.InnerSteps), err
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
		return float64(time.Since(began)) / float64(estimate.Counts.InnerSteps), err
	}, err
}

func wholeRun(settings solvers.Settings) solvers.Settings {
	settings.Method = solvers.RTMLMC{Lambda0: 2, MaxLevel: 10, Threshold: 7, Damping: 0.05}
	settings.Iterations, settings.OuterStep = 1000, solvers.Constant(0.001)
	return settings
}

// levels lists the draws of a whole run, which depend on the seed alone, for the peer to follow.
func levels() ([]int, error) {
	t, err := shrinkage()
	if err != nil {
		return nil, err
	}
	var drawn []int
	settings := wholeRun(solvers.Settings{Callback: func(p solvers.Progress) error {
		drawn = append(drawn, p.Level)
		return nil
	}})
	_, err = solvers.Minimize(context.Background(), t.problem, t.source, settings)
	return drawn, err
}

// measure follows the peer: one trial to warm up, then the median of at least three.
func (w workload) measure(o options) (float64, error) {
	run, err := w.prepare(o)
	if err != nil {
		return 0, err
	}
	if _, err := run(); err != nil {
		return 0, err
	}
	var times []float64
	for began := time.Now(); len(times) < 3 || time.Since(began).Seconds() < o.seconds; {
		ns, err := run()
		if err != nil {
			return 0, err
		}
		times = append(times, ns)
	}
	return median(times), nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
