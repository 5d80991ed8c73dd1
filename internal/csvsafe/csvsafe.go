// Package csvsafe keeps text that is written to a CSV file from running as a
// spreadsheet formula.
package csvsafe

import (
	"regexp"
	"strings"
	"unicode"
)

// formulaStarts includes the full-width signs, which East Asian spreadsheets accept.
const formulaStarts = "=+-@＝＋－＠"

var isNumber = regexp.MustCompile(`^[+-]((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|Inf)$`).MatchString

// Cell returns text with an apostrophe before anything that a spreadsheet could
// take for a formula. Numbers, such as -1.5, stay as they are. The result still
// needs CSV's quoting.
func Cell(text string) string {
	if isNumber(text) {
		return text
	}
	var safe strings.Builder
	// A spreadsheet that expects another separator starts a cell after each of these.
	for text != "" {
		end := strings.IndexAny(text, ";\t\r\n") + 1
		if end == 0 {
			end = len(text)
		}
		if startsFormula(text[:end]) {
			safe.WriteByte('\'')
		}
		safe.WriteString(text[:end])
		text = text[end:]
	}
	return safe.String()
}

func startsFormula(text string) bool {
	for _, r := range text {
		if r != '"' && !unicode.IsSpace(r) && !unicode.In(r, unicode.Cc, unicode.Cf) {
			return strings.ContainsRune(formulaStarts, r)
		}
	}
	return false
}
