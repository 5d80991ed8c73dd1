package cell

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestKinds(t *testing.T) {
	for want, texts := range map[Kind]string{
		Text:         "a|1_0|0x10|inf|1.2.3|1,23,4|12 34|-|.|e5|1e|5,|2024-01-31|(5)|$5|2²",
		Whole:        "0|-12|+007|1e5|1 234|１２",
		PointOnly:    "1.5|.5|5.|0.125|1234.567|1,234.5|1,234,567",
		CommaOnly:    "1,5|0,125|1.234,5|1.234.567",
		UnclearPoint: "1.234|-100.000",
		UnclearComma: "1,234",
	} {
		for text := range strings.SplitSeq(texts, "|") {
			var c Column
			if c.Append([]byte(text)); c.Count(want) != 1 {
				t.Errorf("%q is not of kind %d: %v", text, want, c.counts)
			}
		}
	}
}

func TestColumnKeepsEveryTextAndValue(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var c Column
	var texts []string
	for i := range 3 * blockSize {
		v := rng.NormFloat64() * math.Pow10(rng.IntN(50)-25)
		texts = append(texts, strconv.FormatFloat(v, "efg"[i%3], rng.IntN(23)-1, 64))
	}
	for i := range spare { // Words use up the forms.
		texts = append(texts, "xe"+strings.Map(func(r rune) rune { return r + 'k' - '0' }, strconv.Itoa(i)))
	}
	texts = append(texts, "+000.5")
	for _, text := range texts {
		c.Append([]byte(text))
	}
	for row, text := range texts {
		want, err := strconv.ParseFloat(text, 64)
		if got, ok := c.Number(row, Point); got != want || ok != (err == nil) || c.Text(row) != text {
			t.Fatalf("%q became %q and %v", text, c.Text(row), got)
		}
	}
}

// A column's shortcuts must agree with reading the text, and that with ParseFloat.
func FuzzColumn(f *testing.F) {
	for _, text := range []string{"-0.0125", "1.234,5", "1e400", "1０.０5", "12345678901234567890.5", "-0", "0e5", "1e+0000022", "id 7", "9007199254740993", "0.00000000000000000000001", "10０", "1,234.50", "-.", "5.", "0.12345678901234567", "99999999999.99999999", "123456789012.34567890", "1234:5678901"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ReplaceAll(text, "\x00", "")
		var c Column
		if c.Append([]byte(text)); c.Text(0) != text {
			t.Errorf("%q became %q", text, c.Text(0))
		}
		if want := plain(text, Point) != "" || plain(text, Comma) != ""; IsNumber(text) != want {
			t.Errorf("IsNumber(%q) is not %v", text, want)
		}
		for _, mark := range []Mark{Point, Comma} {
			got, ok := c.Number(0, mark)
			if want, wantOK := Number(text, mark); ok != wantOK || ok && math.Float64bits(got) != math.Float64bits(want) {
				t.Errorf("%q is %v (%v), want %v (%v)", text, got, ok, want, wantOK)
			}
		}
		if want, err := strconv.ParseFloat(text, 64); err == nil && !strings.ContainsAny(text, "xX_nN") {
			if got, ok := c.Number(0, Point); !ok || got != want {
				t.Errorf("%q is %v, want %v", text, got, want)
			}
		}
	})
}
