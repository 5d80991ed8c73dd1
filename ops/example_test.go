package ops_test

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// Builders broadcast as NumPy's do, and mix with gorgonia's own.
func Example() {
	centred := autodiff.NewFunction(func(_, _, eta, _ model.Inputs) *gorgonia.Node {
		rows := eta.Get("rows")
		return gorgonia.Must(gorgonia.Cube(ops.Sub(rows, ops.Mean(rows, 0))))
	})
	eta := model.Values{{Name: "rows", Shape: []int{2, 2}, Data: []float64{1, 10, 3, 14}}}
	value, err := centred.Eval(nil, nil, eta, nil)
	fmt.Println(value.Shape, value.Data, err)
	// Output: (2, 2) [-1 -8 1 8] <nil>
}
