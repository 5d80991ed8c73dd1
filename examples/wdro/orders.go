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

// rule gives the order for each row of contexts, in the user's units.
type rule func(contexts model.Tensor) ([]float64, error)

// orderer applies a model's weights to contexts as they are.
type orderer struct {
	model *autodiff.Function
	units units
}

func newOrderer(features int, u units) orderer { return ordererOf(newPolicy(features), u) }

func ordererOf(layer model.Layer, u units) orderer {
	return orderer{autodiff.NewFunction(func(x, _, _, xi model.Inputs) *gorgonia.Node { return layer.Apply(x, xi.Get("context")) }), u}
}

func (o orderer) rule(weights model.Values) rule {
	return func(contexts model.Tensor) ([]float64, error) {
		outputs, err := o.model.Eval(weights, nil, nil, model.Values{contexts})
		for i, output := range outputs.Data {
			outputs.Data[i] = o.units.toUser(output)
		}
		return outputs.Data, err
	}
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
