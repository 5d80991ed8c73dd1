package sparse

import (
	"slices"
	"sync"
)

// Symbolic is the ordering and the pattern of L for one pattern of a symmetric matrix. It is safe for concurrent use.
type Symbolic struct {
	pattern Matrix
	// Pivot k is row order[k] of the matrix.
	order []int32
	// upper is the reordered triangle. Its values number the entries of the pattern.
	upper  Matrix
	parent []int32
	// Column k of L has the values from start[k] to start[k+1].
	start []int
	// first has the first column of each one's supernode: a run of columns that share their rows below it.
	first []int32
	// shared counts the rows of the supernodes.
	shared int

	laidOut sync.Once
	// The rows of column k, from its diagonal down, begin at rows[rowsAt[k]].
	rows   []int32
	rowsAt []int
	// Column k takes the updates from updatesAt[k] to updatesAt[k+1].
	updates   []update
	updatesAt []int
}

// update is a run of columns of one supernode, whose last length rows begin at rows[at].
type update struct {
	at                 int
	first, end, length int32
}

// Analyse orders a symmetric matrix and counts its factor's entries, without allocating them.
// The pattern has each entry off the diagonal once, in either triangle. An error of halted ends the work.
func Analyse(pattern *Matrix, halted func() error) (*Symbolic, error) {
	order, err := minimumDegree(neighbours(pattern), halted)
	if err != nil {
		return nil, err
	}
	s := &Symbolic{pattern: Matrix{Start: slices.Clone(pattern.Start), Index: slices.Clone(pattern.Index)}, order: order}
	var lower Matrix
	s.reorder()
	lower.Transpose(&s.upper)
	parent := eliminationTree(&lower)
	place := postorder(parent)
	s.order, s.parent = make([]int32, len(order)), slices.Repeat([]int32{none}, len(order))
	for k, to := range place {
		s.order[to] = order[k]
		if parent[k] != none {
			s.parent[to] = place[parent[k]]
		}
	}
	s.reorder()

	counts := columnCounts(&s.upper, s.parent)
	s.start, s.first = make([]int, len(order)+1), make([]int32, len(order))
	for k, count := range counts {
		s.start[k+1] = s.start[k] + count
		if k > 0 && s.parent[k-1] == int32(k) && counts[k-1] == count+1 {
			s.first[k] = s.first[k-1]
		} else {
			s.first[k], s.shared = int32(k), s.shared+count+1
		}
	}
	return s, nil
}

func neighbours(pattern *Matrix) [][]int32 {
	var mirror Matrix
	mirror.Transpose(pattern)
	lists, all := make([][]int32, pattern.Rows()), make([]int32, 0, 2*len(pattern.Index))
	for i := range lists {
		from := len(all)
		all = append(all, pattern.Index[pattern.Start[i]:pattern.Start[i+1]]...)
		all = append(all, mirror.Index[mirror.Start[i]:mirror.Start[i+1]]...)
		lists[i] = slices.Clip(all[from:])
	}
	return lists
}

// reorder sets upper from the order.
func (s *Symbolic) reorder() {
	n, entries := len(s.order), len(s.pattern.Index)
	place, start := make([]int32, n), make([]int, n+2)
	for k, i := range s.order {
		place[i] = int32(k)
	}
	for i := range n {
		for _, j := range s.pattern.Index[s.pattern.Start[i]:s.pattern.Start[i+1]] {
			start[min(place[i], place[j])+2]++
		}
	}
	for k := range n {
		start[k+2] += start[k+1]
	}
	s.upper = Matrix{Columns: n, Start: start[:n+1], Index: resize(s.upper.Index, entries), Value: resize(s.upper.Value, entries)}
	for i := range n {
		for e := s.pattern.Start[i]; e < s.pattern.Start[i+1]; e++ {
			a, b := place[i], place[s.pattern.Index[e]]
			at := &start[min(a, b)+1]
			s.upper.Index[*at], s.upper.Value[*at] = max(a, b), float64(e)
			*at++
		}
	}
}

// Fits reports whether this is the analysis of the pattern.
func (s *Symbolic) Fits(pattern *Matrix) bool {
	return slices.Equal(s.pattern.Start, pattern.Start) && slices.Equal(s.pattern.Index, pattern.Index)
}

// Entries counts those of L below its diagonal.
func (s *Symbolic) Entries() int { return s.start[len(s.order)] }

// Bytes is about the memory that [Symbolic.NewLDL] takes.
func (s *Symbolic) Bytes() float64 {
	const value, rowAndUpdate = 8, 4 + 24
	return value*float64(s.Entries()) + rowAndUpdate*float64(s.shared+len(s.order))
}

// Densest returns the row of the matrix that has the longest column of L.
func (s *Symbolic) Densest() int {
	best := 0
	for k := range s.order {
		if s.start[k+1]-s.start[k] > s.start[best+1]-s.start[best] {
			best = k
		}
	}
	return int(s.order[best])
}

// layOut lists each supernode's rows, and the supernodes that update each column. Row i of L is
// the part of the tree between the matrix's entries in that row and i.
func (s *Symbolic) layOut() {
	n := len(s.order)
	s.rows, s.rowsAt = make([]int32, s.shared), make([]int, n)
	s.updates, s.updatesAt = make([]update, 0, s.shared), make([]int, n+1)
	// These are indexed by a supernode's first column.
	end, next, visited := make([]int32, n), make([]int, n), slices.Repeat([]int32{none}, n)
	height := func(k int32) int { return s.start[k+1] - s.start[k] + 1 }
	at := 0
	for k, first := range s.first {
		if int(first) == k {
			next[k], at = at, at+height(first)
		}
		s.rowsAt[k], end[first] = next[first], int32(k+1)
		s.rows[next[first]] = int32(k)
		next[first]++
	}
	var lower Matrix
	lower.Transpose(&s.upper)
	for i := range int32(n) {
		own := s.first[i]
		visited[own] = i
		for _, j := range lower.Index[lower.Start[i]:lower.Start[i+1]] {
			for k := s.first[j]; visited[k] != i; k = s.first[s.parent[end[k]-1]] {
				s.updates = append(s.updates, update{next[k], k, end[k], int32(s.rowsAt[k] + height(k) - next[k])})
				s.rows[next[k]], visited[k] = i, i
				next[k]++
			}
		}
		if own < i {
			s.updates = append(s.updates, update{s.rowsAt[i], own, i, int32(height(i))})
		}
		s.updatesAt[i+1] = len(s.updates)
	}
}
