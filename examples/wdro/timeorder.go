package main

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/csbo/csbo/datasets"
)

const (
	// fileOrder is the value of -order-by that takes the rows as they come.
	fileOrder = "file"
	// leastSerial is below a spreadsheet's or Unix's count for any likely date, and above a day of the month or a year.
	leastSerial = 10_000
)

var namesDate = regexp.MustCompile(`(?i)^(date|datum|date.?time|time.?stamp)$`).MatchString

// timeline is one way to read a column as times. Dates such as 01/02/2024 have two.
type timeline struct {
	column string
	// times leaves out the cells that are no dates, the first of which fault describes.
	times []float64
	fault error
}

// timeOrder returns the rows from the earliest to the latest, by the column that -order-by names or
// else by the file's dates. A file with none is taken as it is. There is a note if rows have moved.
func timeOrder(frame *datasets.Frame, orderBy string) (rows []int, notes []string, _ error) {
	rows = datasets.OneGroup(frame.Len()).Rows()
	found, err := timelines(frame, orderBy)
	if err != nil || len(found) == 0 {
		return rows, nil, err
	}
	// Dates that run one way through the file show its order, whatever other columns or readings say.
	found = prefer(prefer(found, func(t timeline) bool { return t.ascends() || t.descends() }), func(t timeline) bool { return t.fault == nil })
	first := found[0]
	if rows, err = first.order(len(rows)); err != nil {
		return nil, nil, err
	}
	for _, other := range found[1:] {
		switch theirs, _ := other.order(len(rows)); {
		case slices.Equal(theirs, rows):
		case other.column == first.column:
			return nil, nil, fmt.Errorf("the order of time is unclear: column %q may have the day or the month first: write its dates like 2024-01-31", first.column)
		default:
			return nil, nil, fmt.Errorf("the order of time is unclear: columns %q and %q disagree: name one in -order-by", first.column, other.column)
		}
	}
	if !slices.IsSorted(rows) {
		notes = []string{fmt.Sprintf("the rows are put in the order of time, by column %q", first.column)}
	}
	return rows, notes, nil
}

// prefer returns the timelines that are good, or all of them if none is.
func prefer(all []timeline, good func(timeline) bool) []timeline {
	if !slices.ContainsFunc(all, good) {
		return all
	}
	return slices.DeleteFunc(all, func(t timeline) bool { return !good(t) })
}

func (t timeline) ascends() bool { return len(t.times) > 0 && slices.IsSorted(t.times) }

func (t timeline) descends() bool {
	return len(t.times) > 0 && slices.IsSortedFunc(t.times, func(a, b float64) int { return cmp.Compare(b, a) })
}

// order sorts n rows. Those of one day keep their order, which runs backwards if the file does.
func (t timeline) order(n int) ([]int, error) {
	rows := datasets.OneGroup(n).Rows()
	switch {
	case t.ascends():
	case t.descends():
		slices.Reverse(rows)
	case t.fault != nil:
		return nil, t.fault
	default:
		slices.SortStableFunc(rows, func(a, b int) int { return cmp.Compare(t.times[a], t.times[b]) })
	}
	return rows, nil
}

// timelines leaves out a column that never changes, such as the day of the export.
func timelines(frame *datasets.Frame, orderBy string) (found []timeline, _ error) {
	if orderBy == fileOrder {
		return nil, nil
	}
	columns, named := frame.Names(), orderBy != ""
	if named {
		columns = []string{orderBy}
	}
	for _, column := range columns {
		if numbers, err := frame.Numbers(column); err == nil && (named || namesDate(column) && slices.Min(numbers) > leastSerial) {
			found = append(found, timeline{column: column, times: numbers})
		} else if cells, err := frame.Text(column); err == nil {
			found = append(found, readDates(column, cells, named)...)
		} else if named || namesDate(column) { // Any other column may be dropped, and hold anything.
			return nil, fmt.Errorf("the order of time is unclear: %w", err)
		}
	}
	return slices.DeleteFunc(found, func(t timeline) bool { return t.ascends() && t.descends() }), nil
}
