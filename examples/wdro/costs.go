package main

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
)

// costs are the newsvendor's, for each unit of demand.
type costs struct{ holding, shortage float64 }

// serviceLevel is the probability with which the best order covers the demand.
func (c costs) serviceLevel() float64 { return 1 / (1 + c.holding/c.shortage) }

// forTraining smooths the costs, and scales them to the paper's sum so that γ₁
// and the step sizes mean the same in any currency.
func (c costs) forTraining() losses.Costs {
	const sum, sharpness = 6, 5
	return losses.Costs{Holding: sum / (1 + c.shortage/c.holding), Shortage: sum / (1 + c.holding/c.shortage), Sharpness: sharpness}
}

// mean is the true cost of the test demands, given the order for each context.
func (c costs) mean(test demandSet, orders []float64) (total float64) {
	for i, demand := range test.demands {
		excess := orders[test.contextOf[i]] - demand
		total += max(c.holding*excess, -c.shortage*excess)
	}
	return total / float64(len(test.demands))
}

// of is the true cost of a rule's orders.
func (c costs) of(order rule, set demandSet) (float64, error) {
	orders, err := order(set.contexts)
	if err != nil {
		return 0, err
	}
	return c.mean(set, orders), nil
}

// bestConstant is the one order that costs least on the demands.
func (c costs) bestConstant(demands []float64) rule {
	order := stat.Quantile(c.serviceLevel(), stat.Empirical, slices.Sorted(slices.Values(demands)), nil)
	return func(contexts model.Tensor) ([]float64, error) {
		return slices.Repeat([]float64{order}, contexts.Shape[0]), nil
	}
}
