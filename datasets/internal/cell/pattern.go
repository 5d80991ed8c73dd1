package cell

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// mask stands in a pattern for a digit that is stored apart.
const mask = 0

// split appends to pattern the text with its significant digits masked, and
// returns those as a number: -0.0125 is "-0.0###" and 125. An exponent, and
// digits past the 19 that fit, stay in the pattern.
func split(pattern, text []byte) ([]byte, uint64) {
	var digits uint64
	start := len(pattern)
	pattern = append(pattern, text...)
	for i, c := range text {
		if d := uint64(c - '0'); d <= 9 {
			if digits >= 1e18 {
				break
			}
			if digits = 10*digits + d; digits > 0 {
				pattern[start+i] = mask
			}
		} else if digits > 0 && c|0x20 == 'e' {
			break
		}
	}
	return pattern, digits
}

// join undoes split.
func join(text []byte, pattern string, digits uint64) []byte {
	text = append(text, pattern...)
	for i := len(text) - 1; digits > 0; i-- {
		if text[i] == mask {
			text[i], digits = '0'+byte(digits%10), digits/10
		}
	}
	return text
}

// form is what the cells of one pattern have in common.
type form struct {
	pattern string
	// readings is nil unless the pattern is a number under some mark.
	readings *[2]reading
}

// reading turns the digits of a pattern into its value under one mark.
type reading struct {
	// plain is the pattern as ParseFloat reads it, or "" if it is not a number.
	plain string
	// The value is digits·times/over, unless over is 0.
	times, over float64
}

var onlyMasked = regexp.MustCompile(`^[+-]?0*\x00*(?:\.(0*\x00*))?(?:e([+-]?\d{1,3}))?$`)

func newForm(pattern string) form {
	readings := [2]reading{Point: newReading(pattern, Point), Comma: newReading(pattern, Comma)}
	if readings[Point].plain == "" && readings[Comma].plain == "" {
		return form{pattern: pattern}
	}
	return form{pattern, &readings}
}

func newReading(pattern string, mark Mark) reading {
	r := reading{plain: plain(pattern, mark)}
	parts := onlyMasked.FindStringSubmatch(r.plain)
	// Full-width digits are not masked, so a zero may follow a masked digit.
	if parts == nil || strings.Contains(r.plain, "\x00.0") {
		return r
	}
	exponent, _ := strconv.Atoi(parts[2])
	// Powers of ten up to 10²² are exact, so one product or quotient rounds correctly.
	if exponent -= len(parts[1]); -22 <= exponent && exponent <= 22 {
		r.times, r.over = math.Pow10(max(exponent, 0)), math.Pow10(max(-exponent, 0))
		if strings.HasPrefix(r.plain, "-") {
			r.times = -r.times
		}
	}
	return r
}

func (r *reading) value(digits uint64) (float64, bool) {
	if r.plain == "" {
		return 0, false
	}
	if r.over != 0 && digits <= 1<<53 {
		return float64(digits) * r.times / r.over, true
	}
	var buffer [32]byte
	v, err := strconv.ParseFloat(string(join(buffer[:0], r.plain, digits)), 64)
	return v, err == nil
}

// kind classifies a form's cells.
func (f form) kind() Kind {
	switch {
	case f.pattern == "":
		return Empty
	case f.readings == nil:
		return Text
	case f.readings[Comma].plain == "":
		return PointOnly
	case f.readings[Point].plain == "":
		return CommaOnly
	case f.readings[Point].plain == f.readings[Comma].plain:
		return Whole
	case strings.Contains(f.readings[Point].plain, "."):
		return UnclearPoint
	}
	return UnclearComma
}
