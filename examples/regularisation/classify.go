package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers"
)

// patience is the number of steps without a gain on the stopping rows that ends the run.
const patience = 5

// classify starts from the best single ridge weight, and gives each feature its own for as long as that helps on other rows.
func classify(out io.Writer, f files, settings solvers.Settings) error {
	c, err := f.load(settings.Seed)
	if err != nil {
		return err
	}
	single, err := c.bestSingle()
	if err != nil {
		return err
	}
	source, err := c.table(c.judge)
	if err != nil {
		return err
	}
	stopping, err := c.yardstick(c.stop)
	if err != nil {
		return err
	}
	settings.Monitor = solvers.Monitor{Patience: patience, Metric: func(ctx context.Context, x model.Values) (float64, error) {
		score, err := stopping.Score(ctx, x)
		return score.Objective, err
	}}
	result, err := solvers.Minimize(context.Background(), newClassifier(c.features, c.classes, single), source, settings)
	if err != nil {
		return err
	}
	warn(result)

	test, err := c.yardstick(c.test)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%d features and %d classes. %d rows fit the classifier, %d judge the ridge weights, and %d stop the run.\n\n",
		c.features, c.classes, len(c.fit.Groups.Rows()), len(c.judge.Groups.Rows()), len(c.stop.Groups.Rows()))
	fmt.Fprintf(out, "%-28s %10s %10s\n", "Ridge weights", "Test loss", "Test error")
	for i, x := range []model.Values{c.uniform(single), result.X} {
		score, err := test.Score(context.Background(), x)
		if err != nil {
			return err
		}
		name := []string{fmt.Sprintf("the best single one, %.2g", single), "one for each feature"}[i]
		fmt.Fprintf(out, "%-28s %10.4f %9.1f%%\n", name, score.Objective, 100*score.Metrics["error"])
	}
	return nil
}

// bestSingle lowers one weight by factors of √10 until the loss rises, on all the rows that the other method may use.
func (c corpus) bestSingle() (best float64, err error) {
	const mostTrials = 20
	both := c.judge
	both.Groups = datasets.Groups{{Rows: slices.Concat(c.judge.Groups.Rows(), c.stop.Groups.Rows())}}
	yardstick, err := c.yardstick(both)
	if err != nil {
		return 0, err
	}
	ridge, least := cmp.Or(c.meanSquare(), 1), math.Inf(1)
	for range mostTrials {
		score, err := yardstick.Score(context.Background(), c.uniform(ridge))
		if err != nil || score.Objective >= least {
			return best, err
		}
		best, least, ridge = ridge, score.Objective, ridge/math.Sqrt(10)
	}
	return best, nil
}

// uniform is the x that gives every feature one weight.
func (c corpus) uniform(ridge float64) model.Values {
	return model.Values{{Name: "log_ridge", Shape: []int{c.features, 1}, Data: slices.Repeat([]float64{math.Log(ridge)}, c.features)}}
}

// yardstick fits the classifier at any x, and scores it on a part.
func (c corpus) yardstick(judged datasets.Part) (*solvers.Yardstick, error) {
	source, err := c.table(judged)
	if err != nil {
		return nil, err
	}
	return solvers.NewYardstick(newClassifier(c.features, c.classes, 1), source, solvers.YardstickSettings{
		Lower: solvers.LowerSettings{Tolerance: 1e-3}, SkipGradient: true,
		Metrics: map[string]solvers.Metric{"error": solvers.GraphMetric(errorRate)},
	})
}
