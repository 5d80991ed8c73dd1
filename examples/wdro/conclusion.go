package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/csbo/csbo/examples/internal/cli"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/report"
)

// contender is a way to order, with the names of its three metrics.
type contender struct {
	title                       string
	loss, serviceLevel, shifted string
	rule                        rule
}

// contenders are the network and what it has to beat. Only a file has enough contexts for a regression.
func contenders(ctx context.Context, data *demandData, c costs, network rule) ([]contender, error) {
	all := []contender{{"the network", "", "service_level", "test_loss_shifted", network}}
	if data.encoder != nil {
		linear, err := fitLinear(ctx, data, c)
		if err != nil {
			return nil, err
		}
		all = append(all, contender{"linear quantile regression", "linear_loss", "linear_service_level", "linear_loss_shifted", linear})
	}
	return append(all, contender{"the best constant order", "", "best_constant_service_level", "", c.bestConstant(data.training.demands)}), nil
}

// conclude measures each contender on the test demands.
func conclude(data *demandData, c costs, all []contender) (cli.Conclusion, error) {
	conclusion := cli.Conclusion{Text: fmt.Sprintf("On the %d test demands:\tcost\tservice level (aim %.1f%%)\tcost with shifted features",
		len(data.test.demands), 100*c.serviceLevel())}
	for _, one := range all {
		orders, err := one.rule(data.test.contexts)
		if err != nil {
			return cli.Conclusion{}, err
		}
		shifted, err := costUnderShifts(data, c, one.rule)
		if err != nil {
			return cli.Conclusion{}, err
		}
		loss, met := c.mean(data.test, orders), data.test.shareMet(orders)
		conclusion.Text += fmt.Sprintf("\n  %s\t%.5g\t%.1f%%\t%.5g", one.title, loss, 100*met, shifted)
		conclusion.Metrics = append(conclusion.Metrics,
			report.Metric{Name: one.loss, Value: loss}, report.Metric{Name: one.serviceLevel, Value: met}, report.Metric{Name: one.shifted, Value: shifted})
	}
	conclusion.Metrics = slices.DeleteFunc(conclusion.Metrics, func(m report.Metric) bool { return m.Name == "" })
	return conclusion, nil
}

// costUnderShifts is the mean test cost over fixed random shifts, each of which moves all the contexts alike
// and leaves their demands. A feature's shift is normal, with half of its deviation in the training data.
func costUnderShifts(data *demandData, c costs, order rule) (mean float64, err error) {
	const shifts, size = 32, 0.5
	training := mat.NewDense(data.training.contexts.Shape[0], data.features(), data.training.contexts.Data)
	deviations, shift := make([]float64, data.features()), make([]float64, data.features())
	for j := range deviations {
		deviations[j] = stat.PopStdDev(mat.Col(nil, j, training), nil)
	}
	rng, moved := rand.New(rand.NewPCG(1, 1)), data.test
	for range shifts {
		for j := range shift {
			shift[j] = size * deviations[j] * rng.NormFloat64()
		}
		moved.contexts = model.Values{data.test.contexts}.Clone()[0]
		for row := range slices.Chunk(moved.contexts.Data, len(shift)) {
			floats.Add(row, shift)
		}
		cost, err := c.of(order, moved)
		if err != nil {
			return 0, err
		}
		mean += cost / shifts
	}
	return mean, nil
}
