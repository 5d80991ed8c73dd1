package datasets

import (
	"cmp"
	"math"
	"regexp"
	"strings"

	"golang.org/x/text/width"

	"github.com/csbo/csbo/datasets/internal/cell"
)

// A spelling is a slip if the usual one is slipRatio times as common, and if at
// most one cell in slipShare of the column is such a slip.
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
	// looksLikeCode matches mixed case, as in hId, mW and MHz, and more digits than float64 holds.
	looksLikeCode = regexp.MustCompile(`\p{Ll}\p{Lu}|\p{Lu}{2}\p{Ll}|[1-9](?:\.?\d){15}`).MatchString
)

// stray is a spelling that would join a more usual one.
type stray struct {
	spelling
	usual spelling
}

// checkStrays refuses to merge spellings that are not clearly slips.
func (f *Frame) checkStrays(c *frameColumn, strays []stray, categories int) error {
	slips := 0
	for _, s := range strays {
		if tidy(s.name) != tidy(s.usual.name) {
			slips += s.cells
		}
	}
	for _, s := range strays {
		rare := slipRatio*s.cells <= s.usual.cells && slipShare*slips <= f.rows
		// A short table has no common spellings, but identifiers have none either.
		alone := slips == 1 && (s.usual.cells > 1 || categories <= fewCategories)
		if err := f.checkSpelling(c, s.spelling, s.usual.name, rare || alone); err != nil {
			return err
		}
	}
	return nil
}

// checkSpelling refuses to read s as usual unless the options say so, or it is
// likely to be a slip and neither looks like a code.
func (f *Frame) checkSpelling(c *frameColumn, s spelling, usual string, likely bool) error {
	if c.merge || tidy(s.name) == tidy(usual) || likely && !looksLikeCode(s.name) && !looksLikeCode(usual) {
		return nil
	}
	return f.errAt(c, s.row, "%.60q and %.60q may be one category or two: list the column in CSVOptions.Distinct to keep them apart, or in CSVOptions.Merge to make them one", s.name, usual)
}
