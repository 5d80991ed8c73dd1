package cell

import (
	"math"
	"strconv"
)

// Kind says how a cell can be read.
type Kind uint8

// The kinds of cell.
const (
	Empty        Kind = iota
	Text              // not a number
	Whole             // the same under either mark: 12
	PointOnly         // 1.5 or 1,234,567
	CommaOnly         // 1,5 or 1.234.567
	UnclearPoint      // 1.234
	UnclearComma      // 1,234
	kinds
)

const (
	// A column grows by blocks, so that it is never copied.
	blockSize = 4096
	// spare is the form of a cell whose pattern came after the forms were used up.
	spare      = math.MaxUint16
	recentBits = 6
	// Bytes and formBytes are about what a cell and a form take, beside their text.
	Bytes     = 10
	formBytes = 176
)

// Column holds cells in ten bytes each: the significant digits as an integer,
// and which of the column's patterns they go into. That keeps both the exact
// text and the exact value of numbers, dates and words alike, and lets the
// decimal mark be decided after the last row. The zero value is empty.
type Column struct {
	blocks  []block
	length  int
	forms   []form
	formOf  map[string]uint16
	spares  []string
	counts  [kinds]int
	firsts  [kinds]int
	scratch []byte
	// recent has, for each hash of a pattern, the low byte of the last form that had it. That spares most looks at formOf.
	recent [1 << recentBits]uint8
}

type block struct {
	// For a spare cell, digits is its index in spares.
	digits []uint64
	forms  []uint16
}

// Append adds a cell, which must hold no NUL, and returns about how many bytes
// of memory that took.
func (c *Column) Append(text []byte) int {
	if len(text) > len(c.scratch) {
		c.scratch = make([]byte, 2*len(text))
	}
	pattern := c.scratch[:len(text)]
	digits, hash := split(pattern, text)
	id, known := c.find(pattern, hash)
	taken := Bytes
	var kind Kind
	switch {
	case known:
		kind = c.forms[id].kind
	case len(c.forms) < spare:
		id, taken = c.addForm(string(pattern)), taken+formBytes+len(text)
		kind = c.forms[id].kind
	default:
		id, digits, taken = spare, uint64(len(c.spares)), taken+32+len(text)
		c.spares = append(c.spares, string(text))
		kind = newForm(c.spares[digits]).kind
	}
	if c.counts[kind]++; c.counts[kind] == 1 {
		c.firsts[kind] = c.length
	}
	if c.length%blockSize == 0 {
		// The first block starts small, for tables of many columns and few rows.
		size := min(c.length, blockSize)
		c.blocks = append(c.blocks, block{make([]uint64, 0, size), make([]uint16, 0, size)})
	}
	b := &c.blocks[len(c.blocks)-1]
	b.digits = append(b.digits, digits)
	b.forms = append(b.forms, id)
	c.length++
	return taken
}

func (c *Column) find(pattern []byte, hash uint64) (id uint16, known bool) {
	const golden = 0x9e3779b97f4a7c15 // Fibonacci hashing
	recent := &c.recent[hash*golden>>(64-recentBits)]
	if int(*recent) < len(c.forms) && c.forms[*recent].pattern == string(pattern) {
		return uint16(*recent), true
	}
	id, known = c.formOf[string(pattern)]
	*recent = uint8(id)
	return id, known
}

func (c *Column) addForm(pattern string) uint16 {
	if c.formOf == nil {
		c.formOf = map[string]uint16{}
	}
	id := uint16(len(c.forms))
	c.formOf[pattern], c.forms = id, append(c.forms, newForm(pattern))
	return id
}

// Len returns the number of cells.
func (c *Column) Len() int { return c.length }

// Count returns the number of cells of the given kinds.
func (c *Column) Count(of ...Kind) int {
	n := 0
	for _, kind := range of {
		n += c.counts[kind]
	}
	return n
}

// Numbers returns how many cells are numbers under some mark.
func (c *Column) Numbers() int { return c.length - c.Count(Empty, Text) }

// First returns the first row of any of the given kinds, or Len if there is none.
func (c *Column) First(of ...Kind) int {
	first := c.length
	for _, kind := range of {
		if c.counts[kind] > 0 {
			first = min(first, c.firsts[kind])
		}
	}
	return first
}

// Key is equal for two cells of a column only if their text is.
type Key struct {
	digits, form uint64
}

// Key returns the key of a row, which is cheaper than its text.
func (c *Column) Key(row int) Key {
	b := &c.blocks[row/blockSize]
	return Key{b.digits[row%blockSize], uint64(b.forms[row%blockSize])}
}

// Text returns a cell as it was appended.
func (c *Column) Text(row int) string {
	key := c.Key(row)
	if key.form == spare {
		return c.spares[key.digits]
	}
	if key.digits == 0 {
		return c.forms[key.form].pattern
	}
	return string(join(nil, c.forms[key.form].pattern, key.digits))
}

// Plain returns a cell with a decimal point and no grouping if it is a number,
// and otherwise as it is.
func (c *Column) Plain(row int, mark Mark) string {
	text := c.Text(row)
	if number := plain(text, mark); number != "" {
		return number
	}
	return text
}

// Number returns the value of a cell, if it is a finite number.
func (c *Column) Number(row int, mark Mark) (float64, bool) {
	key := c.Key(row)
	if key.form == spare {
		return Number(c.spares[key.digits], mark)
	}
	// Both operands are exact, so the quotient is rounded correctly (Clinger, 1990).
	if divisor := c.forms[key.form].divisor[mark]; divisor != 0 && key.digits <= 1<<53 {
		return float64(int64(key.digits)) / divisor, true
	}
	number := c.forms[key.form].plain[mark]
	if number == "" {
		return 0, false
	}
	var buffer [32]byte
	v, err := strconv.ParseFloat(string(join(buffer[:0], number, key.digits)), 64)
	return v, err == nil
}
