package exec

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
)

// A chain is consecutive elementwise ops of one large size. It runs block by block, so
// that the values between its ops never leave the first-level cache.
const (
	chainBlock = 416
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
	// Each input and each result is one copy.
	if inputs := len(lastRead) - len(chain); inputs+len(results) > len(chain) {
		calls := make([]kernel.Call, len(chain))
		for i, n := range chain {
			calls[i] = p.lowerInParts(n)
		}
		return kernel.Sequence(calls)
	}
	size := chain[0].Size()
	tasks := make([]kernel.Call, p.parts(chain[0], size*len(chain)/elementsPerPart))
	for i := range tasks {
		tasks[i] = p.blockByBlock(chain, lastRead, results, boundary(i, len(tasks), size), boundary(i+1, len(tasks), size))
	}
	return p.share(tasks)
}

// boundary cuts size elements into parts, between cache lines.
func boundary(part, parts, size int) int { return min(ceilDiv(part*size, parts*8)*8, size) }

// blockByBlock prepares the chain's calls once, on blocks of scratch into which it copies elements first to end − 1.
func (p *planner) blockByBlock(chain []*ir.Node, lastRead map[*ir.Node]int, results map[*ir.Node]bool, first, end int) kernel.Call {
	at := new(struct {
		lane, start, count int
		_                  [104]byte // keeps other cores' writes off this cache line
	})
	var calls, stores []kernel.Call
	width := boundary(1, ceilDiv(end-first, chainBlock), end-first)
	blocks, free := map[*ir.Node][]float64{}, pool{}
	for i, n := range chain {
		args := make([]kernel.Matrix, len(n.Args))
		for j, arg := range n.Args {
			if arg = source(arg); blocks[arg] == nil {
				from, block := p.buffer(arg), free.take(min(arg.Size(), width))
				load := func() { copy(block[:at.count], from.Data[at.lane*from.Stride+at.start:]) }
				if arg.Size() == 1 {
					load = func() { block[0] = from.Data[at.lane*from.Stride] }
				}
				blocks[arg], calls = block, append(calls, load)
			}
			args[j] = streamed(blocks[arg], arg, 0)
		}
		for _, arg := range n.Args {
			if arg = source(arg); arg.Size() > 1 && lastRead[arg] == i && !results[arg] && blocks[arg] != nil {
				free.give(blocks[arg])
				blocks[arg] = nil
			}
		}
		block, to := free.take(width), p.values[n].buffer
		blocks[n], calls = block, append(calls, p.elementwiseCall(n, kernel.Dense(block, 0), 1, width, args))
		if results[n] {
			stores = append(stores, func() { copy(to.Data[at.lane*to.Stride+at.start:], block[:at.count]) })
		}
	}
	run, lanes := kernel.Sequence(append(calls, stores...)), p.lanes(chain[0])
	return func() {
		for at.lane = range lanes {
			for at.start = first; at.start < end; at.start += width {
				at.count = min(width, end-at.start)
				run()
			}
		}
	}
}

// streamed is the row of data from start on, or its one number.
func streamed(data []float64, n *ir.Node, start int) kernel.Matrix {
	if n.Size() == 1 {
		return kernel.Matrix{Data: data}
	}
	return kernel.Dense(data[start:], 0)
}

// lowerInParts shares one op that streams among the crew.
func (p *planner) lowerInParts(n *ir.Node) kernel.Call {
	out, size := p.values[n].buffer, n.Size()
	tasks := make([]kernel.Call, p.parts(n, size/elementsPerPart))
	if len(tasks) == 1 {
		return p.lower(n, out)
	}
	for i := range tasks {
		first, end := boundary(i, len(tasks), size), boundary(i+1, len(tasks), size)
		tasks[i] = p.eachLane(n, func(lane int) kernel.Call {
			args := make([]kernel.Matrix, len(n.Args))
			for j, arg := range n.Args {
				args[j] = streamed(p.lane(arg, lane), arg, first)
			}
			return p.elementwiseCall(n, streamed(out.Lane(lane, size), n, first), 1, end-first, args)
		})
	}
	return p.share(tasks)
}
