package prim

import (
	"fmt"
	"math"
	"sync/atomic"
)

// Function is a user's function, of one number or else of whole tensors.
type Function struct {
	Name string
	// Serial tells apart functions of one name.
	Serial int64
	// derivatives starts with the function itself.
	derivatives []func(float64) float64
	whole       WholeFunction
}

var functionCount atomic.Int64

// NewFunction takes the function and then its first derivatives, in order.
func NewFunction(name string, derivatives ...func(float64) float64) *Function {
	return &Function{Name: name, Serial: functionCount.Add(1), derivatives: derivatives}
}

func (f *Function) String() string { return fmt.Sprint(f.Name, "#", f.Serial) }

// customValue takes one derivative more than was given by a central difference.
func customValue(op *Op, out Tensor, args []Tensor) (err error) {
	name, given := op.Function.Name, op.Function.derivatives
	if op.Order > len(given) {
		return fmt.Errorf("op %s has no derivative of order %d: give ops.Define those up to order %d", name, op.Order, op.Order-1)
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("op %s: panic: %v", name, cause)
		}
	}()
	for i, a := range args[0].Data {
		if op.Order < len(given) {
			out.Data[i] = given[op.Order](a)
		} else {
			out.Data[i] = centralDifference(given[op.Order-1], a)
		}
	}
	return nil
}

// differenceStep is the cube root of the rounding unit, which balances
// its two errors. The step shrinks with a down to smallest, for domains that end at 0.
func differenceStep(a float64) float64 {
	const step, smallest = 0x1p-17, 1e-3
	return step * max(math.Abs(a), smallest)
}

func centralDifference(f func(float64) float64, a float64) float64 {
	h := differenceStep(a)
	return (f(a+h) - f(a-h)) / (2 * h)
}

func customRule(g pullback) node {
	g.op.Order++
	return g.times(g.Apply(g.op, g.a))
}
