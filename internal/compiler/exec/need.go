package exec

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/parallel"
)

// callNumbers is about the memory of a prepared call, of which an op may have one for each lane.
const callNumbers = 48

// Need counts the numbers that a machine of that many lanes allocates to run every
// entry. It follows the planner, except that no output is written directly.
func Need(program ir.Program, lanes int) float64 {
	c := counter{Machine: New(program, Config{ISA: kernel.Best(), Lanes: lanes, Crew: parallel.NewCrew(2)}), free: [...]map[float64]int{{}, {}, {}}}
	c.partition()
	seen := map[*segment]bool{}
	for i, e := range c.entries {
		for _, s := range e.hoisted {
			if !seen[s] {
				seen[s] = true
				c.count(s.nodes, nil)
			}
		}
		c.count(e.inner, program[i].Outputs)
	}
	return c.numbers + float64(halfCount)*c.mostScratch
}

// MostNeed is a quick bound on [Need] for each lane.
func MostNeed(program ir.Program) (numbers float64) {
	for _, n := range ir.Sort(program.Roots()...) {
		numbers += 2*float64(n.Size()) + float64(len(program)*callNumbers)
		if n.Form == ir.Gemm || n.Is(prim.MatMul) {
			numbers += 1.5 * float64(n.Args[1].Size())
		}
		numbers += poolScratch(n)
	}
	return numbers
}

// Calls is about how many kernel calls a machine of one lane prepares. A product, or an op that broadcasts, has one for each matrix of a stack.
func Calls(program ir.Program) (calls int) {
	for _, n := range ir.Sort(program.Roots()...) {
		broadcasts := (n.Form == ir.Combine || n.Elementwise()) &&
			slices.ContainsFunc(n.Args, func(arg *ir.Node) bool { return 1 < arg.Size() && arg.Size() < n.Size() })
		if calls++; len(n.Shape) > 2 && (broadcasts || n.Is(prim.MatMul) && n.Shape[len(n.Shape)-2:].Size() > 1) {
			calls += n.Shape[:len(n.Shape)-2].Size()
		}
	}
	return calls
}

// counter is a planner that allocates nothing.
type counter struct {
	*Machine
	// free counts each pool's buffers of each size.
	free                 [halfCount]map[float64]int
	numbers, mostScratch float64
}

func (c *counter) size(n *ir.Node) float64 { return float64(c.lanes(n)) * float64(n.Size()) }

func (c *counter) count(order []*ir.Node, outputs []ir.Output) {
	p, order, _ := c.newPlanner(order, outputs)
	borrowed := map[*ir.Node]bool{}
	release := func(n *ir.Node, i int) {
		if n = owner(n); borrowed[n] && p.lastRead[n] == i {
			c.free[c.values[n].half][c.size(n)]++
			borrowed[n] = false
		}
	}
	for i, n := range order {
		c.countKernel(n)
		for _, arg := range n.Args {
			if overwritable(n, arg) {
				release(arg, i)
			}
		}
		if borrowed[n] = !c.values[n].kept || n.Stage == ir.Inner; borrowed[n] && c.free[c.values[n].half][c.size(n)] > 0 {
			c.free[c.values[n].half][c.size(n)]--
		} else {
			c.numbers += c.size(n)
		}
		for _, arg := range n.Args {
			release(arg, i)
		}
	}
	for _, output := range outputs {
		release(output.Node, len(order))
	}
}

// countKernel adds what a node's kernel keeps for itself.
func (c *counter) countKernel(n *ir.Node) {
	c.numbers += float64(c.lanes(n)) * (callNumbers + poolScratch(n))
	switch {
	case (n.Form == ir.Gemm || n.Is(prim.MatMul)) && c.keepsPadded(n, n.Args[1]):
		c.numbers += 1.5 * float64(n.Args[1].Size())
	case n.Is(prim.Softmax, prim.LogSoftmax, prim.LogSumExp, prim.Max):
		if _, length, inner := n.Args[0].Shape.Split(n.Op.Axis); inner == 1 {
			c.numbers += c.config.ISA.AlongScratch(n.Op.Kind, c.size(n.Args[0]), length)
		}
	case n.Is(prim.Conv, prim.ConvImages, prim.ConvFilters):
		images, _, result := prim.ConvRoles(n.Op.Kind, n, n.Args[0], n.Args[1])
		c.mostScratch = max(c.mostScratch, 2*float64(kernel.Best().Convolution(n.Op.Window, images.Shape, result.Shape).Scratch()))
	}
}

func poolScratch(n *ir.Node) float64 {
	switch {
	case n.Is(prim.MaxPool):
		return kernel.PoolScratch(n.Args[0].Shape, n.Shape)
	case n.Is(prim.MaxUnpool):
		return kernel.PoolScratch(n.Shape, n.Args[0].Shape)
	}
	return 0
}
