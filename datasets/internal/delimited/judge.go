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
	// fractions and bits say that some number below is not whole, and that some is 0 or 1.
	fractions, bits bool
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
					e.fractions = e.fractions || strings.ContainsAny(r.cells[i], ".,")
					e.bits = e.bits || r.cells[i] == "0" || r.cells[i] == "1"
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
	// pandas names columns 0, 1, 2…, after an empty name for its index.
	indexed := first.cells[0] == ""
	numbered := countsFrom(0, first.cells[:first.width()]) || indexed && countsFrom(0, first.cells[1:first.width()])
	switch {
	case e.names > len(e.numbers):
		return true, true
	case e.names == 0 && len(e.numbers) == 0:
		return 2*e.recurring <= e.words, true
	case len(below) == 0:
		return false, true
	case e.recurring == 0 && (countsFrom(0, e.numbers) && len(e.numbers) > 2 || areYears(e.numbers)):
		return true, e.names > 0 || e.words > 0 || indexed
	case numbered && (e.words > 0 || indexed && below[0].cells[0] == "0"):
		return true, true
	case numbered || e.recurring == 0 && len(e.numbers) == 2 && countsFrom(0, first.cells[:2]):
		// 0,1 is also a likely row of a table of small whole numbers.
		return false, e.names == 0 && e.bits && !e.fractions
	}
	return false, e.names == 0
}

func countsFrom(start int, cells []string) bool {
	for i, text := range cells {
		if text != strconv.Itoa(start+i) {
			return false
		}
	}
	return len(cells) > 0
}

func areYears(numbers []string) bool {
	start, _ := strconv.Atoi(numbers[0])
	return start >= 1900 && start < 2100 && len(numbers) > 1 && countsFrom(start, numbers)
}
