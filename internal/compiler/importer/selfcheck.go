package importer

import (
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/internal/compiler/gop"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// errGorgonia is set if the program was built with a gorgonia that this package cannot read.
var errGorgonia error

func init() {
	if err := errors.Join(Build(hashSharedConstants), Build(selfCheck)); err != nil {
		errGorgonia = fmt.Errorf("this program's gorgonia fails a self-check (%w): require gorgonia.org/gorgonia v0.9.18 in go.mod", err)
	}
}

// hashSharedConstants uses each constant that gorgonia shares between graphs.
// The first use writes the constant's hash, which would race with a build that has lost its turn.
func hashSharedConstants() error {
	a := gop.Input(gorgonia.NewGraph(), "a", nil, tensor.Float64)
	gorgonia.Must(gorgonia.BinaryXent(gorgonia.Must(gorgonia.Rectify(a)), a))
	for _, op := range []func(*gorgonia.Node) (*gorgonia.Node, error){gorgonia.Square, gorgonia.Cube, gorgonia.Log2} {
		out := gorgonia.Must(op(a))
		if _, err := out.Op().(gorgonia.SDOp).SymDiff(gorgonia.Nodes{a}, out, a); err != nil {
			return err
		}
	}
	return nil
}

// selfCheck builds a small graph of known value, and tries on it what this
// package assumes of gorgonia's private types and of its merging.
func selfCheck() error {
	g, must := NewGraph(), gorgonia.Must
	a := g.input("a", ir.NewConstant(prim.Tensor{Shape: prim.Shape{2, 3}, Data: []float64{1, 2, 3, 4, 5, 6}}), tensor.Float64)
	sums := must(gorgonia.Mul(must(gorgonia.Max(a, 1)), a))                             // 27 36 45
	means := must(gorgonia.Mean(must(gorgonia.Transpose(must(gorgonia.Square(a)))), 1)) // 8.5 14.5 22.5
	joined := must(gorgonia.Concat(0, sums, must(gorgonia.Sub(sums, means))))
	root, err := g.Read(must(gorgonia.Slice(joined, gorgonia.S(2, 5))))
	if err != nil {
		return err
	}
	if got, want := evaluate(root, nil), []float64{45, 18.5, 21.5}; !slices.Equal(got, want) {
		return fmt.Errorf("a graph was read as %v, not %v", got, want)
	}
	again := must(gorgonia.Square(a))
	if requests := g.requests(); requests[again] != 2 || requests[sums] != 1 || g.AddNode(a) != a {
		return errors.New("it merges nodes in another way")
	}
	return nil
}

// evaluate computes root for the given value of its one input.
func evaluate(root *ir.Node, input []float64) []float64 {
	value, err := ir.Evaluate(root, func(*ir.Node) []float64 { return input })
	if err != nil {
		panic(err)
	}
	return value
}
