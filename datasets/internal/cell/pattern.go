package cell

import (
	"encoding/binary"
	"math"
	"strings"
)

// mask stands in a pattern for a digit that is stored apart.
const mask = 0

// split copies the text to pattern with its significant digits masked, and returns those as a
// number: -0.0125 is "-0.0###" and 125. An exponent, and digits past the 19 that fit, stay in the pattern.
// The hash is of the pattern up to them.
func split(pattern, text []byte) (digits, hash uint64) {
	pattern = pattern[:len(text)]
	for i := 0; i < len(text); i++ {
		if len(text)-i >= 8 && digits-1 < 1e11-1 {
			if eight, ok := eightDigits(binary.LittleEndian.Uint64(text[i:])); ok {
				binary.LittleEndian.PutUint64(pattern[i:], mask)
				digits, hash, i = 1e8*digits+eight, 33*hash, i+7
				continue
			}
		}
		c := text[i]
		if d := uint64(c - '0'); d <= 9 && digits < 1e18 {
			if digits = 10*digits + d; digits > 0 {
				c = mask
			}
		} else if d <= 9 || digits > 0 && c|0x20 == 'e' {
			copy(pattern[i:], text[i:])
			break
		}
		pattern[i], hash = c, 33*hash+uint64(c)+1
	}
	return digits, hash
}

// eightDigits reads the bytes of a word as decimal digits, in pairs and then fours (Lemire, 2021).
func eightDigits(word uint64) (number uint64, ok bool) {
	const ones = 0x0101010101010101
	v := word - '0'*ones
	ok = (v|(word+(0x7f-'9')*ones))&(0x80*ones) == 0
	v = (10*v + v>>8) & 0x00ff00ff00ff00ff
	v = (100*v + v>>16) & 0x0000ffff0000ffff
	return (10000*v + v>>32) & 0xffffffff, ok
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
	// divisor is the power of ten, with the sign, by which the digits give the number under each mark, or 0.
	divisor [2]float64
	kind    Kind
}

// divisor is 0 unless all of a plain pattern's significant digits are masked, and float64 holds the power exactly.
func divisor(plain string) float64 {
	const mostDecimals = 22
	_, decimals, _ := strings.Cut(plain, ".")
	if plain == "" || len(decimals) > mostDecimals || strings.Trim(strings.TrimLeft(plain, "+-0."), "\x00.") != "" {
		return 0
	}
	if plain[0] == '-' {
		return -math.Pow10(len(decimals))
	}
	return math.Pow10(len(decimals))
}

// IsUnclearPoint reports whether text is of the kind [UnclearPoint], as 1.600 is.
func IsUnclearPoint(text string) bool {
	at := strings.IndexByte(text, '.')
	return at >= 0 && at <= len(text)-len(".000") && newForm(text).kind == UnclearPoint
}

func newForm(pattern string) form {
	point, comma := plain(pattern, Point), plain(pattern, Comma)
	f := form{pattern, [2]string{Point: point, Comma: comma}, [2]float64{Point: divisor(point), Comma: divisor(comma)}, UnclearComma}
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
