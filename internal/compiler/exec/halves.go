package exec

import (
	"cmp"
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// half says which images of a split batch a value comes from. The two halves
// read nothing of each other's, so they can run on two cores.
type half uint8

const (
	neither half = iota // or both
	firstHalf
	secondHalf
	halfCount
)

// StartsAHalf reports whether n is a convolution of a slice of images, from which on a crew shares the batch.
func StartsAHalf(n *ir.Node) bool {
	if !n.Is(prim.Conv, prim.ConvImages, prim.ConvFilters) {
		return false
	}
	part := n.Args[0].Unshaped()
	return part.Is(prim.Slice) && part.Op.Axis == 0
}

// halfOf passes a half on to what reads that half only.
func (m *Machine) halfOf(n *ir.Node) half {
	own := neither
	for _, arg := range n.Args {
		switch v := m.values[owner(arg)]; {
		case v == nil || v.half == neither:
		case own == neither:
			own = v.half
		case own != v.half:
			return neither
		}
	}
	part := n.Args[0].Unshaped()
	switch {
	case own != neither || !StartsAHalf(n):
		return own
	case 2*(part.Op.Start+part.Op.Length) <= part.Args[0].Shape[0]:
		return firstHalf
	}
	return secondHalf
}

// inRounds sorts nodes into rounds: some of neither half, then the first half's, then the second's.
func (m *Machine) inRounds(order []*ir.Node) []*ir.Node {
	rounds := make(map[*ir.Node]int, len(order))
	for _, n := range order {
		round := 0
		for _, arg := range n.Args {
			if before, here := rounds[owner(arg)]; here {
				if m.values[n].half == neither && m.values[owner(arg)].half != neither {
					before++
				}
				round = max(round, before)
			}
		}
		rounds[n] = round
	}
	return slices.SortedStableFunc(slices.Values(order), func(a, b *ir.Node) int {
		return cmp.Or(cmp.Compare(rounds[a], rounds[b]), cmp.Compare(m.values[a].half, m.values[b].half))
	})
}

// sideBySide joins the calls of each round's two halves into one. Call i computes node i.
func (m *Machine) sideBySide(order []*ir.Node, calls []kernel.Call) (joined []kernel.Call) {
	for i := 0; i < len(order); {
		var of [halfCount][]kernel.Call
		for h := range halfCount {
			for ; i < len(order) && m.values[order[i]].half == h; i++ {
				of[h] = append(of[h], calls[i])
			}
		}
		if joined = append(joined, of[neither]...); of[firstHalf] == nil || of[secondHalf] == nil {
			joined = append(append(joined, of[firstHalf]...), of[secondHalf]...)
			continue
		}
		joined = append(joined, m.config.Crew.Prepare(kernel.Sequence(of[firstHalf]), kernel.Sequence(of[secondHalf])))
	}
	return joined
}
