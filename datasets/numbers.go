package datasets

import (
	"math"
	"regexp"

	"github.com/csbo/csbo/datasets/internal/cell"
)

// Numbers returns a column of numbers. A cell that is missing, infinite or not
// a number is an error that gives its line, and so are two whole numbers beyond
// 2⁵³ that float64 cannot tell apart.
func (f *Frame) Numbers(name string) ([]float64, error) { return f.numbers(name, false) }

// NumbersWithGaps is [Frame.Numbers], but gives NaN for a missing cell.
func (f *Frame) NumbersWithGaps(name string) ([]float64, error) { return f.numbers(name, true) }

func (f *Frame) numbers(name string, gaps bool) ([]float64, error) {
	c, err := f.column(name)
	if err != nil {
		return nil, err
	}
	numbers := make([]float64, f.rows)
	if err := f.readNumbers(c, numbers, gaps); err != nil {
		return nil, err
	}
	var long longIdentifiers
	for row, v := range numbers {
		if math.Abs(v) < exactIntegers || math.IsNaN(v) {
			continue
		}
		if err := long.add(v, []byte(c.cells.Plain(row, c.mark))); err != nil {
			return nil, f.errAt(c, row, "%v: read identifiers with Categories or GroupBy, and write quantities in larger units", err)
		}
	}
	return numbers, nil
}

func (f *Frame) readNumbers(c *frameColumn, numbers []float64, gaps bool) error {
	for row := range numbers {
		var ok bool
		if numbers[row], ok = c.cells.Number(row, c.mark); ok {
			continue
		}
		if numbers[row] = math.NaN(); !gaps || !cell.IsMissing(c.cells.Text(row)) {
			return f.errNotNumber(c, row)
		}
	}
	return f.checkMark(c)
}

func (c *frameColumn) mostlyNumbers() bool {
	return !c.words && c.cells.Numbers() > 0 && c.cells.Numbers() >= c.cells.Count(cell.Text)
}

// chooseMarks gives each column its decimal mark. A cell such as 1.234 is read
// as the other numbers of its column show, or else those of the file.
func (f *Frame) chooseMarks(decimal rune, separator string) {
	points, commas := 0, 0
	for _, c := range f.columns {
		if c.mostlyNumbers() {
			points, commas = points+c.cells.Count(cell.PointOnly), commas+c.cells.Count(cell.CommaOnly)
		}
	}
	for _, c := range f.columns {
		ownPoints, ownCommas := c.cells.Count(cell.PointOnly), c.cells.Count(cell.CommaOnly)
		// 985 beside 1.600 is how thousands are written, so no other column can make decimals of them.
		comma, whole := false, c.cells.Count(cell.Whole) > 0
		switch {
		case decimal != 0:
			comma = decimal == ','
		case ownPoints+ownCommas > 0:
			comma = ownCommas > ownPoints
		case commas > 0:
			// A quoted list such as "1,2" shows nothing about another column.
			comma, c.unsure = true, points > 0 || separator == "," || whole && c.cells.Count(cell.UnclearComma) > 0
		case points > 0, whole && separator == ",":
			c.unsure = whole && c.cells.Count(cell.UnclearPoint) > 0
		default:
			c.unsure = true
		}
		if comma {
			c.mark = cell.Comma
		}
	}
}

func (f *Frame) checkMark(c *frameColumn) error {
	if row := c.cells.First(cell.UnclearPoint, cell.UnclearComma); c.unsure && row < f.rows {
		return f.errAt(c, row, "the mark in %q may stand for decimals or for thousands: set CSVOptions.Decimal to the file's decimal mark, '.' or ','", c.cells.Text(row))
	}
	return nil
}

// startsAsNumber matches dates and amounts, such as 2024-01-31, $5 and 12 kg.
var startsAsNumber = regexp.MustCompile(`^\PL*\p{Nd}`).MatchString

func (f *Frame) errNotNumber(c *frameColumn, row int) error {
	text := c.cells.Text(row)
	_, withPoint := cell.Number(text, cell.Point)
	_, withComma := cell.Number(text, cell.Comma)
	switch {
	case row == 0 && f.startsWithUnits():
		return f.errAt(c, 0, "the row has no numbers (here %.60q): fill them in, or delete the row if it holds units or a second header", text)
	case cell.IsMissing(text):
		return f.errAt(c, row, "the value is missing (%q): fill it in, delete the row or drop the column", text)
	case withPoint || withComma:
		return f.errAt(c, row, "%.60q is not a number with the decimal mark %q: use one mark throughout, or correct CSVOptions.Decimal", text, ".,"[c.mark])
	case startsAsNumber(text) && !cell.IsNumber(text):
		return f.errAt(c, row, "%.60q is not a plain number: drop the column if it holds dates or identifiers, write numbers like -1234.5 with no units, or list a column of categories in CSVOptions.Text", text)
	}
	return f.errAt(c, row, "%.60q is not a finite number: correct it, delete the row or drop the column", text)
}

func (f *Frame) startsWithUnits() bool {
	numeric := 0
	for _, c := range f.columns {
		if cell.IsNumber(c.cells.Text(0)) {
			return false
		}
		if c.mostlyNumbers() {
			numeric++
		}
	}
	return numeric > 2
}
