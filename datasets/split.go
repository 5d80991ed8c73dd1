package datasets

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// SplitOptions says what [Groups.Split] and [Groups.HoldOut] set aside.
type SplitOptions struct {
	// Fraction is the share that is held out. The count is rounded down, but each
	// side gets at least one. Zero means a quarter.
	Fraction float64
	// Last holds out the last rows or groups, as for a series in time, and not
	// random ones.
	Last bool
	// Seed fixes the random choice.
	Seed uint64
	// Stratify, for Split, gives the class of every row of the data. Each class
	// of a group is then held out in the same share, to within a row.
	Stratify []int
}

// Split divides the rows inside each group. Both results have every group, in
// the same order, so they can be two parts of one table. Groups that share rows
// are an error, since a row could land on both sides.
func (g Groups) Split(options SplitOptions) (kept, held Groups, err error) {
	if err := g.checkSplit(options); err != nil {
		return nil, nil, err
	}
	rng := options.rng()
	for _, group := range g {
		if len(group.Rows) < 2 {
			return nil, nil, fmt.Errorf("datasets: group %q has %d rows, and needs 2 to be split: leave it out, or hold out whole groups", group.Name, len(group.Rows))
		}
		rows := slices.Sorted(slices.Values(group.Rows))
		if options.Stratify != nil && (rows[0] < 0 || rows[len(rows)-1] >= len(options.Stratify)) {
			return nil, nil, fmt.Errorf("datasets: Stratify has %d classes, but group %q has rows from %d to %d: give the class of every row", len(options.Stratify), group.Name, rows[0], rows[len(rows)-1])
		}
		stay, leave := options.divide(rows, rng)
		kept, held = append(kept, Group{group.Name, stay}), append(held, Group{group.Name, leave})
	}
	return kept, held, nil
}

// HoldOut sets whole groups aside, such as tasks that training must not see.
// Groups that share rows are an error.
func (g Groups) HoldOut(options SplitOptions) (kept, held Groups, err error) {
	if err := g.checkSplit(options); err != nil {
		return nil, nil, err
	}
	if len(g) < 2 {
		return nil, nil, fmt.Errorf("datasets: there is only group %q, so none can be held out: use Split to hold out rows", g[0].Name)
	}
	if options.Stratify != nil {
		return nil, nil, fmt.Errorf("datasets: Stratify gives the classes of rows, and HoldOut takes whole groups: leave it nil")
	}
	stay, leave := options.divide(upTo(len(g)), options.rng())
	pick := func(indices []int) (groups Groups) {
		for _, i := range indices {
			groups = append(groups, Group{g[i].Name, slices.Clone(g[i].Rows)})
		}
		return groups
	}
	return pick(stay), pick(leave), nil
}

// Folds divides the rows inside each group for k-fold cross-validation. Each group
// becomes k, named "name/1" to "name/k", in both results, which can so be two parts of
// one table. Rows are dealt out to the folds in turn, in ascending order, so each
// is held out once. Groups that share rows are an error.
func (g Groups) Folds(k int) (kept, held Groups, err error) {
	if k < 2 {
		return nil, nil, fmt.Errorf("datasets: the number of folds is %d, and must be at least 2", k)
	}
	if err := g.checkSplit(SplitOptions{}); err != nil {
		return nil, nil, err
	}
	for _, group := range g {
		if len(group.Rows) < k {
			return nil, nil, fmt.Errorf("datasets: group %q has %d rows, and needs one for each of %d folds: use fewer folds, or leave it out", group.Name, len(group.Rows), k)
		}
		rows := slices.Sorted(slices.Values(group.Rows))
		for fold := range k {
			var stay, leave []int
			for i, row := range rows {
				if i%k == fold {
					leave = append(leave, row)
				} else {
					stay = append(stay, row)
				}
			}
			name := fmt.Sprintf("%s/%d", group.Name, fold+1)
			kept, held = append(kept, Group{name, stay}), append(held, Group{name, leave})
		}
	}
	return kept, held, nil
}

func (g Groups) checkSplit(o SplitOptions) error {
	listed := 0
	for _, group := range g {
		listed += len(group.Rows)
	}
	switch {
	case !(o.Fraction >= 0 && o.Fraction < 1):
		return fmt.Errorf("datasets: Fraction is %v: use a share between 0 and 1, or 0 for a quarter", o.Fraction)
	case o.Last && o.Stratify != nil:
		return fmt.Errorf("datasets: SplitOptions has both Last and Stratify: set one")
	case len(g) == 0:
		return fmt.Errorf("datasets: there are no groups to split: make them with GroupBy or OneGroup")
	case listed > len(g.Rows()):
		return fmt.Errorf("datasets: the groups share rows, so a row could be both kept and held out: split the rows first, and find neighbours in each part")
	}
	return nil
}

func (o SplitOptions) rng() *rand.Rand { return rand.New(rand.NewPCG(o.Seed, 0x73706c6974)) }

// divide reorders items, and returns both sides in ascending order.
func (o SplitOptions) divide(items []int, rng *rand.Rand) (kept, held []int) {
	n := len(items)
	// The margin makes 0.29 of 100 come to 29.
	count := min(max(int(math.Floor(cmp.Or(o.Fraction, 0.25)*float64(n)+1e-9)), 1), n-1)
	if o.Last {
		return items[: n-count : n-count], items[n-count:]
	}
	rng.Shuffle(n, func(i, j int) { items[i], items[j] = items[j], items[i] })
	if o.Stratify != nil {
		slices.SortStableFunc(items, func(a, b int) int { return cmp.Compare(o.Stratify[a], o.Stratify[b]) })
	}
	// Even steps from a random start take count of the n, and its share of each class.
	due := rng.IntN(n)
	for _, item := range items {
		if due += count; due >= n {
			held, due = append(held, item), due-n
		} else {
			kept = append(kept, item)
		}
	}
	slices.Sort(kept)
	slices.Sort(held)
	return kept, held
}
