package exec

import (
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
)

// together reports whether two consecutive nodes are in one chain, gang or pair.
func (p *planner) together(a, b *ir.Node) bool {
	return p.joins && (chained(a, b) || p.ganged(a, b) || paired(a, b))
}

// emit appends the call for one node, a chain, a gang or a pair, unless that joins the short list.
func (p *planner) emit(calls []kernel.Call, nodes []*ir.Node, end int) []kernel.Call {
	before := p.short.Len()
	if call := p.lowerAll(nodes, end); p.short.Len() == before {
		return append(p.flush(calls), call)
	}
	return calls
}

// shortFor is nil unless n is small.
func (p *planner) shortFor(n *ir.Node) *kernel.Short {
	const small = 64
	if p.lanes(n)*n.Size() > small {
		return nil
	}
	return p.short
}

// inShort stands for the call of an op that has joined the planner's short ones.
func inShort() {}

func (p *planner) flush(calls []kernel.Call) []kernel.Call {
	if call := p.short.Flush(); call != nil {
		return append(calls, call)
	}
	return calls
}

// lowerAll takes nodes whose last is at position end.
func (p *planner) lowerAll(nodes []*ir.Node, end int) kernel.Call {
	switch n := nodes[0]; {
	case p.joins && streams(n):
		return p.lowerChain(nodes, end)
	case len(nodes) == 2 && paired(n, nodes[1]):
		return p.lowerPair(n, nodes[1])
	case len(nodes) > 1:
		return p.lowerGang(nodes)
	default:
		return p.lower(n, p.values[n].buffer)
	}
}
