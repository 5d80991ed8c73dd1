package exec

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
)

// A chain is consecutive elementwise ops of one large size. It runs block by block, so
// that the values between its ops never leave the first-level cache.
const (
	chainBlock = 512
	// elementsPerPart is the fewest, over all of a chain's ops, that repay handing a part to another core.
	elementsPerPart = 1 << 14
)

// streams reports whether each element of a large n needs only that element of its arguments, or their only one.
func streams(n *ir.Node) bool {
	return (n.Form == ir.Combine || n.Elementwise()) && n.Size() >= large && !slices.ContainsFunc(n.Args, func(arg *ir.Node) bool {
		whole := owner(arg)
		return arg.Form == ir.View || arg.Size() != 1 && arg.Size() != n.Size() || whole.Size() != arg.Size() && len(whole.Args) > 0
	})
}

// source is n without the views that leave all of its elements in place.
func source(n *ir.Node) *ir.Node {
	if whole := owner(n); whole.Size() == n.Size() {
		return whole
	}
	return n
}

func chained(a, b *ir.Node) bool {
	return streams(a) && streams(b) && a.Size() == b.Size() && a.PerContext == b.PerContext
}

// chainsTogether moves small nodes ahead of a chain that they would interrupt.
func chainsTogether(order []*ir.Node, outputs map[*ir.Node][]ir.Output) []*ir.Node {
	if !slices.ContainsFunc(order, streams) {
		return order
	}
	var moved, chain []*ir.Node
	for _, n := range order {
		inChain := func(arg *ir.Node) bool { return slices.Contains(chain, owner(arg)) }
		switch {
		case streams(n):
			chain = append(chain, n)
		case n.Size() < large && outputs[n] == nil && !slices.ContainsFunc(n.Args, inChain):
			moved = append(moved, n)
		default:
			moved, chain = append(append(moved, chain...), n), chain[:0]
		}
	}
	return append(moved, chain...)
}

// lowerChain takes nodes whose last is at position end.
func (p *planner) lowerChain(chain []*ir.Node, end int) kernel.Call {
	lastRead, results := map[*ir.Node]int{}, map[*ir.Node]bool{}
	for i, n := range chain {
		for _, arg := range n.Args {
			if arg.Size() > 1 {
				lastRead[source(arg)] = i
			}
		}
		if lastRead[n] = i; p.values[n].kept || p.lastRead[n] > end {
			results[n] = true
		}
	}
	size := chain[0].Size()
	tasks := make([]kernel.Call, p.parts(chain[0], min(size*len(chain)/elementsPerPart, size/(2*chainBlock))))
	if len(chain) == 1 && len(tasks) == 1 {
		return p.lower(chain[0], p.values[chain[0]].buffer)
	}
	for i := range tasks {
		first, end := boundary(i, len(tasks), size), boundary(i+1, len(tasks), size)
		part := chainPart{p, chain, lastRead, results, pool{}}
		whole := (end - first) / chainBlock
		tasks[i] = p.eachLane(chain[0], func(lane int) kernel.Call {
			calls := []kernel.Call{part.blocks(lane, first, whole, chainBlock)}
			if rest := (end - first) % chainBlock; rest > 0 {
				calls = append(calls, part.blocks(lane, end-rest, 1, rest))
			}
			return kernel.Sequence(calls)
		})
	}
	return p.share(tasks)
}

// boundary cuts size elements into parts, between cache lines.
func boundary(part, parts, size int) int { return min(ceilDiv(part*size, parts*8)*8, size) }

// chainPart prepares the part of a chain that one core runs.
type chainPart struct {
	*planner
	chain []*ir.Node
	// lastRead is the place in the chain of a value's last reader. The results are read after the chain.
	lastRead map[*ir.Node]int
	results  map[*ir.Node]bool
	scratch  pool
}

// blocks runs the chain on count blocks of a lane, from element first. Each block is a row of
// a matrix: the inputs and the results are where they are, and another value has one row of scratch.
func (c chainPart) blocks(lane, first, count, width int) kernel.Call {
	at := new(struct {
		row int
		_   [120]byte // keeps other cores' writes off this cache line
	})
	isa, passing := c.config.ISA.AtRow(&at.row), map[*ir.Node][]float64{}
	view := func(n *ir.Node) kernel.Matrix {
		switch block := passing[source(n)]; {
		case block != nil:
			return kernel.Dense(block, 0)
		case n.Size() == 1:
			return kernel.Matrix{Data: c.lane(n, lane)}
		}
		return kernel.Dense(c.lane(n, lane)[first:], width)
	}
	calls := make([]kernel.Call, len(c.chain))
	for i, n := range c.chain {
		args := make([]kernel.Matrix, len(n.Args))
		for j, arg := range n.Args {
			args[j] = view(arg)
		}
		for _, arg := range n.Args {
			if arg = source(arg); c.lastRead[arg] == i && passing[arg] != nil {
				c.scratch.give(passing[arg])
				passing[arg] = nil
			}
		}
		if !c.results[n] {
			passing[n] = c.scratch.take(chainBlock)
		}
		calls[i] = c.elementwiseCall(isa, n, view(n), count, width, args)
	}
	return func() {
		for at.row = range count {
			for _, call := range calls {
				call()
			}
		}
	}
}
