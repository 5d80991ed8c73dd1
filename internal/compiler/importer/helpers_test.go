package importer_test

import (
	"math"
	"strings"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/importer"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

type node = *gorgonia.Node

var raw = gorgonia.Must

// imported reads f as a function of one input, "a".
func imported(shape prim.Shape, f func(a node) node) (*ir.Node, error) {
	read, err := importer.Import(func(g *importer.Graph) node { return f(g.Input(ir.NewInput("a", shape, ir.Inner, false))) })
	return read.Root, err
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
