package excel_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"log"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/datasets/excel"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// book writes the rows from cell B2 on, and lets edit change the rest.
func book(edit func(*excelize.File), rows ...[]any) *bytes.Reader {
	f := excelize.NewFile()
	for i, row := range rows {
		check(f.SetSheetRow("Sheet1", fmt.Sprint("B", i+2), &row))
	}
	if edit != nil {
		edit(f)
	}
	return bytes.NewReader(must(f.WriteToBuffer()).Bytes())
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("the error is %v, and lacks %q", err, part)
		}
	}
}

func ExampleRead() {
	workbook := book(nil, []any{"store", "sold"}, []any{"north", 12}, []any{"south", 7.5})
	frame, err := excel.Read(workbook, excel.Options{Sheet: "Sheet1"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(frame.Numbers("sold"))
	// Output: [12 7.5] <nil>
}

func TestCellsAreReadAsStored(t *testing.T) {
	day, money := time.Date(2024, 1, 31, 0, 0, 0, 0, time.UTC), `#,##0.0 "days"`
	frame := must(excel.Read(book(func(f *excelize.File) {
		check(f.SetCellStyle("Sheet1", "C5", "C7", must(f.NewStyle(&excelize.Style{CustomNumFmt: &money}))))
		check(f.SetCellDefault("Sheet1", "C6", "0.33333333333333331")) // every digit, as Excel stores it
		must(f.NewSheet("Empty"))
	}, []any{"Sales in January"}, nil, []any{"date", "price", "open", "note", "share", "code"},
		[]any{day, 1234.5678, true, "a \"b\",\nc", "0,5", "007"},
		[]any{day.Add(90 * time.Minute), 1.0 / 3, false, "d", "1,250", "12"},
		[]any{day, 1.234, true, "d", "2"}), excel.Options{}))
	for name, want := range map[string][]string{
		"date": {"2024-01-31", "2024-01-31 01:30:00", "2024-01-31"}, "open": {"TRUE", "FALSE", "TRUE"},
		"note": {"a \"b\",\nc", "d", "d"}, "code": {"007", "12", ""},
	} {
		if got := must(frame.Text(name)); !slices.Equal(got, want) {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	for name, want := range map[string][]float64{"price": {1234.5678, 1.0 / 3, 1.234}, "share": {0.5, 1.25, 2}} {
		if got := must(frame.Numbers(name)); !slices.Equal(got, want) {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
	_, err := frame.Numbers("code")
	wantError(t, err, `sheet "Sheet1": row 7, column "code"`, "missing")
	_, err = frame.Numbers("date")
	wantError(t, err, "row 5", "dates")
}

func TestDoubtsAreErrors(t *testing.T) {
	rows := [][]any{{"store", "sold", "stock"}, {"a", 1.234, "1,234"}, {"b", 2, "5"}}
	second := func(f *excelize.File) {
		must(f.NewSheet("Notes"))
		check(f.SetCellValue("Notes", "A1", "hello"))
	}
	_, err := excel.Read(book(second, rows...), excel.Options{})
	wantError(t, err, `["Sheet1" "Notes"]`, "Options.Sheet")
	_, err = excel.Read(book(second, rows...), excel.Options{Sheet: "Sales"})
	wantError(t, err, `no sheet "Sales"`)
	_, err = must(excel.Read(book(second, rows...), excel.Options{Sheet: "sheet1"})).Numbers("stock")
	wantError(t, err, "row 3", "decimals or for thousands")
	frame := must(excel.Read(book(nil, rows...), excel.Options{CSVOptions: datasets.CSVOptions{Decimal: ','}}))
	if sold, stock := must(frame.Numbers("sold")), must(frame.Numbers("stock")); sold[0] != 1.234 || stock[0] != 1.234 {
		t.Errorf("with a decimal comma, sold is %v and stock %v", sold, stock)
	}
	_, err = excel.Read(book(nil, append(rows, []any{"Total", 3.234})...), excel.Options{})
	wantError(t, err, "row 5", "summary")
}

func TestAPointInTextMayGroupThousands(t *testing.T) {
	rows := [][]any{{"text", "stored", "both"}, {"985", 985, 1.125}, {"1.600", 1.625, "2.500"}}
	for _, c := range []struct {
		decimal    rune
		text, both []float64
	}{{0, nil, nil}, {',', []float64{985, 1600}, nil}, {'.', []float64{985, 1.6}, []float64{1.125, 2.5}}} {
		frame := must(excel.Read(book(nil, rows...), excel.Options{CSVOptions: datasets.CSVOptions{Decimal: c.decimal}}))
		for name, want := range map[string][]float64{"text": c.text, "stored": {985, 1.625}, "both": c.both} {
			if got, err := frame.Numbers(name); want == nil {
				wantError(t, err, "decimals or for thousands")
			} else if !slices.Equal(got, want) {
				t.Errorf("with the mark %q, %s is %v (%v), want %v", c.decimal, name, got, err, want)
			}
		}
	}
}

func TestDamagedAndOversizedWorkbooksAreRefused(t *testing.T) {
	sound := must(io.ReadAll(book(nil, []any{"a", "b"}, []any{1, 2}, []any{3, 4})))
	_, err := excel.Read(bytes.NewReader(sound[:len(sound)/2]), excel.Options{})
	wantError(t, err, "cut short")
	_, err = excel.Read(bytes.NewReader(sound), excel.Options{CSVOptions: datasets.CSVOptions{MaxBytes: 2000}})
	wantError(t, err, "expands past the limit")

	var broken bytes.Buffer
	w := zip.NewWriter(&broken)
	for _, member := range must(zip.NewReader(bytes.NewReader(sound), int64(len(sound)))).File {
		content, _, _ := bytes.Cut(must(io.ReadAll(must(member.Open()))), []byte(`<row r="4"`))
		must(must(w.Create(member.Name)).Write(content))
	}
	check(w.Close())
	_, err = excel.Read(&broken, excel.Options{})
	wantError(t, err, "sheet1.xml", "damaged")

	for _, part := range []string{"xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"} {
		w = zip.NewWriter(&broken)
		must(must(w.Create(part)).Write(append([]byte("<t>"), bytes.Repeat([]byte("x"), 2<<20)...)))
		check(w.Close())
		_, err = excel.Read(&broken, excel.Options{})
		wantError(t, err, part, "a text has over")
	}
}
