package importer

import (
	"math"
	"strings"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

type node = *gorgonia.Node

var raw = gorgonia.Must

// imported reads f as a function of one input, "a".
func imported(shape prim.Shape, f func(a node) node) (root *ir.Node, err error) {
	err = Build(func() error {
		g := NewGraph()
		if root, err = g.Read(f(g.Input(ir.NewInput("a", shape, ir.Inner, false)))); err != nil {
			return err
		}
		return g.CheckMerges()
	})
	return root, err
}

// evaluate computes root with no pass and no kernel.
func evaluate(t *testing.T, root *ir.Node, a []float64) []float64 {
	t.Helper()
	values := map[*ir.Node]prim.Tensor{}
	for _, n := range ir.Sort(root) {
		out := prim.NewTensor(n.Shape)
		var args []prim.Tensor
		for _, arg := range n.Args {
			args = append(args, values[arg])
		}
		var err error
		switch n.Form {
		case ir.Input:
			out.Data = a
		case ir.Constant:
			out.Data = n.Data
		case ir.Foreign:
			err = n.Foreign.Eval(out, args)
		default:
			err = n.Op.Eval(out, args)
		}
		if err != nil {
			t.Fatal(err)
		}
		values[n] = out
	}
	return values[root].Data
}

func near(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	ok := len(got) == len(want)
	for i := 0; ok && i < len(got); i++ {
		ok = math.Abs(got[i]-want[i]) <= tolerance*max(1, math.Abs(want[i]))
	}
	if !ok {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}
