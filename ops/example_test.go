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

// Three steps of gradient descent on ½(w − 1)² are a function of their start, with a derivative of its own.
func ExampleGrad() {
	unrolled := autodiff.NewFunction(func(x, _, _, _ model.Inputs) *gorgonia.Node {
		w := x.Get("start")
		for range 3 {
			loss := ops.Scale(0.5, ops.Square(ops.Sub(w, ops.Scalar(1))))
			w = ops.Sub(w, ops.Scale(0.5, ops.Grad(loss, w)))
		}
		return ops.Stack(0, w, ops.Grad(w, x.Get("start")))
	})
	value, err := unrolled.Eval(model.Values{{Name: "start", Data: []float64{9}}}, nil, nil, nil)
	fmt.Println(value.Data, err)
	// Output: [2 0.125] <nil>
}
