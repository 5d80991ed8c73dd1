package cell

import "strings"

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
	// plain is the pattern as ParseFloat reads it under each mark, or "" if it is not a number.
	plain [2]string
	kind  Kind
}

func newForm(pattern string) form {
	point, comma := plain(pattern, Point), plain(pattern, Comma)
	f := form{pattern, [2]string{Point: point, Comma: comma}, UnclearComma}
	switch {
	case pattern == "":
		f.kind = Empty
	case point == "" && comma == "":
		f.kind = Text
	case comma == "":
		f.kind = PointOnly
	case point == "":
		f.kind = CommaOnly
	case point == comma:
		f.kind = Whole
	case strings.Contains(point, "."):
		f.kind = UnclearPoint
	}
	return f
}
