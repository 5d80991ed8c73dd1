package datasets

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestCSVNumbersOfEveryLocale(t *testing.T) {
	for text, want := range map[string][]float64{
		"a,b\n\"1,234\",1\n900,2\n":            {1234, 900},
		"a,b\n1.234,1\n900,2\n0.5,3\n":         {1.234, 900, 0.5},
		"a,b\n\"1,5\",1\n\"1,250\",2\n":        {1.5, 1.25},
		"a,b\n\"12,34,567.5\",1\n1'000,2\n":    {1234567.5, 1000},
		"a;b\n1.234;0,5\n900;2\n":              {1234, 900},
		"a;b\n1.234;0.5\n9.000;2\n":            {1.234, 9},
		"a;b\n1,234;1\n0,125;2\n":              {1.234, 0.125},
		"a;b\n1.234;1\n1.234.567;2\n":          {1234, 1234567},
		"a\tb\n-1\u202F234,5\t1\n1,5E-03\t2\n": {-1234.5, 0.0015},
		"a\n1,5\n2,5\n":                        {1.5, 2.5},
		"a\n12 345\n1 000\n":                   {12345, 1000},
		"# a b\n1.5e+00 2\n3.0e+00 4\n":        {1.5, 3},
		"# a,b\n1.5,2\n3,4\n":                  {1.5, 3},
	} {
		t.Run(text, func(t *testing.T) { wantEqual(t, must(frameOf(text).Numbers("a")), want) })
	}
}

func TestMarksThatMayBeThousandsAreNeverGuessed(t *testing.T) {
	for text, want := range map[string][]float64{
		"a,b\n985,1\n1.600,2\n":           {985, 1600},
		"a,b\n1.349,1\n-12.020,2\n":       {1349, -12020},
		"a,b\n985,0.5\n1.600,2\n":         {985, 1600},
		"a b\n985 1\n1.600 2\n":           {985, 1600},
		"a\n985\n1.600\n":                 {985, 1600},
		"a;b\n985;0,5\n1,600;2\n":         {985, 1.6},
		"a,b\n\"1,659\",1\n\"1,709\",2\n": {1.659, 1.709},
	} {
		t.Run(text, func(t *testing.T) {
			_, errNumbers := frameOf(text).Numbers("a")
			_, errGroups := frameOf(text).GroupBy("a")
			for _, err := range []error{errNumbers, errGroups} {
				wantError(t, err, "thousands", "CSVOptions.Decimal")
			}
			wantEqual(t, must(must(readText(text, CSVOptions{Decimal: ','})).Numbers("a")), want)
		})
	}
}

func TestCSVFindsTheHeader(t *testing.T) {
	for text, want := range map[string]string{
		"1,2,3\n4,5,6\n":                      "[column1 column2 column3] 2",
		"1,5;2,5\n3,5;4,5\n":                  "[column1 column2] 2",
		"Mon,1\nTue,2\n":                      "[column1 column2] 2",
		"x,y\nx,z\nw,y\n":                     "[column1 column2] 3",
		"1, 2,\n3, 4,\n":                      "[column1 column2] 2",
		"#N/A,1\n2,3\n4,5\n":                  "[column1 column2] 3",
		"#id,town\nx,Ulm\ny,Rome\n":           "[#id town] 2",
		"7\n":                                 "[column1] 1",
		"name,town\nAl,Ulm\n":                 "[name town] 1",
		"town\nNew York\nUlm\nRome, Italy\n":  "[town] 3",
		"#,a\n1,5\n2,6\n":                     "[# a] 2",
		",0,1,2\n0,.5,.5,.5\n":                "[column1 0 1 2] 1",
		"land,2019,2020\nx,5,6\ny,7,8\n":      "[land 2019 2020] 2",
		"a,b,c\n1,,\n2,3,4\n5,6,7\n":          "[a b c] 3",
		"Year,2024\n\na,b,c\n1,2,3\n4,5,6\n":  "[a b c] 2",
		"Report\nBy Al\nMay\na;b\n1,5;2\n3;4": "[a b] 2",
	} {
		t.Run(text, func(t *testing.T) {
			frame := frameOf(text)
			wantEqual(t, fmt.Sprint(frame.Names(), frame.Len()), want)
		})
	}
}

func TestCSVAsPandasAndRWriteIt(t *testing.T) {
	for text, want := range map[string]string{
		"0,1,2\nx,5,6\ny,7,8\n":               "[0 1 2] 2",
		"0,1\nx,5\ny,7\n":                     "[0 1] 2",
		"0\nx\ny\n":                           "[0] 2",
		",0\n0,5\n1,7\n":                      "[column1 0] 2",
		"0,1\n1,3\n2,5\n":                     "[column1 column2] 3",
		"0,1,2\n":                             "[column1 column2 column3] 1",
		"0,Al,1\n5,Bo,2.5\n":                  "[column1 column2 column3] 2",
		"0,Al\n5,Bo\n":                        "[column1 column2] 2",
		"a\n1.5\n\"\"\n\n2.5\n\"\"\n":         "[a] 4",
		"\"\"\n1.5\n2.5\n":                    "[column1] 3",
		"a,b\n1,2\n\"\"\n\"\",\"\"\n3,4\n":    "[a b] 2",
		`"a" "b c"|"1" 1.5 "x, y"|"2" NA "z"`: "[column1 a b c] 2",
		`"a" "b"|"Al" "x" "u"|"Bo" "y" "v"`:   "[column1 a b] 2",
		`"a" "b"|"x" "u"|"y" "v"`:             "[a b] 2",
		`"x"|"1" 1.5|"2" 2.5`:                 "[column1 x] 2",
		`"a" "b"|"1" 5 6`:                     "[column1 a b] 1",
		`"a"	"b"|"7"	5	6|"9"	7	8`:             "[column1 a b] 2",
		`"Sales"|"a"	"b"|"x"	5|"y"	6`:         "[a b] 2",
	} {
		t.Run(text, func(t *testing.T) {
			frame := frameOf(strings.ReplaceAll(text, "|", "\n"))
			wantEqual(t, fmt.Sprint(frame.Names(), frame.Len()), want)
		})
	}
	wantEqual(t, must(frameOf("\"a\" \"b\"\n\"1\" 1.234 5\n\"2\" 2.5 6\n").Numbers("a")), []float64{1.234, 2.5})
	_, err := frameOf("a\n1.5\n\"\"\n2.5\n").Numbers("a")
	wantError(t, err, "line 3", "missing")
	for _, text := range []string{"0,1,2\n1,0,1\n", "0,1\n17,40\n", "0,1\n1,0.5\n", "0\n0.5\n", "0,1,label\n.5,.2,cat\n", "2019,2020\n5,6\n"} {
		_, err := ReadCSV(strings.NewReader(text), CSVOptions{})
		wantError(t, err, "line 1", "HeaderLine or NoHeader")
	}
}

func TestTheLastRowIsRefusedOnlyIfItSumsUp(t *testing.T) {
	const rows = "name,a,b,year\ngood,1,10,2020\npoor,2,20,2020\ngood,5,31,2020\n"
	for _, last := range []string{"average,3,9,2020", "Total,4,12,2020", "mean,7,20,2020"} {
		wantEqual(t, frameOf(rows+last).Len(), 4)
	}
	for _, last := range []string{"Total,8,61,6060", "Mean,2.67,20.33,2020", "average,3,20,2020", "Sum:,,70,"} {
		_, err := ReadCSV(strings.NewReader(rows+last), CSVOptions{})
		wantError(t, err, "line 5", "summary", "CSVOptions.Text")
		wantEqual(t, must(ReadCSV(strings.NewReader(rows+last), CSVOptions{Text: []string{"name"}})).Len(), 4)
	}
}

func TestWhatIsNotTextIsToldSo(t *testing.T) {
	for _, content := range []string{
		"\xd0\xcf\x11\xe0", "\x93NUMPY", "PAR1\x15", "BZh91AY", "\xfd7zXZ", "\x28\xb5\x2f\xfd", string(gzipped(gzipped(nil))), "\x7fELF\x02\x01\x01\x00\x03",
	} {
		_, err := ReadCSV(strings.NewReader(content), CSVOptions{})
		wantError(t, err, "it is not text")
	}
}

func TestCSVOptionsSettleWhatIsAmbiguous(t *testing.T) {
	read := func(text string, options CSVOptions) (*Frame, error) {
		return ReadCSV(strings.NewReader(text), options)
	}
	wantEqual(t, must(must(read("a;b\n1.200;1\n", CSVOptions{Decimal: ','})).Numbers("a")), []float64{1200})
	wantEqual(t, must(must(read("a;b\n1.200;1\n", CSVOptions{Decimal: '.'})).Numbers("a")), []float64{1.2})
	wantEqual(t, must(read("\"x,y\n5,3\n1,2\n", CSVOptions{HeaderLine: 2})).Names(), []string{"5", "3"})
	wantEqual(t, must(read("a,b\n1,2\n", CSVOptions{NoHeader: true})).Len(), 2)
	wantEqual(t, must(must(read("1§2\n3§4\n", CSVOptions{Separator: '§', Names: []string{"a", "b"}})).Numbers("b")), []float64{2, 4})
	_, names, err := must(read("a,b\n7,1\n007,1\nNA,1\n", CSVOptions{Text: []string{"a"}})).Categories("a")
	wantEqual(t, must(names, err), []string{"007", "7", "NA"})

	for want, options := range map[string]CSVOptions{
		"Separator": {Separator: '"'}, "Decimal": {Decimal: ';'}, "HeaderLine is 9": {HeaderLine: 9}, "MaxBytes": {MaxBytes: -1},
		"set one": {HeaderLine: 1, NoHeader: true}, "name each": {Names: []string{"a"}}, `no column "x"`: {Text: []string{"x"}},
	} {
		_, err := read(shop, options)
		wantError(t, err, want)
	}
}

func TestCSVSpectrum(t *testing.T) {
	folder := dataPath(t, "formats/csv-spectrum")
	for _, entry := range must(os.ReadDir(filepath.Join(folder, "csvs"))) {
		t.Run(entry.Name(), func(t *testing.T) {
			var want []map[string]string
			expected := filepath.Join(folder, "json", strings.Replace(entry.Name(), ".csv", ".json", 1))
			wantEqual(t, json.Unmarshal(must(os.ReadFile(expected)), &want), nil)
			frame := must(LoadCSV(filepath.Join(folder, "csvs", entry.Name()), CSVOptions{}))
			wantEqual(t, []int{frame.Len(), len(frame.Names())}, []int{len(want), len(want[0])})
			for name := range want[0] {
				for row, text := range must(frame.Text(name)) {
					wantEqual(t, text, want[row][name])
				}
			}
		})
	}
}

func TestCSVWithoutItsHeaderGivesTheSameFeatures(t *testing.T) {
	bare := must(LoadCSV(dataPath(t, "vowel-context.data"), CSVOptions{}))
	named := must(LoadCSV(dataPath(t, "vowel.csv"), CSVOptions{}))
	wantEqual(t, must(encodeAll(bare, EncoderOptions{})), must(encodeAll(named, EncoderOptions{})))
}

// BenchmarkLoadCSV reads 20 columns of normal draws, with 6 decimals or with all
// 17 digits. Its alloc/numbers is all the memory that a load allocates, and so a
// bound on its peak, over the 8 bytes of each number.
func BenchmarkLoadCSV(b *testing.B) {
	const columns = 20
	for _, decimals := range []int{6, -1} {
		for _, rows := range []int{100_000, 1_000_000} {
			b.Run(fmt.Sprintf("decimals=%d/rows=%d", decimals, rows), func(b *testing.B) {
				path := filepath.Join(b.TempDir(), "large.csv")
				if err := os.WriteFile(path, normalCSV(rows, columns, decimals), 0o600); err != nil {
					b.Fatal(err)
				}
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				for b.Loop() {
					must(LoadCSV(path, CSVOptions{}))
				}
				runtime.ReadMemStats(&after)
				b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/float64(b.N*rows*columns*8), "alloc/numbers")
			})
		}
	}
}

func normalCSV(rows, columns, decimals int) []byte {
	var text []byte
	for i := range columns {
		text = fmt.Appendf(text, "x%d,", i)
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for range rows {
		text = append(bytes.TrimSuffix(text, []byte{','}), '\n')
		for range columns {
			text = append(strconv.AppendFloat(text, rng.NormFloat64(), 'f', decimals, 64), ',')
		}
	}
	return text[:len(text)-1]
}

func TestCSVTakesLittleMoreMemoryThanItsNumbers(t *testing.T) {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector empties the pools that regexp reuses")
	}
	const rows, columns = 40_000, 10
	text := normalCSV(rows, columns, -1)
	if used := allocated(func() { must(ReadCSV(bytes.NewReader(text), CSVOptions{})) }); used > 3*8*rows*columns {
		t.Errorf("allocated %d bytes for %d numbers", used, rows*columns)
	}
}

func TestNumbersWithGapsGivesNaNOnlyForAMissingCell(t *testing.T) {
	frame := frameOf("a;b;c\n1,5;1;1\n;2;2\nNA;3;x\n4;4;4\n")
	wantEqual(t, fmt.Sprint(must(frame.NumbersWithGaps("a"))), "[1.5 NaN NaN 4]")
	if _, err := frame.Numbers("a"); err == nil {
		t.Error("Numbers took a column with gaps")
	}
	if _, err := frame.NumbersWithGaps("c"); err == nil {
		t.Error("NumbersWithGaps took a word for a gap")
	}
}
