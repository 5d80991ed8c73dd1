package datasets

import (
	"fmt"
	"math"
	"regexp"
)

// exactIntegers is where float64 stops holding every whole number.
const exactIntegers = 1 << 53

// longIdentifiers holds the whole number that each large float64 was read from.
type longIdentifiers struct{ digits map[float64]string }

var wholeNumber = regexp.MustCompile(`^[+-]?0*(\d+)(?:\.0*)?$`)

// add returns an error if v, read from text, was already read from another whole number.
func (l *longIdentifiers) add(v float64, text []byte) error {
	if math.Abs(v) < exactIntegers {
		return nil
	}
	whole := wholeNumber.FindSubmatch(text)
	if whole == nil {
		return nil
	}
	if first, seen := l.digits[v]; seen && first != string(whole[1]) {
		return fmt.Errorf("%.40s and %.40s are too long to tell apart as numbers", first, whole[1])
	}
	if l.digits == nil {
		l.digits = map[float64]string{}
	}
	l.digits[v] = string(whole[1])
	return nil
}
