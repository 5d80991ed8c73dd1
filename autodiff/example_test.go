package autodiff_test

import (
	"fmt"
	"log"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
)

// f = ½y² and g = ½(y − x)².
var tracking = model.Problem{
	X: []model.Var{{Name: "x"}},
	Y: []model.Var{{Name: "y"}},
	F: func(_, y, _, _ model.Inputs) *gorgonia.Node { return losses.L2(y.Get("y")) },
	G: func(x, y, _, _ model.Inputs) *gorgonia.Node { return losses.Proximal(y.Get("y"), x.Get("x")) },
}

func ExampleOracle() {
	oracle, err := autodiff.NewOracle(tracking, model.Schema{}, autodiff.Compiled)
	if err != nil {
		log.Fatal(err)
	}
	got, err := oracle.Gradients(autodiff.Point{
		X:      model.Values{{Name: "x", Data: []float64{2}}},
		Y:      model.Values{{Name: "y", Data: []float64{2}}},
		Z:      model.Values{{Name: "y", Data: []float64{1.5}}},
		Lambda: 3,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("L =", got.L, "∇_x L =", got.X.Get("x"), "∇_z L =", got.Z.Get("y"))
	// Output: L = 1.5 ∇_x L = [1.5] ∇_z L = [0]
}

func ExampleCheckGradients() {
	checks, err := autodiff.CheckGradients(tracking, nil, autodiff.CheckOptions{})
	fmt.Println(len(checks), "checks:", err)
	// Output: 3 checks: <nil>
}
