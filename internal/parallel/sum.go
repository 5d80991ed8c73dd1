package parallel

import (
	"cmp"

	"github.com/csbo/csbo/internal/kernel"
)

// Term returns the vector for an index. A worker asks for its indices in order,
// up to but excluding end, and is done with one vector before it asks for the next.
type Term func(worker, index, end int) ([]float64, error)

// Sum adds vectors in one pairwise tree over their indices. Each worker adds
// the subtrees that lie within its share, so only a few vectors cross between cores.
type Sum struct {
	team   *team
	root   *node
	shares []share
	term   Term
	work   func(worker int)
}

// node is the sum over lo…hi−1. Above the workers' subtrees it has children;
// at the root of one it has memory.
type node struct {
	lo, hi      int
	left, right *node
	total       []float64
}

type share struct {
	end      int
	subtrees []*node
	scratch  [][]float64
	err      error
}

// NewSum prepares to add count vectors of the given size. Workers must not exceed count.
func NewSum(count, size, workers int) *Sum {
	s := &Sum{team: newTeam(workers), shares: make([]share, workers)}
	for w := range s.shares {
		s.shares[w].end = ((w+1)*count + workers - 1) / workers
	}
	s.root = s.divide(0, count, size)
	s.work = s.addShare
	return s
}

func middle(lo, hi int) int { return (lo + hi + 1) / 2 }

func (s *Sum) divide(lo, hi, size int) *node {
	w := 0
	for s.shares[w].end <= lo {
		w++
	}
	n := &node{lo: lo, hi: hi}
	if hi <= s.shares[w].end {
		n.total = kernel.Alloc(size)
		s.shares[w].subtrees = append(s.shares[w].subtrees, n)
	} else {
		n.left, n.right = s.divide(lo, middle(lo, hi), size), s.divide(middle(lo, hi), hi, size)
	}
	return n
}

// Run returns the sum, which is valid until the next call, or the error of the lowest index.
func (s *Sum) Run(term Term) ([]float64, error) {
	s.term = term
	s.team.run(s.work)
	var err error
	for w := range s.shares {
		err = cmp.Or(err, s.shares[w].err)
	}
	if err != nil {
		return nil, err
	}
	return s.root.join(), nil
}

func (n *node) join() []float64 {
	if n.left == nil {
		return n.total
	}
	total := n.left.join()
	kernel.Best().AddScaled(total, total, 1, n.right.join())
	return total
}

func (s *Sum) addShare(worker int) {
	var err error
	for _, n := range s.shares[worker].subtrees {
		if err = s.add(worker, n.total, n.lo, n.hi, 0); err != nil {
			break
		}
	}
	s.shares[worker].err = err
}

// add sets total to the sum over lo…hi−1.
func (s *Sum) add(worker int, total []float64, lo, hi, depth int) error {
	own := &s.shares[worker]
	if hi-lo == 1 {
		term, err := s.term(worker, lo, own.end)
		copy(total, term)
		return err
	}
	mid := middle(lo, hi)
	err := s.add(worker, total, lo, mid, depth)
	if err != nil {
		return err
	}
	var right []float64
	if hi-mid == 1 {
		right, err = s.term(worker, mid, own.end)
	} else {
		if depth == len(own.scratch) {
			own.scratch = append(own.scratch, kernel.Alloc(len(total)))
		}
		right = own.scratch[depth]
		err = s.add(worker, right, mid, hi, depth+1)
	}
	if err == nil {
		kernel.Best().AddScaled(total, total, 1, right)
	}
	return err
}
