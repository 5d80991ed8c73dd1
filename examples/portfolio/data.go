package main

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
)

// The first signal is always 1.
const assets, signals = 8, 4

// history has a row for each day.
type history struct{ signals, returns *mat.Dense }

// simulate draws a market, and days of it. An asset's mean return is a power of a linear
// function of the signals, so a linear forecast can be right only if the degree is 1.
func simulate(seed uint64, degree, days int) history {
	rng := rand.New(rand.NewPCG(seed, 0))
	loadings := mat.NewDense(signals, assets, nil)
	loadings.Apply(func(int, int, float64) float64 { return rng.NormFloat64() / 5 }, loadings)
	h := history{mat.NewDense(days, signals, nil), mat.NewDense(days, assets, nil)}
	h.signals.Apply(func(_, j int, _ float64) float64 {
		if j == 0 {
			return 1
		}
		return rng.NormFloat64()
	}, h.signals)
	h.returns.Mul(h.signals, loadings)
	h.returns.Apply(func(_, _ int, v float64) float64 { return math.Pow(1+v, float64(degree)) - 1 + rng.NormFloat64()/2 }, h.returns)
	return h
}

func (h history) days(first, end int) history {
	return history{mat.DenseCopyOf(h.signals.Slice(first, end, 0, signals)), mat.DenseCopyOf(h.returns.Slice(first, end, 0, assets))}
}

// table makes each day a context, whose one row is its returns.
func (h history) table() (*datasets.Table, error) {
	days := make([]int, h.signals.RawMatrix().Rows)
	for i := range days {
		days[i] = i
	}
	return datasets.NewTable(datasets.TableSpec{
		Xi: named("signals", h.signals), Parts: []datasets.Part{{Columns: named("returns", h.returns), Contexts: days}},
	})
}

// leastSquares is the forecast with the least squared error.
func (h history) leastSquares() (model.Values, error) {
	var forecast mat.Dense
	err := forecast.Solve(h.signals, h.returns)
	return named("forecast", &forecast), err
}

func named(name string, m *mat.Dense) model.Values {
	raw := m.RawMatrix()
	return model.Values{{Name: name, Shape: []int{raw.Rows, raw.Cols}, Data: raw.Data}}
}
