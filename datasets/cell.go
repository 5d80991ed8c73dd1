package datasets

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// parseNumber accepts finite decimal numbers only.
func parseNumber(cell string) (float64, bool) {
	// ParseFloat also reads Go's hexadecimal and 1_000, which in a file are codes.
	if strings.ContainsAny(cell, "xX_") {
		return 0, false
	}
	v, err := strconv.ParseFloat(cell, 64)
	return v, err == nil && !notFinite(v)
}

func isNumber(cell string) bool {
	_, ok := parseNumber(cell)
	return ok
}

func isText(cell string) bool { return !isNumber(cell) }

func mostlyNumbers(cells []string) bool {
	numbers := 0
	for _, cell := range cells {
		if isNumber(cell) {
			numbers++
		}
	}
	return 2*numbers >= len(cells)
}

func isMissing(cell string) bool {
	switch strings.ToLower(cell) {
	case "", "na", "n/a", "#n/a", "<na>", "nan", "null", `\n`, "?", "-", ".":
		return true
	}
	return false
}

var (
	// startsAsNumber matches dates, amounts and numbers of other locales, such
	// as 2024-01-31, $5, 12 kg and 1,5.
	startsAsNumber = regexp.MustCompile(`^\PL*\p{Nd}`).MatchString
	saysTotal      = regexp.MustCompile(`(?i)^((grand )?totals?|sum|mean|average):?$`).MatchString
	maybeThousands = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}\.\d{3}$`).MatchString
)

// firstAmbiguousPoint returns the first cell like 1.234 if it could well mean
// 1234, and otherwise -1. Locales that group by points separate cells by
// semicolons, or less often by tabs, and never by commas.
func firstAmbiguousPoint(cells []string, separator rune) int {
	if separator == ',' {
		return -1
	}
	suspect := separator == ';'
	for _, cell := range cells {
		if !strings.Contains(cell, ".") {
			suspect = true
		} else if !maybeThousands(cell) {
			return -1
		}
	}
	if !suspect {
		return -1
	}
	return slices.IndexFunc(cells, maybeThousands)
}

// category is equal for cells that mean the same.
type category struct {
	number float64
	text   string
}

func categoryOf(cell string) category {
	v, ok := parseNumber(cell)
	switch {
	case !ok:
		words := strings.Fields(strings.ToLower(norm.NFKC.String(cell)))
		return category{number: math.Inf(1), text: strings.TrimSuffix(strings.Join(words, " "), ".")}
	case math.Abs(v) >= 1<<53: // Long identifiers can round to one float64.
		return category{number: v, text: cell}
	}
	return category{number: v}
}
