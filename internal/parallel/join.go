package parallel

import (
	"cmp"
	"slices"

	"github.com/csbo/csbo/internal/compiler/kernel"
)

// Join gives every rank the whole sum, which is valid until the next call. The
// ranks' tallies travel with it, and each is replaced by their sum.
func (s *Sum) Join(tally *[TallySize]float64) ([]float64, error) {
	for w := range s.shares {
		for _, n := range s.shares[w].subtrees {
			clear(n.total[s.size:])
		}
	}
	own := s.incoming // for a rank that has no index
	if s.first < s.end {
		own = s.shares[0].subtrees[0].total
	}
	copy(own[s.size:], tally[:])

	for _, m := range s.merges {
		if err := s.merge(m); err != nil {
			return nil, err
		}
	}
	total := s.root.memory()
	if s.transport != nil {
		if total == nil {
			total = s.incoming
		}
		if err := s.addIdleTallies(total[s.size:]); err != nil {
			return nil, err
		}
		if err := s.transport.Broadcast(total); err != nil {
			return nil, err
		}
	}
	copy(tally[:], total[s.size:])
	return total[:s.size], nil
}

// merge is the addition at a node, which the rank with its first index makes.
type merge struct {
	// left and right are nil if they are on another rank.
	left, right     []float64
	to, from, depth int
}

// memory is where a node's sum ends up, or nil if that is on another rank.
func (n *node) memory() []float64 {
	for n.left != nil {
		n = n.left
	}
	return n.total
}

// planMerges lists those that this rank has a part in. All ranks keep to one
// order, so none waits in a circle. It goes up level by level, and in each the
// even ranks receive first, or a send would wait for every send to its left.
func (s *Sum) planMerges() {
	var visit func(n *node, depth int)
	visit = func(n *node, depth int) {
		if n.left == nil {
			return
		}
		m := merge{n.left.memory(), n.right.memory(), s.rankOf(n.lo), s.rankOf(n.right.lo), depth}
		if m.left != nil || m.right != nil {
			s.merges = append(s.merges, m)
		}
		visit(n.left, depth+1)
		visit(n.right, depth+1)
	}
	visit(s.root, 0)
	slices.SortStableFunc(s.merges, func(a, b merge) int { return cmp.Or(b.depth-a.depth, a.to%2-b.to%2) })
}

func (s *Sum) merge(m merge) error {
	switch {
	case m.left == nil:
		return s.transport.Send(m.to, m.right)
	case m.right == nil:
		m.right = s.incoming
		if err := s.transport.Receive(m.from, m.right); err != nil {
			return err
		}
	}
	kernel.Best().AddScaled(m.left, m.left, 1, m.right)
	return nil
}

// addIdleTallies hears from the ranks that have no index, since they too may have to stop.
func (s *Sum) addIdleTallies(tally []float64) error {
	if s.first == s.end {
		return s.transport.Send(0, tally)
	}
	for rank := s.count; rank < s.transport.Size() && s.first == 0; rank++ {
		if err := s.transport.Receive(rank, s.incoming[s.size:]); err != nil {
			return err
		}
		kernel.Best().AddScaled(tally, tally, 1, s.incoming[s.size:])
	}
	return nil
}

func (s *Sum) rankOf(index int) int {
	if s.transport == nil {
		return 0
	}
	return index * min(s.transport.Size(), s.count) / s.count
}
