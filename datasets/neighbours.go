package datasets

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/spatial/kdtree"

	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/model"
)

// Neighbours makes contexts of a continuous variable. Group i holds the k rows
// whose points are nearest to that of row i, itself among them. The points have
// shape (n) or (n, d), and distance is Euclidean, so standardise columns that
// differ in scale. Ties are broken the same way on every call.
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
	tree := &kdtree.Tree{Root: all.divide(), Count: len(all)}
	groups := make(Groups, n)
	for _, centre := range all {
		nearest := kdtree.NewNKeeper(min(k, len(all)))
		tree.NearestSet(nearest, centre)
		for turn, row := range centre.rows {
			rows := centre.appendRows(make([]int, 0, k), turn)
			for _, near := range nearest.Heap {
				if s := near.Comparable.(*site); s != centre {
					rows = s.appendRows(rows, row)
				}
			}
			slices.Sort(rows)
			groups[row] = Group{strconv.Itoa(row), rows}
		}
	}
	return groups, nil
}

// site is a point and the rows that are at it. A tree of rows would take
// quadratic time over a variable with few values.
type site struct {
	point kdtree.Point
	rows  []int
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

func (s *site) Dims() int { return len(s.point) }

func (s *site) Compare(other kdtree.Comparable, d kdtree.Dim) float64 {
	return s.point[d] - other.(*site).point[d]
}

func (s *site) Distance(other kdtree.Comparable) (squared float64) {
	if other.(*site).rows == nil {
		return math.NaN() // It only divides the tree, and so must never be kept.
	}
	for d, v := range other.(*site).point {
		squared += (s.point[d] - v) * (s.point[d] - v)
	}
	return squared
}

type sites []*site

// divide splits the sites across their widest column, and never among equal
// values. gonum takes each column in turn, so a search must cross every split of
// a column that no longer varies, such as one of 0s and 1s.
func (s sites) divide() *kdtree.Node {
	if len(s) == 0 {
		return nil
	}
	d := s.widest()
	slices.SortFunc(s, func(a, b *site) int {
		return cmp.Or(cmp.Compare(a.point[d], b.point[d]), cmp.Compare(a.rows[0], b.rows[0]))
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
		return &kdtree.Node{Point: s[middle], Plane: d, Left: s[:middle].divide(), Right: s[to:].divide()}
	}
	at := to
	if from > len(s)-to {
		at = from
	}
	between := &site{point: slices.Clone(s[at].point)}
	between.point[d] = s[at-1].point[d]/2 + s[at].point[d]/2
	return &kdtree.Node{Point: between, Plane: d, Left: s[:at].divide(), Right: s[at:].divide()}
}

func (s sites) widest() (widest kdtree.Dim) {
	most := 0.0
	for d, first := range s[0].point {
		low, high := first, first
		for _, each := range s {
			low, high = min(low, each.point[d]), max(high, each.point[d])
		}
		if high-low > most {
			widest, most = kdtree.Dim(d), high-low
		}
	}
	return widest
}
