package delimited

import (
	"slices"
	"strconv"
	"strings"

	"github.com/csbo/csbo/datasets/internal/cell"
)

// evidence compares a row with the columns below it.
type evidence struct {
	// names and numbers are what the row has above columns of numbers.
	names   int
	numbers []string
	// words counts the other columns, and recurring those that repeat the row's cell.
	words, recurring int
}

func tally(first row, below []row) (e evidence) {
	for i, text := range first.cells[:min(len(first.cells), 1000)] {
		if cell.IsMissing(text) {
			continue
		}
		numbers, present, recurs := 0, 0, false
		for _, r := range below {
			if i >= len(r.cells) || cell.IsMissing(r.cells[i]) {
				continue
			}
			recurs = recurs || r.cells[i] == text && !slices.Equal(r.cells, first.cells)
			if present < 20 {
				if present++; cell.IsNumber(r.cells[i]) {
					numbers++
				}
			}
		}
		switch numeric := 2*numbers >= present; {
		case numeric && cell.IsNumber(text):
			e.numbers = append(e.numbers, text)
		case numeric && present > 0:
			e.names++
		default:
			if e.words++; recurs {
				e.recurring++
			}
		}
	}
	return e
}

// judge decides whether first is a header.
func judge(first row, below []row) (isHeader, sure bool) {
	e := tally(first, below)
	switch {
	case e.names > len(e.numbers):
		return true, true
	case e.names == 0 && len(e.numbers) == 0:
		return 2*e.recurring <= e.words, true
	case e.recurring == 0 && countsUp(e.numbers):
		// Columns are named 0, 1, 2… by pandas, or after years.
		if e.names > 0 || e.words > 0 || first.cells[0] == "" {
			return true, true
		}
		return false, !slices.ContainsFunc(below, func(r row) bool { return strings.Contains(r.cells[0], ".") })
	}
	return false, e.names == 0
}

func countsUp(numbers []string) bool {
	start, err := strconv.Atoi(numbers[0])
	for i, text := range numbers {
		if text != strconv.Itoa(start+i) {
			return false
		}
	}
	return err == nil && (start == 0 && len(numbers) > 2 || start >= 1900 && start < 2100 && len(numbers) > 1)
}
