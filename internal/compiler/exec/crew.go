package exec

import (
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// productsPerPart is the fewest multiplications that repay handing a part to another core.
const productsPerPart = 1 << 18

// Divisible reports whether a crew would share the work of n.
func Divisible(n *ir.Node) bool {
	products, depth := [][]*ir.Node{n.Args}, 0
	switch {
	case n.Form == ir.Gemm:
		products, _ = n.Operands()
	case !n.Is(prim.MatMul) || n.Op.TransB:
		return streams(n)
	}
	for _, pair := range products {
		rows, _ := prim.MatrixSize(pair[1].Shape, false)
		depth += rows
	}
	return n.Size()*depth >= 2*productsPerPart
}

// parts is how many n should be cut into, up to most. A half of a batch of images already shares the crew with the other.
func (p *planner) parts(n *ir.Node, most int) int {
	if p.values[n].half != neither {
		return 1
	}
	return max(min(most, p.config.Crew.Size()), 1)
}

func (p *planner) share(tasks []kernel.Call) kernel.Call {
	if len(tasks) == 1 {
		return tasks[0]
	}
	return p.config.Crew.Prepare(tasks...)
}
