package datasets

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/model"
)

func TestSplitKeepsEveryRowOnOneSide(t *testing.T) {
	rng := seeded()
	tasks, classes := make([]int, 500), make([]int, 500)
	for row := range tasks {
		tasks[row], classes[row] = rng.IntN(1+rng.IntN(5)), rng.IntN(3)
	}
	groups := GroupBy(tasks)
	options := SplitOptions{Fraction: 0.3, Seed: 1, Stratify: classes}
	kept, held, err := groups.Split(options)
	wantEqual(t, err, nil)
	for i, g := range groups {
		wantEqual(t, Groups{kept[i], held[i]}.Rows(), g.Rows)
		wantEqual(t, []int{len(held[i].Rows), len(kept[i].Rows) + len(held[i].Rows)}, []int{len(g.Rows) * 3 / 10, len(g.Rows)})
		for class := range 3 {
			share := func(rows []int) float64 {
				return float64(len(slices.DeleteFunc(slices.Clone(rows), func(row int) bool { return classes[row] != class })))
			}
			wantNear(t, "held rows of a class", share(held[i].Rows), share(g.Rows)*float64(len(held[i].Rows))/float64(len(g.Rows)), 1)
		}
	}
	_, again, _ := groups.Split(options)
	wantEqual(t, again, held)
	options.Seed++
	_, other, _ := groups.Split(options)
	wantEqual(t, slices.Equal(other.Rows(), held.Rows()), false)

	kept, held, _ = groups.HoldOut(SplitOptions{Fraction: 0.4})
	wantEqual(t, []int{len(kept), len(held), len(slices.Concat(kept, held).Rows())}, []int{3, 2, 500})
	_, held, _ = OneGroup(11).Split(SplitOptions{Last: true})
	wantEqual(t, held.EachRow(), Groups{{"9", []int{9}}, {"10", []int{10}}})
}

func TestSplitRefusesBadInput(t *testing.T) {
	for want, c := range map[string]struct {
		Groups
		SplitOptions
	}{
		"Fraction is NaN": {OneGroup(4), SplitOptions{Fraction: math.NaN()}},
		"Stratify has 1":  {OneGroup(4), SplitOptions{Stratify: []int{0}}},
		"needs 2":         {Groups: OneGroup(1)},
		"no groups":       {},
		"share rows":      {Groups: Groups{{"a", []int{0, 1}}, {"b", []int{1, 2}}}},
	} {
		_, _, err := c.Split(c.SplitOptions)
		wantError(t, err, want)
	}
}

func TestFoldsDivideEachGroup(t *testing.T) {
	groups := Groups{{"a", []int{4, 0, 2}}, {"b", []int{1, 3}}}
	kept, held, err := groups.Folds(2)
	if got, want := fmt.Sprint(kept, held, err), "[{a/1 [2]} {a/2 [0 4]} {b/1 [3]} {b/2 [1]}] [{a/1 [0 4]} {a/2 [2]} {b/1 [1]} {b/2 [3]}] <nil>"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	_, _, err = groups.Folds(1)
	wantError(t, err, "at least 2")
	_, _, err = groups.Folds(3)
	wantError(t, err, `"b" has 2 rows`)
	_, _, err = append(groups, groups[0]).Folds(2)
	wantError(t, err, "share rows")
}

func TestTableOfGroups(t *testing.T) {
	a := vector("a", 10, 11, 12, 13)
	tableOf := func(first, second Groups) (*Table, error) {
		return NewTable(TableSpec{Parts: []Part{
			{Columns: model.Values{a}, Groups: first, RowID: "row"}, {Columns: model.Values{a}, Groups: second, Prefix: "val_"},
		}})
	}
	groups := Groups{{Rows: []int{3, 0, 1}}, {Rows: []int{1, 2}}}
	table := must(tableOf(groups, Groups{{Rows: []int{2}}, {Rows: []int{0, 3}}}))
	_, eta, _ := table.Context(0)
	wantEqual(t, eta, model.Values{vector("a", 10, 11, 13), vector("row", 0, 1, 3), vector("val_a", 12)})
	wantEqual(t, table.OneRowContexts(), 1)
	for want, second := range map[string]Group{"no rows": {}, "columns have 4": {Rows: []int{4}}, "twice": {Rows: []int{1, 1}}} {
		_, err := tableOf(groups, Groups{groups[0], second})
		wantError(t, err, "part 1", want)
	}
	_, err := tableOf(groups, groups[:1])
	wantError(t, err, "1 Groups")

	wantEqual(t, must(Take([]int{3, 0}, a)), model.Values{vector("a", 13, 10)})
	_, err = Take([]int{4}, a)
	wantError(t, err, "no row 4")
}

func TestNeighboursAreTheNearest(t *testing.T) {
	const n = 120
	rng := seeded()
	for _, width := range []int{1, 3} {
		for _, levels := range []int{1, 4, 1 << 30} {
			points := matrix("z", width, make([]float64, n*width)...)
			for i := range points.Data {
				points.Data[i] = float64(rng.IntN(levels))
			}
			for _, k := range []int{1, 7, 50, n} {
				groups := must(Neighbours(points, k))
				wantEqual(t, must(Neighbours(points, k)), groups)
				for centre, g := range groups {
					distances := func(rows []int) (all []float64) {
						for _, row := range rows {
							all = append(all, floats.Distance(columnOf(points).Row(centre), columnOf(points).Row(row), 2))
						}
						slices.Sort(all)
						return all
					}
					wantEqual(t, distances(Groups{g}.Rows()), distances(upTo(n))[:k])
					wantEqual(t, slices.Contains(g.Rows, centre), true)
				}
			}
		}
	}
	_, err := Neighbours(vector("z", 1, 2), 3)
	wantError(t, err, "use 1 to 2")
}

// neighbourColumns are kinds of points, by what a column beside a normal one holds.
var neighbourColumns = map[string]func(*rand.Rand) []float64{
	"alone":    func(*rand.Rand) []float64 { return nil },
	"normal":   func(rng *rand.Rand) []float64 { return []float64{rng.NormFloat64()} },
	"binary":   func(rng *rand.Rand) []float64 { return []float64{float64(rng.IntN(2))} },
	"constant": func(*rand.Rand) []float64 { return []float64{1} },
	"tiny":     func(rng *rand.Rand) []float64 { return []float64{1e-6 * rng.Float64()} },
	"one-hot":  func(rng *rand.Rand) []float64 { hot := make([]float64, 4); hot[rng.IntN(4)] = 1; return hot },
}

func pointsBeside(kind string, n int) model.Tensor {
	rng, data := seeded(), []float64{}
	for range n {
		data = append(append(data, neighbourColumns[kind](rng)...), rng.NormFloat64())
	}
	return matrix("z", len(data)/n, data...)
}

// With no ties, the nearest rows are the same however they are found.
func TestNeighboursOfManyRows(t *testing.T) {
	const n, k = 4200, 5
	for kind := range neighbourColumns {
		points := pointsBeside(kind, n)
		groups, rows := must(Neighbours(points, k)), columnOf(points)
		for centre := 0; centre < n; centre += 199 {
			distances, order := make([]float64, n), make([]int, n)
			for row := range n {
				distances[row] = floats.Distance(rows.Row(centre), rows.Row(row), 2)
			}
			floats.Argsort(distances, order)
			wantEqual(t, groups[centre].Rows, slices.Sorted(slices.Values(order[:k])))
		}
	}
}

func BenchmarkNeighbours(b *testing.B) {
	for _, kind := range slices.Sorted(maps.Keys(neighbourColumns)) {
		for _, n := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(kind, "/", n), func(b *testing.B) {
				points := pointsBeside(kind, n)
				for b.Loop() {
					must(Neighbours(points, 50))
				}
			})
		}
	}
}
