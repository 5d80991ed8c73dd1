package datasets

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/model"
)

const shop = "day,temp,sold\nMon,1.5,10\nTue,-2,20\nMon,4,30\n"

func frameOf(text string) *Frame { return must(ReadCSV(strings.NewReader(text), CSVOptions{})) }

func featuresOf(text string, options EncoderOptions) (model.Tensor, error) {
	frame, err := ReadCSV(strings.NewReader(text), CSVOptions{})
	if err != nil {
		return model.Tensor{}, err
	}
	return encodeAll(frame, options)
}

func encodeAll(frame *Frame, options EncoderOptions) (model.Tensor, error) {
	encoder, err := FitEncoder(frame, options)
	if err != nil {
		return model.Tensor{}, err
	}
	return encoder.Encode(frame, "features")
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	want := must(featuresOf(shop, EncoderOptions{}))
	for name, text := range map[string]string{
		"byte-order mark": "\uFEFF" + shop,
		"UTF-16":          must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(shop)),
		"CRLF":            strings.ReplaceAll(shop, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(shop, "\n", "\r"),
		"tabs":            strings.ReplaceAll(shop, ",", "\t"),
		"semicolons":      strings.ReplaceAll(shop, ",", ";"),
		"spaces":          strings.ReplaceAll(shop, ",", "\u00A0 , "),
		"blank rows":      "\n" + strings.ReplaceAll(shop, "\n", "\n,,\n \n"),
		"empty columns":   strings.ReplaceAll(shop, "\n", ",,\n"),
		"quotes":          strings.ReplaceAll(shop, ",1.5", `, "1.5"`),
		"full width":      strings.Replace(shop, "Mon", "Ｍｏｎ", 1),
		"UTF-16BE":        must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(shop)),
		"gzip":            string(gzipped([]byte(shop))),
		"decimal commas":  strings.NewReplacer(",", ";", ".", ",").Replace(shop),
		"aligned":         strings.ReplaceAll(shop, ",", "   "),
		"pipes":           strings.ReplaceAll(shop, ",", "|"),
		"title":           "Sales, by day\n\n" + shop,
		"padded title":    "Sales,,\n,,\n" + shop,
		"quoted title":    `"Best" sales` + "\n" + shop,
		"comments":        "# by day, store, item\n# 2024\n" + shop,
		"grouped header":  "When,What,\n" + shop,
		"sep line":        "sep=:\n" + strings.ReplaceAll(shop, ",", ":"),
		"fence":           "```csv\n" + shop + "```\n",
		"after quotes":    strings.ReplaceAll(shop, "Mon,", `"Mon" ,`),
		"minus sign":      strings.Replace(shop, "-2", "−２", 1),
		"NULs":            strings.Replace(shop, "Mon", "Mon\x00", 1) + "\x1a",
	} {
		t.Run(name, func(t *testing.T) {
			frame := must(LoadCSV(tempFile(t, "shop.csv", []byte(text)), CSVOptions{}))
			wantEqual(t, frame.Names(), []string{"day", "temp", "sold"})
			wantEqual(t, must(encodeAll(frame, EncoderOptions{})), want)
			trickled := must(ReadCSV(iotest.OneByteReader(strings.NewReader(text)), CSVOptions{}))
			wantEqual(t, must(encodeAll(trickled, EncoderOptions{})), want)
		})
	}
}

func TestCSVIsNeverMisread(t *testing.T) {
	identifiers := "id\n"
	for i := range 20 {
		identifiers += fmt.Sprintf("user%d\n", i)
	}
	with := func(old, replacement string) string { return strings.Replace(shop, old, replacement, 1) }
	for want, text := range map[string]string{
		`line 3, column "temp": the value is missing ("")`:                    with("-2", ""),
		`line 3, column "temp": the value is missing ("NaN")`:                 with("-2", "NaN"),
		`line 3, column "day": the value is missing`:                          with("Tue", "N/A"),
		`line 3, column "temp": "cold" is not a finite`:                       with("-2", "cold"),
		`"inf" is not a finite`:                                               with("-2", "inf"),
		`"1_0" is not a plain`:                                                with("-2", "1_0"),
		`line 5, column "b"`:                                                  "a,b\n\"x\ny\",1\n\nz,oops\n",
		`line 2, column "b": the value is missing`:                            "a\tb\tc\n1\t\t3\n",
		`"7" is a number, but "Mon" on line 2`:                                with("Tue", "7"),
		`"$5" is not a plain number`:                                          "a\n$5\n$6\n$5\n",
		`line 3, column "a": the mark in "1.200"`:                             "a;b\n900;1\n1.200;2\n",
		"drop the column if it holds dates":                                   "a\n2024-01-01\n2024-01-01\n",
		"dates or identifiers: drop it":                                       identifiers,
		`"column1" has no name`:                                               ",a\n0,5\n1,6\n",
		"line 3, column 4: the row has 4 cells":                               with("-2", "-2,5"),
		`line 5, column "day": the last row starts with "Total"`:              shop + "Total,3.5,60\n",
		`"2.500" may stand for`:                                               "a\tb\n900\t1\n2.500\t2\n",
		`two columns are named "day"`:                                         with("temp", "day"),
		"line 3, column 1: its quote is not closed":                           with("Tue", `"Tue`),
		`line 3, column "a": "2,5" is not a number with the decimal mark '.'`: "a;b\n1.5;1\n2,5;2\n3.5;3\n",
		`line 2, column "b": "oops"`:                                          "a,b\n1,oops\n2,3\n",
		"line 1, which starts with \"1\", may be":                             "1,oops,3\n4,5,6\n7,8,9\n",
		`line 1, column "column2": the value is missing`:                      "1,,\n4,5,6\n7,8,9\n",
		"may be a title":                                                      "Sales\n1,2,3\n4,5,6\n",
		"line 2, column 3: the row has 3":                                     "a,b\nx,1,2\ny,3,4\nz,5,6\n",
		"if it holds units":                                                   "a,b,c\nkg,m,s\n1,2,3\n4,5,6\n",
		"looks like a date":                                                   "a,b\nJan 1 2024,1\nJan 1 2024,2\n",
		"Excel workbook":                                                      "PK\x03\x04rest",
		"gzip compression is damaged":                                         string(gzipped([]byte(shop))[:30]),
		"is empty":                                                            "\n",
		"no rows":                                                             "a,b\n",
		"too large":                                                           "a\n1e300\n-1e300\n",
	} {
		t.Run(want, func(t *testing.T) {
			frame, err := LoadCSV(tempFile(t, "shop.csv", []byte(text)), CSVOptions{})
			if err == nil {
				_, err = encodeAll(frame, EncoderOptions{})
			}
			wantError(t, err, "shop.csv", want)
		})
	}
}

func TestFrameChoosesColumns(t *testing.T) {
	frame := frameOf(shop)
	wantEqual(t, must(frame.Drop("temp", "temp")).Names(), []string{"day", "sold"})
	wantEqual(t, must(frame.Select("SOLD", "day")).Names(), []string{"sold", "day"})
	wantEqual(t, must(frame.Numbers("temp")), []float64{1.5, -2, 4})
	_, err := frame.Drop("tmp")
	wantError(t, err, `no column "tmp"`, `["day" "temp" "sold"]`)
	_, err = frame.Select("day", "day")
	wantError(t, err, "twice")
	_, err = frame.Numbers("day")
	wantError(t, err, `line 2, column "day"`)
}

func TestFrameCategories(t *testing.T) {
	frame := frameOf("n,word,long,stray\n10,b,9007199254740993,1\n2,A,9007199254740992,2\n2.0,Ａ,1,x\n")
	for column, want := range map[string]struct {
		codes []int
		names []string
	}{
		"n":    {[]int{1, 0, 0}, []string{"2", "10"}},
		"word": {[]int{1, 0, 0}, []string{"A", "b"}},
		"long": {[]int{2, 1, 0}, []string{"1", "9007199254740992", "9007199254740993"}},
	} {
		codes, names, err := frame.Categories(column)
		wantEqual(t, err, nil)
		wantEqual(t, codes, want.codes)
		wantEqual(t, names, want.names)
	}
	_, _, err := frame.Categories("stray")
	wantError(t, err, `line 4, column "stray"`)
}

func TestEncoderLearnsFromTheTrainingRowsAlone(t *testing.T) {
	frame := frameOf("day,temp,year,code\nSun,100,2025,7\nMon,1,0.1,7\nTue,5,0.1,8\n")
	encoder := must(FitEncoder(frame, EncoderOptions{Rows: []int{1, 2}, Categorical: []string{"code"}}))
	wantEqual(t, encoder.Names(), []string{"day=Mon", "day=Tue", "temp", "year", "code=7", "code=8"})
	wantEqual(t, must(encoder.Encode(frame, "f")), matrix("f", 6,
		-1, -1, 48.5, 0, 1, -1,
		1, -1, -1, 0, 1, -1,
		-1, 1, 1, 0, -1, 1))

	later := frameOf("code,year,extra,temp,day\n8,1,,3,tue\n")
	wantEqual(t, must(encoder.Encode(later, "f")), matrix("f", 6, -1, 1, 0, 0, -1, 1))
	_, err := encoder.Encode(frameOf(shop), "f")
	wantError(t, err, `no column "year"`)

	for want, options := range map[string]EncoderOptions{
		"no row 3":         {Rows: []int{3}},
		"no training rows": {Rows: []int{}},
		`no column "cod"`:  {Categorical: []string{"cod"}},
	} {
		_, err := FitEncoder(frame, options)
		wantError(t, err, want)
	}
}

func TestCSVReadsRealFiles(t *testing.T) {
	yaz := must(LoadCSV(dataPath(t, "yaz.csv"), CSVOptions{}))
	_, err := FitEncoder(yaz, EncoderOptions{})
	wantError(t, err, `column "date"`, "drop")
	inputs := must(yaz.Drop("date", "year", "calamari", "fish", "shrimp", "chicken", "koefte", "lamb", "steak"))
	wantEqual(t, must(must(FitEncoder(inputs, EncoderOptions{})).Encode(yaz, "f")).Shape, tensor.Shape{765, 7 + 12 + 8})

	vowel := must(LoadCSV(dataPath(t, "vowel.csv"), CSVOptions{}))
	codes, speakers, err := vowel.Categories("speaker")
	wantEqual(t, err, nil)
	wantEqual(t, []int{len(codes), len(speakers)}, []int{990, 15})
	wantEqual(t, must(must(FitEncoder(vowel, EncoderOptions{})).Encode(vowel, "f")).Shape, tensor.Shape{990, 14})
}

func FuzzCSV(f *testing.F) {
	f.Add(shop)
	f.Add("a;\"b\r\nc\";\r\n1;x;\r\n")
	f.Add("Title\n\nx;y\n1.234,5;1 000\n-0,5;2\n")
	f.Add("# a b\n1e3 2\n3 4\n")
	f.Add("\xff\xfea\x00\n\x001\x00")
	f.Add(string(gzipped([]byte(shop))))
	f.Fuzz(func(t *testing.T, text string) {
		if features, err := featuresOf(text, EncoderOptions{}); err == nil && slices.ContainsFunc(features.Data, notFinite) {
			t.Errorf("features are not finite: %v", features)
		}
	})
}
