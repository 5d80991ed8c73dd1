package losses_test

import (
	"fmt"

	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/ops"
)

// Every loss takes a prediction and a target, so swapping one is a one-line change.
func Example() {
	prediction, target := ops.Constant([]float64{1, 10}), ops.Constant([]float64{0, 0})
	fmt.Println(losses.Squared(prediction, target).Value())
	fmt.Println(losses.Huber(prediction, target, 1).Value())
	fmt.Println(losses.Squared(prediction, target, losses.Weights(ops.Constant([]float64{2, 0}))).Value())
	// Output:
	// 25.25
	// 5
	// 0.5
}
