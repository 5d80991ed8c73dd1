package main

import (
	"fmt"
	"io"
	"path/filepath"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/internal/atomicfile"
	"github.com/csbo/csbo/model"
)

// orderer applies a policy's weights to contexts as they are.
type orderer struct {
	network *autodiff.Function
	units   units
}

func newOrderer(features int, u units) orderer {
	policy := newPolicy(features)
	return orderer{autodiff.NewFunction(func(x, _, _, xi model.Inputs) *gorgonia.Node { return policy.Apply(x, xi.Get("context")) }), u}
}

// orders gives the order for each row of contexts, in the user's units.
func (o orderer) orders(weights model.Values, contexts model.Tensor) ([]float64, error) {
	outputs, err := o.network.Eval(weights, nil, nil, model.Values{contexts})
	for i, output := range outputs.Data {
		outputs.Data[i] = o.units.toUser(output)
	}
	return outputs.Data, err
}

func (o orderer) loss(weights model.Values, set demandSet, c costs) (float64, error) {
	orders, err := o.orders(weights, set.contexts)
	if err != nil {
		return 0, err
	}
	return c.mean(set, orders), nil
}

func writeOrders(w io.Writer, orders []float64) error {
	text := []byte("order\n")
	for _, order := range orders {
		text = fmt.Appendln(text, order)
	}
	_, err := w.Write(text)
	return err
}

func saveOrders(folder string, orders []float64) error {
	return atomicfile.Write(filepath.Join(folder, "orders.csv"), func(w io.Writer) error { return writeOrders(w, orders) })
}
