package steps

import (
	"context"
	"testing"
	"time"

	"gorgonia.org/tensor"

	"github.com/csbo/csbo/bench/internal/race"
	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

// rowWeights is data cleaning on one worker: x has a weight for each row, of which a context has 64 and a sample reads 16.
// It returns the time of one iteration of eight inner steps.
func rowWeights(b *testing.B, method solvers.Method, rows, contexts int) func() time.Duration {
	b.Helper()
	const pool, features = 4096, 8
	loss := func(y, eta model.Inputs, options ...losses.Option) node {
		return losses.Squared(ops.MatMul(eta.Get("a"), y.Get("w")), eta.Get("t"), options...)
	}
	problem := model.Problem{
		X: []model.Var{{Name: "weights", Shape: tensor.Shape{rows}}},
		Y: []model.Var{{Name: "w", Shape: tensor.Shape{features}}},
		F: func(_, y, eta, _ model.Inputs) node { return loss(y, eta) },
		G: func(x, y, eta, _ model.Inputs) node {
			return ops.Add(loss(y, eta, losses.Weights(ops.Sigmoid(ops.Gather(x.Get("weights"), eta.Get("row"))))), losses.L2(y.Get("w")))
		},
	}
	// Only x grows with the rows, so that the time is that of its gradient and not of fetching features.
	columns := model.Values{normal(pool, features), normal(pool), integers(rows, pool)}
	columns[0].Name, columns[1].Name, columns[2].Name = "a", "t", "row"
	contextOf := make([]int, pool)
	for row := range contextOf {
		contextOf[row] = row / 64
	}
	source, err := datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{{Columns: columns, Contexts: contextOf, Batch: 16}}})
	if err != nil {
		b.Fatal(err)
	}
	estimator, err := solvers.NewEstimator(problem, source, solvers.Settings{Method: method, Contexts: contexts, Workers: 1})
	if err != nil {
		b.Fatal(err)
	}
	x := model.NewValues(model.Field{Name: "weights", Shape: tensor.Shape{rows}})
	return func() time.Duration {
		began := time.Now()
		if _, err := estimator.Estimate(context.Background(), x, 8); err != nil {
			b.Fatal(err)
		}
		return time.Since(began)
	}
}

// BenchmarkGather compares an x of a million elements behind a Gather with one of ten thousand. An iteration still
// makes a few passes over x, so it reports what one more context costs, and also a context's share of a minibatch of 1,024.
func BenchmarkGather(b *testing.B) {
	for name, method := range map[string]solvers.Method{
		"Penalty": solvers.Penalty{}, "Sampled": solvers.Auto{Steps: 8}, "Exact": solvers.Auto{Way: solvers.Exact},
	} {
		b.Run(name, func(b *testing.B) { compareSizes(b, method) })
	}
}

func compareSizes(b *testing.B, method solvers.Method) {
	b.Helper()
	const few, many = 64, 1024
	runs := []func() time.Duration{rowWeights(b, method, 1e4, few), rowWeights(b, method, 1e4, many), rowWeights(b, method, 1e6, few), rowWeights(b, method, 1e6, many)}
	times := make([][]float64, len(runs))
	for b.Loop() {
		for i, run := range runs {
			times[i] = append(times[i], float64(run()))
		}
	}
	small, large := (race.Median(times[1])-race.Median(times[0]))/(many-few), (race.Median(times[3])-race.Median(times[2]))/(many-few)
	b.ReportMetric(small, "ns/context-1e4")
	b.ReportMetric(large, "ns/context-1e6")
	b.ReportMetric(large/small, "ratio")
	b.ReportMetric(race.Median(times[3])/race.Median(times[1]), "ratio-of-1024")
	b.ReportMetric(race.Median(times[2])-few*large, "ns/iteration-1e6")
}
