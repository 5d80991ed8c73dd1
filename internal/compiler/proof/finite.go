package proof

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// Spoiling returns the slots of the inputs in which any NaN or infinity makes some element of root one too.
// Sums and products pass those on, even with a factor of 0. The root may have been through all the passes.
func Spoiling(root *ir.Node) map[string]bool {
	spoils, slots := map[*ir.Node]bool{root: true}, map[string]bool{}
	for _, n := range slices.Backward(ir.Sort(root)) {
		switch {
		case !spoils[n]:
		case n.Form == ir.Input:
			slots[n.Slot] = true
		case n.Form == ir.Combine, n.Form == ir.Gemm, n.Is(prim.Add, prim.Sub, prim.Mul, prim.Neg, prim.Square, prim.Abs, prim.MatMul, prim.Sum, prim.Cumsum,
			prim.Reshape, prim.Transpose, prim.Broadcast, prim.Concat, prim.Unslice):
			for _, arg := range n.Args {
				spoils[arg] = true
			}
		}
	}
	return slots
}
