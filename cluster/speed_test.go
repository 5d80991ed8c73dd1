//go:build mpi

package cluster

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/csbo/csbo/internal/parallel"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/solvers"
)

var timedMethods = map[string]solvers.Settings{
	"auto":    {Iterations: 60},
	"penalty": {Method: solvers.Penalty{}, Iterations: 60},
	"rtmlmc":  {Method: solvers.RTMLMC{}, Iterations: 150},
}

// timeIterations prints the solver's seconds for each iteration of 64 contexts of the 512×10 model.
func timeIterations(w *World) error {
	problem, source, err := testcases.OverlappingClasses(512, 10, 1)
	if err != nil {
		return err
	}
	settings := timedMethods[os.Args[1]]
	settings.Contexts, settings.Workers, settings.Cluster = 64, 1, w
	result, err := solvers.Minimize(context.Background(), problem, source, settings)
	if err == nil && w.Rank() == 0 {
		fmt.Println(result.Elapsed.Seconds() / float64(result.Iterations))
	}
	return err
}

// timeExchanges prints the median seconds of joining one vector from each rank.
func timeExchanges(w *World) error {
	size, err := strconv.Atoi(os.Args[1])
	if err != nil {
		return err
	}
	sum, term := parallel.NewSumAcross(w.job, w.Size(), size, 1), make([]float64, size)
	times := make([]float64, 200)
	for i := range times {
		_ = sum.Compute(func(int, int, int) ([]float64, error) { return term, nil })
		start := time.Now()
		if _, err := sum.Join(new([parallel.TallySize]float64)); err != nil {
			return err
		}
		times[i] = time.Since(start).Seconds()
	}
	if w.Rank() == 0 {
		fmt.Println(median(times))
	}
	return nil
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func seconds(b *testing.B, size int, name, argument string) (value float64) {
	if _, err := fmt.Sscan(scenario(b, size, name, argument).output(b), &value); err != nil {
		b.Fatal(err)
	}
	return value
}

// BenchmarkTwoRanks alternates one rank and two, each with one worker, and reports medians.
func BenchmarkTwoRanks(b *testing.B) {
	for _, method := range []string{"auto", "penalty", "rtmlmc"} {
		b.Run(method, func(b *testing.B) {
			var ones, ratios []float64
			for b.Loop() {
				one := seconds(b, 1, "speed", method)
				ones, ratios = append(ones, one), append(ratios, one/seconds(b, 2, "speed", method))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(1e3*median(ones), "ms/iteration-alone")
			b.ReportMetric(median(ratios), "speed-up")
			b.ReportMetric(slices.Min(ratios), "least")
			b.ReportMetric(slices.Max(ratios), "most")
		})
	}
}

// BenchmarkExchange is one iteration's traffic between two ranks, by the numbers in its vector.
func BenchmarkExchange(b *testing.B) {
	for _, size := range []string{"1", "5120", "10240", "1000000"} {
		b.Run(size, func(b *testing.B) {
			var times []float64
			for b.Loop() {
				times = append(times, seconds(b, 2, "exchange", size))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(1e6*median(times), "µs/exchange")
		})
	}
}
