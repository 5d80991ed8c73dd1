package datasets

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/model"
)

// Neighbours makes contexts of a continuous variable. Group i holds the k rows
// whose points are nearest to that of row i, itself among them. The points have
// shape (n) or (n, d), and distance is Euclidean, so standardise columns that
// differ in scale. Ties are broken the same way on every call.
//
// It uses a k-d tree, which is fast in a few dimensions, 0/1 columns among them, and approaches a full search in
// many. The groups overlap and so cannot be split: split first, and [Take] each side's rows.
func Neighbours(points model.Tensor, k int) (Groups, error) {
	if err := cmp.Or(refuseSparse("Neighbours", points), checkColumns(model.Values{points})); err != nil {
		return nil, fmt.Errorf("datasets: %w", err)
	}
	n := points.Shape[0]
	if k < 1 || k > n {
		return nil, fmt.Errorf("datasets: cannot list %d neighbours for each of %d rows: use 1 to %[2]d", k, n)
	}
	err := memory.Check(memory.Number*float64(n)*float64(k), func() (string, string) {
		return fmt.Sprintf("%d Neighbours of each of %d rows", k, n), "use a smaller k"
	})
	if err != nil {
		return nil, fmt.Errorf("datasets: %w", err)
	}
	all := sitesOf(columnOf(points), n)
	// Building the tree puts near sites side by side, so that each search finds the last one's in the cache.
	root, found := all.divide(), make(nearest, 0, min(k, len(all)))
	groups := make(Groups, n)
	for _, centre := range all {
		found = append(found[:0], neighbour{squared: math.Inf(1)})
		root.search(centre.point, &found)
		if len(all) < n { // Some sites have several rows, so not all that were found may be needed.
			slices.SortFunc(found, func(a, b neighbour) int { return cmp.Compare(a.squared, b.squared) })
		}
		for turn, row := range centre.rows {
			rows := centre.appendRows(make([]int, 0, k), turn)
			for _, near := range found {
				if near.site != centre {
					rows = near.appendRows(rows, row)
				}
			}
			slices.Sort(rows)
			groups[row] = Group{strconv.Itoa(row), rows}
		}
	}
	return groups, nil
}

// site is a point and the rows that are at it. A tree of rows would take
// quadratic time over a variable with few values. A site with no rows only divides the tree.
type site struct {
	point []float64
	rows  []int
	// In the k-d tree, the sites below and above lie on either side of the point along the axis.
	below, above *site
	axis         int
}

func sitesOf(points column, n int) (all sites) {
	// The shuffle keeps the order of the file from deciding ties.
	rows := rand.New(rand.NewPCG(1, 1)).Perm(n)
	slices.SortStableFunc(rows, func(a, b int) int { return slices.Compare(points.Row(a), points.Row(b)) })
	for _, row := range rows {
		if len(all) == 0 || !slices.Equal(all[len(all)-1].point, points.Row(row)) {
			all = append(all, &site{point: points.Row(row)})
		}
		last := all[len(all)-1]
		last.rows = append(last.rows, row)
	}
	return all
}

// appendRows fills the capacity of rows as far as it can, starting at the given
// turn so that tied rows are used equally.
func (s *site) appendRows(rows []int, turn int) []int {
	for i := range min(len(s.rows), cap(rows)-len(rows)) {
		rows = append(rows, s.rows[(turn+i)%len(s.rows)])
	}
	return rows
}

// search stands in for gonum's, which calls through interfaces and allocates for each site that it keeps.
func (s *site) search(centre []float64, found *nearest) {
	for s != nil {
		squared := 0.0
		for d, v := range s.point {
			squared += (centre[d] - v) * (centre[d] - v)
		}
		if s.rows != nil && squared <= (*found)[0].squared {
			found.keep(neighbour{s, squared})
		}
		offset, near, far := centre[s.axis]-s.point[s.axis], s.below, s.above
		if offset > 0 {
			near, far = far, near
		}
		near.search(centre, found)
		if offset*offset > (*found)[0].squared {
			return
		}
		s = far
	}
}

type neighbour struct {
	*site
	squared float64
}

// nearest is a heap with the furthest first. Until it is full, that is no site, at an infinite distance.
type nearest []neighbour

// keep drops the furthest if the heap is full.
func (h *nearest) keep(next neighbour) {
	heap, at := *h, 0
	if len(heap) < cap(heap) {
		*h, heap, at = heap[:len(heap)+1], heap[:len(heap)+1], len(heap)
		for ; at > 0 && next.squared > heap[(at-1)/2].squared; at = (at - 1) / 2 {
			heap[at] = heap[(at-1)/2]
		}
	}
	for child := 2*at + 1; child < len(heap); at, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1].squared > heap[child].squared {
			child++
		}
		if heap[child].squared <= next.squared {
			break
		}
		heap[at] = heap[child]
	}
	heap[at] = next
}

type sites []*site

// divide splits the sites across their widest column, and never among equal
// values. If each column took its turn, a search would cross every split of
// a column that no longer varies, such as one of 0s and 1s.
func (s sites) divide() *site {
	if len(s) == 0 {
		return nil
	}
	d := s.widest()
	slices.SortFunc(s, func(a, b *site) int {
		if a.point[d] == b.point[d] {
			return a.rows[0] - b.rows[0]
		}
		return cmp.Compare(a.point[d], b.point[d])
	})
	middle := len(s) / 2
	from, to := middle, middle+1
	for from > 0 && s[from-1].point[d] == s[middle].point[d] {
		from--
	}
	for to < len(s) && s[to].point[d] == s[middle].point[d] {
		to++
	}
	if to-from == 1 {
		s[middle].axis, s[middle].below, s[middle].above = d, s[:middle].divide(), s[to:].divide()
		return s[middle]
	}
	at := to
	if from > len(s)-to {
		at = from
	}
	between := &site{point: slices.Clone(s[at].point)}
	between.point[d] = s[at-1].point[d]/2 + s[at].point[d]/2
	between.axis, between.below, between.above = d, s[:at].divide(), s[at:].divide()
	return between
}

func (s sites) widest() (widest int) {
	most := 0.0
	for d, first := range s[0].point {
		low, high := first, first
		for _, each := range s {
			low, high = min(low, each.point[d]), max(high, each.point[d])
		}
		if high-low > most {
			widest, most = d, high-low
		}
	}
	return widest
}
