package parallel

import "github.com/csbo/csbo/internal/compiler/kernel"

// Sparse is a vector that is zero outside its runs. They ascend, and two that
// overlap, in one vector or in two that are added, are the same run.
type Sparse struct {
	runs   []run
	values []float64
}

type run struct{ start, length int }

// Clear makes the vector zero, and keeps its memory.
func (s *Sparse) Clear() { s.runs, s.values = s.runs[:0], s.values[:0] }

// Add adds a run, which must be the last one again or lie beyond it.
func (s *Sparse) Add(start int, values []float64) {
	switch last := len(s.runs) - 1; {
	case last >= 0 && s.runs[last].start == start:
		addTo(s.values[len(s.values)-len(values):], values)
	case len(values) == 1: // A call to copy would cost more than the number.
		s.runs, s.values = append(s.runs, run{start, 1}), append(s.values, values[0])
	default:
		s.runs, s.values = append(s.runs, run{start, len(values)}), append(s.values, values...)
	}
}

// Finite reports whether the vector has no NaN and no infinity.
func (s *Sparse) Finite() bool { return kernel.Best().FirstNonFinite(s.values) < 0 }

// AddTo adds the vector to a dense one.
func (s *Sparse) AddTo(dense []float64) {
	values := s.values
	for _, r := range s.runs {
		addTo(dense[r.start:], values[:r.length])
		values = values[r.length:]
	}
}

func addTo(to, values []float64) {
	for i, v := range values {
		to[i] += v
	}
}

// merge sets s to a + b.
func (s *Sparse) merge(a, b Sparse) {
	for s.Clear(); len(a.runs)+len(b.runs) > 0; {
		next := &a
		if len(a.runs) == 0 || len(b.runs) > 0 && b.runs[0].start < a.runs[0].start {
			next = &b
		}
		r := next.runs[0]
		s.Add(r.start, next.values[:r.length])
		next.runs, next.values = next.runs[1:], next.values[r.length:]
	}
}

// SparseTerm is a [Term] that sets a cleared vector.
type SparseTerm func(worker, index, end int, term *Sparse) error

// ComputeSparse is [Sum.Compute] in the same tree. Only the roots of the
// workers' subtrees are dense, so a term costs the same whatever the size.
func (s *Sum) ComputeSparse(term SparseTerm) error {
	s.sparseTerm = term
	return s.Compute(nil)
}

func (s *Sum) addSparseSubtree(worker int, n *node) error {
	own := &s.shares[worker]
	if own.sparse == nil {
		own.sparse = make([]Sparse, Vectors(s.count)+2)
	}
	err := s.addSparse(worker, &own.sparse[0], own.sparse[1:], n.lo, n.hi)
	clear(n.total)
	own.sparse[0].AddTo(n.total)
	return err
}

// addSparse sets total to the sum over lo…hi−1. Each level takes two of the scratch vectors.
func (s *Sum) addSparse(worker int, total *Sparse, scratch []Sparse, lo, hi int) error {
	if total.Clear(); hi-lo == 1 {
		return s.sparseTerm(worker, lo, s.shares[worker].end, total)
	}
	if err := s.addSparse(worker, &scratch[0], scratch[2:], lo, middle(lo, hi)); err != nil {
		return err
	}
	err := s.addSparse(worker, &scratch[1], scratch[2:], middle(lo, hi), hi)
	total.merge(scratch[0], scratch[1])
	return err
}

// Values returns the numbers of all the runs, end to end.
func (s *Sparse) Values() []float64 { return s.values }
