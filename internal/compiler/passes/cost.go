package passes

import (
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// The cost model is a rough count of cycles on a core with two FMA units of
// eight lanes and four cycles of latency. It is the same on every machine, so
// a model always compiles to the same program.
const (
	lanes   = 8
	latency = 4
)

// frequency is how often a stage runs for each inner step, as a rule of thumb.
var frequency = [...]float64{ir.Fixed: 0, ir.Outer: 1.0 / 64, ir.Context: 1.0 / 8, ir.Inner: 1}

// cost estimates the cycles that n itself adds to an inner step.
func cost(n *ir.Node) float64 {
	cycles := n.Size() / lanes
	switch {
	case len(n.Args) == 0, n.Is(prim.Reshape):
		cycles = 0
	case n.Is(prim.Transpose):
		cycles = n.Size()
	case n.Is(prim.MatMul):
		cycles = productCycles(n)
	case n.Is(prim.RowsProduct): // an entry takes a load from anywhere, and then a cycle for each column
		cycles += int(n.Op.Sparse.Matrix(false).EntriesPerRow() * float64(n.Args[1].Size()*(latency+n.Shape[1])))
	}
	return float64(cycles) * frequency[n.Stage]
}

// Cycles estimates the time of one run of an entry of an optimised program.
func Cycles(entry ir.Entry) (cycles int) {
	for _, n := range ir.Sort(ir.Program{entry}.Roots()...) {
		cycles += NodeCycles(n)
	}
	return cycles
}

// NodeCycles is one node's part in [Cycles].
func NodeCycles(n *ir.Node) (cycles int) {
	const call = 30
	switch {
	case n.Stage < ir.Inner || len(n.Args) == 0 || n.Is(prim.Reshape) || n.Form == ir.View:
		return 0
	case n.Form == ir.ScatterAdd:
		for _, arg := range n.Args[1:] {
			cycles += call + arg.Size()
		}
		return cycles
	case n.Form == ir.Gemm:
		products, addends := n.Operands()
		for i, pair := range products {
			cycles += productCycles(build.Product(pair[0], n.TransA[i], pair[1], false))
		}
		return cycles + call + len(addends)*n.Size()/lanes
	}
	return call + len(n.Args)*n.Size()/lanes + int(cost(n))
}

func productCycles(n *ir.Node) int {
	rows, cols := prim.MatrixSize(n.Shape, false)
	_, depth := prim.MatrixSize(n.Args[0].Shape, n.Op.TransA)
	stack := n.Size() / (rows * cols)
	if n.Op.TransB { // vectors run along the depth, and each sum ends in a shuffle
		tiles := ceilDiv(rows, 4) * ceilDiv(cols, 5)
		return stack * (ceilDiv(depth, lanes)*max(tiles*latency, rows*cols/2) + 3*rows*cols)
	}
	vectors := rows * ceilDiv(cols, lanes)
	tiles := ceilDiv(rows, 6) * ceilDiv(cols, 4*lanes)
	return stack * (depth*max(tiles*latency, vectors/2) + vectors)
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
