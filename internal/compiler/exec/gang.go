package exec

import (
	"cmp"
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// A gang is independent calls of one slow function, each on less than a vector. They share vectors, and so one wait for the result.

// gangs reports whether n may be in a gang.
func (m *Machine) gangs(n *ir.Node) bool {
	return n.Is(prim.Exp, prim.Log, prim.Tanh, prim.Sigmoid, prim.Softplus) && m.lanes(n)*n.Size() < 4
}

// gangsTogether sorts small nodes by the slow functions that come before them, and returns the round of each that is one.
func (m *Machine) gangsTogether(order []*ir.Node, outputs map[*ir.Node][]ir.Output) ([]*ir.Node, map[*ir.Node]int) {
	first := slices.IndexFunc(order, m.gangs)
	if first < 0 || !slices.ContainsFunc(order[first+1:], m.gangs) || slices.ContainsFunc(order, func(n *ir.Node) bool { return n.Size() >= large }) {
		return order, nil
	}
	// Slow functions take the odd rounds, and other ops the even ones.
	rounds := make(map[*ir.Node]int, len(order))
	for _, n := range order {
		round := 0
		if outputs[n] != nil { // It must stay behind the readers of the slot that it overwrites.
			round = 2 * len(order)
		}
		for _, arg := range n.Args {
			round = max(round, (rounds[owner(arg)]+1)&^1)
		}
		if rounds[n] = round; m.gangs(n) {
			rounds[n]++
		}
	}
	return slices.SortedStableFunc(slices.Values(order), func(a, b *ir.Node) int {
		return cmp.Or(rounds[a]-rounds[b], rounds[a]%2*cmp.Compare(a.Op.Kind, b.Op.Kind))
	}), rounds
}

func (p *planner) ganged(a, b *ir.Node) bool {
	return p.rounds[a]%2 == 1 && p.rounds[a] == p.rounds[b] && a.Op.Kind == b.Op.Kind
}

func (p *planner) lowerGang(gang []*ir.Node) kernel.Call {
	var from, to []*float64
	for _, n := range gang {
		for lane := range p.lanes(n) {
			for i := range n.Size() {
				from, to = append(from, &p.lane(n.Args[0], lane)[i]), append(to, &p.lane(n, lane)[i])
			}
		}
	}
	all := kernel.Alloc((len(from) + 3) &^ 3) // A whole vector is stored faster than a part.
	results := kernel.Alloc(len(all))
	run := p.config.ISA.Map(gang[0].Op.Kind, kernel.Dense(results, 0), 1, len(all), kernel.Dense(all, 0), kernel.Dense(all, 0))
	return func() {
		for i, number := range from {
			all[i] = *number
		}
		run()
		for i, number := range to {
			*number = results[i]
		}
	}
}
