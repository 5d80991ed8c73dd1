package datasets

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

func readText(text string, options CSVOptions) (*Frame, error) {
	return ReadCSV(strings.NewReader(text), options)
}

func TestAByteOrderMarkWins(t *testing.T) {
	const text = "n,town\n1,Köln\n2,東京\n"
	for _, saved := range []encoding.Encoding{
		unicode.UTF8BOM, unicode.UTF16(unicode.BigEndian, unicode.UseBOM), unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	} {
		for _, named := range []string{"", "utf-8", "utf-16", "utf-16be", "windows-1252", "shift_jis"} {
			frame := must(readText(must(saved.NewEncoder().String(text)), CSVOptions{Encoding: named}))
			wantEqual(t, frame.Names(), []string{"n", "town"})
			wantEqual(t, must(frame.Text("town")), []string{"Köln", "東京"})
		}
	}
}

func TestACodePageMustBeNamed(t *testing.T) {
	for name, words := range map[string][]string{
		"windows-1252": {"Köln", "Zürich"}, "windows-1250": {"Brno", "Łódź"}, "windows-1251": {"Омск", "Тула"},
		"shift_jis": {"オス", "ナス"}, "gbk": {"上海", "北京"}, "euc-kr": {"부산", "서울"},
	} {
		t.Run(name, func(t *testing.T) {
			text := must(must(htmlindex.Get(name)).NewEncoder().String("a,n\n" + words[0] + ",1\n" + words[1] + ",2\n"))
			wantEqual(t, namesOf(must(readText(text, CSVOptions{Encoding: name}))), words)
			for _, wrong := range []string{"", "utf-8"} {
				frame := must(readText(text, CSVOptions{Encoding: wrong}))
				wantEqual(t, must(frame.Numbers("n")), []float64{1, 2})
				_, errText := frame.Text("a")
				_, errGroups := frame.GroupBy("a")
				_, errCodes := frame.Codes("a", words)
				_, errFit := FitEncoder(frame, EncoderOptions{})
				for _, err := range []error{errText, errGroups, errCodes, errFit} {
					wantError(t, err, `column "a"`, "CSVOptions.Encoding")
				}
			}
		})
	}
	_, err := readText(shop, CSVOptions{Encoding: "runes"})
	wantError(t, err, `Encoding is "runes"`)
}

func TestInvalidBytesInNumbersAndNames(t *testing.T) {
	const text = "Gr\xf6\xdfe;n\n5;1\xa0234,5\n6;2\n"
	frame := frameOf(text)
	_, errCell := frame.Numbers("n")
	_, errName := frame.Numbers("Größe")
	_, errFit := FitEncoder(must(frame.Drop("n")), EncoderOptions{})
	for _, err := range []error{errCell, errName, errFit} {
		wantError(t, err, "CSVOptions.Encoding")
	}
	frame = must(readText(text, CSVOptions{Encoding: "windows-1252"}))
	wantEqual(t, [][]float64{must(frame.Numbers("Größe")), must(frame.Numbers("n"))}, [][]float64{{5, 6}, {1234.5, 2}})
	_, err := frameOf("\xff\xfea\x00\n\x00x\x00\x00\xd8y\x00").Text("a") // Half of a surrogate pair
	wantError(t, err, "CSVOptions.Encoding")
	// In UTF-8, the replacement character is text like any other.
	wantEqual(t, must(frameOf("a,n\nx\uFFFD,1\n").Text("a")), []string{"x\uFFFD"})
}

func TestWideTextIsNeverGuessed(t *testing.T) {
	const text = "a,n\nОмск,1\nТула,2\n"
	for name, saved := range map[string]encoding.Encoding{
		"utf-16le": unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "utf-16be": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		_, err := readText(must(saved.NewEncoder().String(text)), CSVOptions{})
		wantError(t, err, "CSVOptions.Encoding")
		wantEqual(t, namesOf(must(readText(must(saved.NewEncoder().String(text)), CSVOptions{Encoding: name}))), []string{"Омск", "Тула"})
	}
	for _, saved := range utf32.All {
		_, err := readText(must(saved.NewEncoder().String(text)), CSVOptions{})
		wantError(t, err, "as UTF-8")
	}
}
