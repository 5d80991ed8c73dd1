package parallel

import (
	"cmp"
	"math/bits"
	"sort"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/ranks"
)

// Term returns the vector for an index. A worker asks for its indices in order,
// up to but excluding end, and is done with one vector before it asks for the next.
type Term func(worker, index, end int) ([]float64, error)

// Sum adds vectors in one pairwise tree over their indices. Each worker adds
// the subtrees that lie within its share, so only a few vectors cross between
// cores, and fewer between ranks.
type Sum struct {
	root   *node
	shares []share
	merges []merge
	term   Term
	// addShares runs the workers.
	addShares func()
	// sparseTerm serves if term is nil.
	sparseTerm SparseTerm

	transport ranks.Transport
	// first and end are this rank's indices.
	count, first, end int
	size              int
	// incoming has room for a vector and its tally.
	incoming []float64
}

// node is the sum over lo…hi−1. Above the workers' subtrees it has children;
// at the root of one it has memory. One of another rank has neither.
type node struct {
	lo, hi      int
	left, right *node
	total       []float64
}

type share struct {
	end      int
	subtrees []*node
	scratch  [][]float64
	sparse   []Sparse
	err      error
}

// TallySize is the length of the tally of [Sum.Join].
const TallySize = 16

// NewSum prepares to add count vectors of the given size. Workers must not exceed count.
func NewSum(count, size, workers int) *Sum { return NewSumAcross(nil, count, size, workers) }

// NewSumAcross is NewSum for one rank of a cluster, or for a lone process if
// transport is nil. Workers must not exceed the rank's [Share], or 1 if that is empty.
func NewSumAcross(transport ranks.Transport, count, size, workers int) *Sum {
	s := &Sum{shares: make([]share, workers), transport: transport, count: count, size: size}
	s.first, s.end = Share(transport, count)
	if transport != nil {
		s.incoming = kernel.Alloc(size + TallySize)
	}
	tasks := make([]func(), workers)
	for w := range s.shares {
		tasks[w] = func() { s.addShare(w) }
		s.shares[w].end = s.first + boundary(w+1, workers, s.end-s.first)
	}
	s.root = s.divide(0, count)
	s.planMerges()
	s.addShares = NewCrew(workers).Prepare(tasks...)
	return s
}

// Share is the range of count indices that falls to this rank. It is empty from rank count on.
func Share(transport ranks.Transport, count int) (first, end int) {
	if transport == nil {
		return 0, count
	}
	rank, busy := transport.Rank(), min(transport.Size(), count)
	return boundary(min(rank, busy), busy, count), boundary(min(rank+1, busy), busy, count)
}

// Vectors is about how many a worker keeps for a share of that many indices: its subtrees' sums, and one for each level below.
func Vectors(share int) int { return max(2*bits.Len(uint(share))-1, 1) }

func boundary(part, parts, count int) int { return (part*count + parts - 1) / parts }

func middle(lo, hi int) int { return (lo + hi + 1) / 2 }

func (s *Sum) divide(lo, hi int) *node {
	n := &node{lo: lo, hi: hi}
	if hi <= s.first || lo >= s.end {
		return n
	}
	w := sort.Search(len(s.shares), func(w int) bool { return s.shares[w].end > lo })
	if lo >= s.first && hi <= s.shares[w].end {
		n.total = kernel.Alloc(s.size + TallySize)
		s.shares[w].subtrees = append(s.shares[w].subtrees, n)
	} else {
		n.left, n.right = s.divide(lo, middle(lo, hi)), s.divide(middle(lo, hi), hi)
	}
	return n
}

// Run is Compute and then Join, for a lone process.
func (s *Sum) Run(term Term) ([]float64, error) {
	if err := s.Compute(term); err != nil {
		return nil, err
	}
	return s.Join(new([TallySize]float64))
}

// Compute adds this rank's subtrees, and returns the error of the lowest index.
func (s *Sum) Compute(term Term) (err error) {
	s.term = term
	s.addShares()
	for w := range s.shares {
		err = cmp.Or(err, s.shares[w].err)
	}
	return err
}

func (s *Sum) addShare(worker int) {
	var err error
	for _, n := range s.shares[worker].subtrees {
		if s.term == nil {
			err = s.addSparseSubtree(worker, n)
		} else {
			err = s.add(worker, n.total[:s.size], n.lo, n.hi, 0)
		}
		if err != nil {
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
