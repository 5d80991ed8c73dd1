package exec

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
)

func (p *planner) lowerAlong(n *ir.Node, out Buffer) kernel.Call {
	_, length, inner := n.Args[0].Shape.Split(n.Op.Axis)
	return p.acrossLanes([]*ir.Node{n, n.Args[0]}, []Buffer{out, p.buffer(n.Args[0])}, func(data [][]float64) kernel.Call {
		return p.config.ISA.Along(n.Op.Kind, data[0], data[1], length, inner)
	})
}

// acrossLanes prepares one call for all lanes if those of every node are adjacent, and else one for each.
func (p *planner) acrossLanes(nodes []*ir.Node, buffers []Buffer, prepare func(data [][]float64) kernel.Call) kernel.Call {
	from := func(first, lanes int) kernel.Call {
		data := make([][]float64, len(nodes))
		for i, n := range nodes {
			data[i] = buffers[i].Lane(first, lanes*n.Size())
		}
		return prepare(data)
	}
	if slices.EqualFunc(nodes, buffers, func(n *ir.Node, b Buffer) bool { return b.Stride == n.Size() }) {
		return from(0, p.lanes(nodes[0]))
	}
	return p.eachLane(nodes[0], func(lane int) kernel.Call { return from(lane, 1) })
}

// A pair is a LogSumExp or a LogSoftmax, and then the Softmax that its gradient needs. The two share their exponentials.

func paired(a, b *ir.Node) bool {
	return a.Is(prim.LogSumExp, prim.LogSoftmax) && b.Is(prim.Softmax) && a.Args[0] == b.Args[0] && a.Op.Axis == b.Op.Axis
}

// pairsTogether moves the two nodes of each pair to the place of the earlier. An output stays where it is.
func pairsTogether(order []*ir.Node, outputs map[*ir.Node][]ir.Output) []*ir.Node {
	softmaxOf, pairs := map[*ir.Node]*ir.Node{}, map[*ir.Node][]*ir.Node{}
	for _, n := range order {
		if n.Is(prim.Softmax) && outputs[n] == nil {
			softmaxOf[n.Args[0]] = n
		}
	}
	for _, n := range order {
		if !n.Is(prim.LogSumExp, prim.LogSoftmax) || outputs[n] != nil {
			continue
		}
		if softmax := softmaxOf[n.Args[0]]; softmax != nil && pairs[softmax] == nil && paired(n, softmax) {
			pairs[n] = []*ir.Node{n, softmax}
			pairs[softmax] = pairs[n]
		}
	}
	if len(pairs) == 0 {
		return order
	}
	var moved []*ir.Node
	for _, n := range order {
		if pair, ok := pairs[n]; !ok {
			moved = append(moved, n)
		} else if pair != nil {
			moved, pairs[pair[0]], pairs[pair[1]] = append(moved, pair...), nil, nil
		}
	}
	return moved
}

func (p *planner) lowerPair(n, softmax *ir.Node) kernel.Call {
	a := n.Args[0]
	_, length, inner := a.Shape.Split(n.Op.Axis)
	shared := p.acrossLanes([]*ir.Node{n, softmax, a}, []Buffer{p.buffer(n), p.buffer(softmax), p.buffer(a)}, func(data [][]float64) kernel.Call {
		return p.config.ISA.AlongWithSoftmax(n.Op.Kind, data[0], data[1], data[2], length, inner)
	})
	if shared != nil {
		return shared
	}
	return kernel.Sequence([]kernel.Call{p.lower(n, p.buffer(n)), p.lower(softmax, p.buffer(softmax))})
}
