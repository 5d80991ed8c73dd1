package cell

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// OfNumber spells a number exactly, and one that may be a label without an exponent.
func OfNumber(v float64) string {
	if size := math.Abs(v); size >= 1 && size < 1e18 {
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return strconv.FormatFloat(v, 'g', -1, 64)
}

// OfTime spells a time as in ISO 8601, and midnight as its date alone.
func OfTime(t time.Time) string {
	return strings.TrimSuffix(t.Format("2006-01-02 15:04:05.999999999"), " 00:00:00")
}
