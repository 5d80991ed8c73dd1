package main

import (
	"context"
	"slices"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/examples/internal/cli"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers"
)

// crossValidate cuts the training rows into blocks of time, and deals those to four folds in turn. Each fold's
// network trains without its rows, which choose when to stop. Neighbouring days are alike, so validation
// rows picked at random would reward a network for memorising them.
func crossValidate(data *demandData, c costs, network orderer) (all []cli.Fold, err error) {
	const blocks, folds, patience = 20, 4, 15
	rows := datasets.OneGroup(len(data.training.demands)).Rows()
	for fold := range min(folds, len(rows)) {
		inFold := func(row int) bool { return row*min(blocks, len(rows))/len(rows)%folds == fold }
		source, err := data.table(data.training.take(slices.DeleteFunc(slices.Clone(rows), inFold)))
		if err != nil {
			return nil, err
		}
		validation := data.training.take(slices.DeleteFunc(slices.Clone(rows), func(row int) bool { return !inFold(row) }))
		all = append(all, cli.Fold{Source: source, Monitor: solvers.Monitor{Patience: patience,
			Metric: func(_ context.Context, x model.Values) (float64, error) { return c.of(network.rule(x), validation) },
		}})
	}
	return all, nil
}

// stepsOfFold is Auto's budget in inner steps, about 30 passes over a fold's rows. After that the
// validation cost still creeps down by chance, while the network grows worse at later times.
func stepsOfFold(rows int) int64 {
	const perRow, fewest, most = 400, 200_000, 1_000_000
	return int64(min(max(perRow*rows, fewest), most))
}
