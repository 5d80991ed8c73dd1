package parallel

import "slices"

// page is the length of the runs that a [Tracked] gives: one cache line.
const page = 8

// Tracked is a dense vector that knows where it may not be zero. Adding a
// [Sparse] to it, and clearing it, cost the same whatever its size.
type Tracked struct {
	// Dense may be written directly where it has been touched.
	Dense   []float64
	touched []bool
	pages   []int
}

// NewTracked takes a vector of zeros.
func NewTracked(zeros []float64) *Tracked {
	return &Tracked{Dense: zeros, touched: make([]bool, (len(zeros)+page-1)/page)}
}

// Touch says that elements start to end − 1 may not be zero.
func (t *Tracked) Touch(start, end int) {
	for p := start / page; p*page < end; p++ {
		if !t.touched[p] {
			t.touched[p], t.pages = true, append(t.pages, p)
		}
	}
}

// AddScaled adds scale·s, from an offset on.
func (t *Tracked) AddScaled(offset int, scale float64, s *Sparse) {
	values := s.values
	for _, r := range s.runs {
		start := offset + r.start
		t.Touch(start, start+r.length)
		for i, v := range values[:r.length] {
			t.Dense[start+i] += scale * v
		}
		values = values[r.length:]
	}
}

func (t *Tracked) page(p int) []float64 { return t.Dense[p*page : min((p+1)*page, len(t.Dense))] }

// Clear makes the vector zero.
func (t *Tracked) Clear() {
	for _, p := range t.pages {
		clear(t.page(p))
		t.touched[p] = false
	}
	t.pages = t.pages[:0]
}

// CopyTo sets an empty vector to this one.
func (t *Tracked) CopyTo(s *Sparse) {
	slices.Sort(t.pages)
	for _, p := range t.pages {
		s.Add(p*page, t.page(p))
	}
}
