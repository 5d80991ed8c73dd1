// Package cell understands the cells of a text table, and stores columns of them
// compactly.
package cell

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// Mark is the sign between a number's whole part and its decimals.
type Mark int

// The decimal marks. Each may group thousands where the other marks decimals.
const (
	Point Mark = iota
	Comma
)

// grammars capture the sign, the whole part, the decimals and the exponent. They
// take a masked digit for one that is not a leading zero.
var grammars = [2]*regexp.Regexp{
	Point: grammar(`\.(D*)`, `LD{0,2}(?:,DDD)+|LD?(?:,DD)+,DDD`),
	Comma: grammar(`,(D+)`, `LD{0,2}(?:\.DDD)+`),
}

func grammar(decimals, grouped string) *regexp.Regexp {
	pattern := `^([+-]?)(D*|` + grouped + `|LD{0,2}(?:[ ']DDD)+)(?:` + decimals + `)?([eE][+-]?D+)?$`
	return regexp.MustCompile(strings.NewReplacer("D", `[\d\x00]`, "L", `[1-9\x00]`).Replace(pattern))
}

var (
	typography = strings.NewReplacer("−", "-", "\u00A0", " ", "\u202F", " ", "\u2009", " ", "’", "'")
	ungroup    = strings.NewReplacer(",", "", ".", "", " ", "", "'", "")
)

// plain respells a number as strconv.ParseFloat reads it, or returns "".
func plain(text string, mark Mark) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r != 'e' && r != 'E' && r < utf8.RuneSelf && unicode.IsLetter(r) }) {
		return ""
	}
	parts := grammars[mark].FindStringSubmatch(typography.Replace(width.Fold.String(text)))
	if parts == nil || parts[2]+parts[3] == "" {
		return ""
	}
	number := parts[1] + ungroup.Replace(parts[2])
	if parts[3] != "" {
		number += "." + parts[3]
	}
	return number + strings.ToLower(parts[4])
}

// Number reads text, which may group its digits, as a finite number.
func Number(text string, mark Mark) (float64, bool) {
	v, err := strconv.ParseFloat(plain(text, mark), 64)
	return v, err == nil
}

// IsNumber reports whether text is a number under either mark.
func IsNumber(text string) bool {
	whole, decimals, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	usual := whole != "" && !strings.ContainsFunc(whole+decimals, func(r rune) bool { return r < '0' || r > '9' })
	return usual || plain(text, Point) != "" || plain(text, Comma) != ""
}

// IsMissing reports whether text is one of the usual ways to write no value.
func IsMissing(text string) bool {
	switch strings.ToLower(text) {
	case "", "na", "n/a", "<na>", "nan", "nat", "null", `\n`, "?", "-", "--", "–", "—", ".",
		"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!":
		return true
	}
	return false
}

// Trim removes spaces, and whatever else cannot be seen, from the ends of a cell.
func Trim(text []byte) []byte {
	if len(text) > 0 && visible(text[0]) && visible(text[len(text)-1]) {
		return text
	}
	return trimRunes(text)
}

func visible(c byte) bool { return c-'!' <= '~'-'!' }

func trimRunes(text []byte) []byte {
	return bytes.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Cf) })
}
