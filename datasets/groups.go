package datasets

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/csbo/csbo/datasets/internal/cell"
	"github.com/csbo/csbo/model"
)

// Group is the rows of one context, task or class.
type Group struct {
	Name string
	// Rows are indices on axis 0 of the data.
	Rows []int
}

// Groups lists contexts. They may differ in size, and may share rows. As
// [Part.Groups], group i is context i of a table.
type Groups []Group

// GroupBy returns one group for each category of a column, in the order of
// [Frame.Categories].
func (f *Frame) GroupBy(name string) (Groups, error) {
	codes, names, err := f.Categories(name)
	if err != nil {
		return nil, err
	}
	groups := make(Groups, len(names))
	for row, code := range codes {
		groups[code] = Group{names[code], append(groups[code].Rows, row)}
	}
	return groups, nil
}

// GroupBy returns one group for each different label, in ascending order, where
// labels[i] is the label of row i.
func GroupBy[Label int | float64](labels []Label) Groups {
	values := slices.Compact(slices.Sorted(slices.Values(labels)))
	groups := make(Groups, len(values))
	for row, label := range labels {
		i, _ := slices.BinarySearch(values, label)
		groups[i].Rows = append(groups[i].Rows, row)
	}
	for i, label := range values {
		groups[i].Name = cell.OfNumber(float64(label))
		if whole, ok := any(label).(int); ok && math.Abs(float64(whole)) >= exactIntegers {
			groups[i].Name = strconv.Itoa(whole)
		}
	}
	return slices.DeleteFunc(groups, func(g Group) bool { return g.Rows == nil }) // Each NaN is a value of its own.
}

// OneGroup returns rows 0 to n−1 as a single group, for data with no contexts.
func OneGroup(n int) Groups { return Groups{{Name: "all", Rows: upTo(max(n, 0))}} }

// Rows returns the rows that are in any group, in ascending order, as for
// [EncoderOptions.Rows]. It is never nil.
func (g Groups) Rows() []int {
	rows := []int{}
	for _, group := range g {
		rows = append(rows, group.Rows...)
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}

// EachRow returns one group for each of [Groups.Rows], for data in which every
// row is its own context.
func (g Groups) EachRow() Groups {
	rows := g.Rows()
	groups := make(Groups, len(rows))
	for i, row := range rows {
		groups[i] = Group{strconv.Itoa(row), rows[i : i+1 : i+1]}
	}
	return groups
}

// Take returns a copy of the given rows of each column, in the order given. A sparse column shares its matrix.
func Take(rows []int, columns ...model.Tensor) (model.Values, error) {
	if err := checkRows(columns); err != nil {
		return nil, fmt.Errorf("datasets: %w", err)
	}
	taken := make(model.Values, len(columns))
	for i, c := range columns {
		from := columnOf(c)
		taken[i] = model.Tensor{Name: c.Name, Shape: slices.Clone(c.Shape), Data: make([]float64, 0, len(rows)*from.Width), Sparse: c.Sparse}
		taken[i].Shape[0] = len(rows)
		for _, row := range rows {
			if row < 0 || row >= c.Shape[0] {
				return nil, fmt.Errorf("datasets: column %q has no row %d: use rows 0 to %d", c.Name, row, c.Shape[0]-1)
			}
			taken[i].Data = append(taken[i].Data, from.Row(row)...)
		}
	}
	return taken, nil
}

// Vector returns numbers or codes as a tensor with one axis. Integers beyond 2⁵³
// are rounded, so pass such identifiers to [GroupBy] as they are.
func Vector[Number int | float64](name string, numbers []Number) model.Tensor {
	t := model.Tensor{Name: name, Shape: []int{len(numbers)}, Data: make([]float64, len(numbers))}
	for i, v := range numbers {
		t.Data[i] = float64(v)
	}
	return t
}

// sorted returns the groups' own copies of their rows, checked against n rows of data.
func (g Groups) sorted(n int) ([][]int, error) {
	all := make([][]int, len(g))
	for i, group := range g {
		rows := slices.Clone(group.Rows)
		slices.Sort(rows)
		switch {
		case len(rows) == 0:
			return nil, fmt.Errorf("group %d (%q) has no rows: leave it out", i, group.Name)
		case rows[0] < 0 || rows[len(rows)-1] >= n:
			return nil, fmt.Errorf("group %d (%q) has rows from %d to %d, but the columns have %d: make the groups from the same rows as the columns", i, group.Name, rows[0], rows[len(rows)-1], n)
		}
		if all[i] = slices.Compact(rows); len(all[i]) < len(rows) {
			return nil, fmt.Errorf("group %d (%q) lists a row twice: list each once", i, group.Name)
		}
	}
	return all, nil
}
