package lift

import (
	"testing"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/compiler/stable"
)

func total(n *ir.Node) *ir.Node { return build.SumTo(n, nil) }

func TestWhatIsLifted(t *testing.T) {
	y, x := ir.NewInput("y", prim.Shape{100, 1}, ir.Inner, true), ir.NewInput("x", nil, ir.Outer, false)
	times := func(rows int) *ir.Node {
		return build.Product(ir.NewInput("a", prim.Shape{rows, 100}, ir.Context, true), false, y, false)
	}
	size, squares := total(do(prim.Abs, y)), total(do(prim.Square, y))
	type outcome struct {
		slacks, variables, weights int
		smooth, quadratic          bool
	}
	for name, c := range map[string]struct {
		g    *ir.Node
		want outcome
	}{
		"a kink":                       {size, outcome{1, 1, 0, true, true}},
		"a weight of unknown sign":     {do(prim.Mul, x, size), outcome{1, 1, 1, true, true}},
		"a weight that is positive":    {do(prim.Mul, do(prim.Exp, x), size), outcome{1, 1, 0, true, true}},
		"a concave kink":               {do(prim.Sub, squares, size), outcome{0, 0, 0, false, false}},
		"a minimum that is taken away": {do(prim.Neg, total(do(prim.Minimum, y, x))), outcome{1, 1, 0, true, true}},
		"a kink of a curved function":  {total(do(prim.Abs, do(prim.Sin, y))), outcome{0, 0, 0, false, false}},
		"a hinge of a convex function": {do(prim.ReLU, do(prim.Sub, squares, x)), outcome{1, 1, 0, true, false}},
		"a norm":                       {do(prim.Sqrt, squares), outcome{1, 1, 0, true, true}},
		"a wide regression":            {total(do(prim.Square, times(10))), outcome{0, 1, 0, true, true}},
		"a tall regression":            {total(do(prim.Square, times(1000))), outcome{0, 0, 0, true, true}},
		"squares about the mean":       {total(do(prim.Square, do(prim.Sub, y, total(y)))), outcome{0, 1, 0, true, true}},
		"a running sum":                {total(do(prim.Exp, build.Along(prim.Cumsum, 0, y))), outcome{0, 1, 0, true, false}},
	} {
		p := Lift(stable.Rewrite(c.g), nil, []*ir.Node{y})
		if got := (outcome{p.Slacks, len(p.Definitions), len(p.Weights), p.Smooth, p.Quadratic}); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

// A kink that one root wants low and another high must stay.
func TestAKinkThatIsPulledBothWaysStays(t *testing.T) {
	y := ir.NewInput("y", prim.Shape{3}, ir.Inner, true)
	size := total(do(prim.Abs, y))
	if p := Lift(size, []Block{{Node: do(prim.Sub, build.Scalar(1), size), Relation: Affine}}, []*ir.Node{y}); p.Slacks > 0 || p.Smooth {
		t.Errorf("got %+v", p)
	}
}
