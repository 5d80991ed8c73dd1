package datasets

import (
	"cmp"
	"math"
	"regexp"
	"strings"

	"golang.org/x/text/width"

	"github.com/csbo/csbo/datasets/internal/cell"
)

// A spelling is rare if the usual one is slipRatio times as common, and if at
// most one cell in slipShare of the column has such a spelling.
const slipRatio, slipShare = 5, 10

// spelling is one way in which a column writes a category.
type spelling struct {
	name    string
	meaning meaning
	// row is the first of its cells.
	code, row, cells int
}

// meaning is equal for spellings that may be one category.
type meaning struct {
	number float64
	folded string
	// exact is empty unless like spellings are kept distinct.
	exact string
}

func meaningOf(name string, how reading) meaning {
	v, ok := cell.Number(name, cell.Point)
	m := meaning{number: v}
	switch {
	case !ok || how.words:
		m = meaning{number: math.Inf(1), folded: strings.TrimSuffix(foldText(name), ".")}
	case math.Abs(v) >= exactIntegers: // Long identifiers can round to one float64.
		m.folded = tidy(name)
	}
	if how.distinct {
		m.exact = name
	}
	return m
}

func (a meaning) compare(b meaning) int {
	return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.folded, b.folded), cmp.Compare(a.exact, b.exact))
}

var paddedWhole = regexp.MustCompile(`^(?:\+|(-))?(\d+)(?:\.0*)?$`)

// tidy removes what never tells labels apart: spacing, the width of letters, and
// the sign and decimals of +1.0.
func tidy(name string) string {
	return paddedWhole.ReplaceAllString(strings.Join(strings.Fields(width.Fold.String(name)), " "), "$1$2")
}

var (
	hasWord      = regexp.MustCompile(`\pL{3}`).MatchString
	hasMixedCase = regexp.MustCompile(`\p{Ll}\p{Lu}|\p{Lu}{2}\p{Ll}`).MatchString
)

// isSameWord reports whether a and b differ only in letter case or a final full stop. It is false for
// numbers, and for symbols and codes such as m, Co and hId, in which such a difference has a meaning.
func isSameWord(a, b string) bool {
	a, b = strings.TrimSuffix(tidy(a), "."), strings.TrimSuffix(tidy(b), ".")
	return strings.EqualFold(a, b) && hasWord(a) && !hasMixedCase(a) && !hasMixedCase(b)
}

// merges lists the spellings that are read as the usual one. If checked, and the options do
// not list the column, each must be a rare way to write the same word.
func (f *Frame) merges(c *frameColumn, all []spelling, usual map[meaning]spelling, checked bool) (merged []Merge, _ error) {
	slips := 0
	for _, s := range all {
		u := usual[s.meaning]
		if s.name == u.name {
			continue
		}
		merged = append(merged, Merge{c.name, s.name, u.name, s.cells})
		if !checked || c.merge || tidy(s.name) == tidy(u.name) {
			continue
		}
		// New rows may all be spelt otherwise, so either spelling may be the rare one.
		fewer, more := min(s.cells, u.cells), max(s.cells, u.cells)
		if slips += fewer; slipRatio*fewer > more || slipShare*slips > f.rows || !isSameWord(s.name, u.name) {
			return nil, f.errAt(c, s.row, "%.60q and %.60q may be one category or two: list the column in CSVOptions.Distinct to keep them apart, or in CSVOptions.Merge to make them one", s.name, u.name)
		}
	}
	return merged, nil
}
