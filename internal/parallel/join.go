package parallel

import (
	"cmp"

	"github.com/csbo/csbo/internal/kernel"
)

// Join gives every rank the whole sum, which is valid until the next call. The
// ranks' tallies travel with it, and each is replaced by their sum.
func (s *Sum) Join(tally *[TallySize]float64) ([]float64, error) {
	for w := range s.shares {
		for _, n := range s.shares[w].subtrees {
			clear(n.total[s.size:])
		}
	}
	copy(s.shares[0].subtrees[0].total[s.size:], tally[:])
	total, err := s.join(s.root)
	if err == nil && s.transport != nil {
		if total == nil {
			total = s.incoming
		}
		err = s.transport.Broadcast(total)
	}
	if err != nil {
		return nil, err
	}
	copy(tally[:], total[s.size:])
	return total[:s.size], nil
}

// join returns a node's sum on the rank that holds its first index, and nil on
// the others. Every rank walks the tree in one order, so none waits in a circle.
func (s *Sum) join(n *node) ([]float64, error) {
	if n.left == nil {
		return n.total, nil
	}
	left, errLeft := s.join(n.left)
	right, errRight := s.join(n.right)
	switch err := cmp.Or(errLeft, errRight); {
	case err != nil || left == nil && right == nil:
		return nil, err
	case left == nil:
		return nil, s.transport.Send(s.rankOf(n.lo), right)
	case right == nil:
		right = s.incoming
		if err := s.transport.Receive(s.rankOf(n.right.lo), right); err != nil {
			return nil, err
		}
	}
	kernel.Best().AddScaled(left, left, 1, right)
	return left, nil
}

func (s *Sum) rankOf(index int) int { return index * s.transport.Size() / s.count }
