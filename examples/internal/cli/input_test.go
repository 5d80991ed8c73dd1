package cli_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"

	"github.com/csbo/csbo/examples/internal/cli"
)

func TestTheNameOfAFileChoosesItsReader(t *testing.T) {
	type row struct {
		Sold float64 `parquet:"sold"`
	}
	workbook, columns, book := filepath.Join(t.TempDir(), "Shop.XLSX"), filepath.Join(t.TempDir(), "shop.parquet"), excelize.NewFile()
	for _, err := range []error{book.SetSheetCol("Sheet1", "A1", &[]any{"sold", 1.234, 5}), book.SaveAs(workbook), parquet.WriteFile(columns, []row{{1.234}, {5}})} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, in := range []cli.Input{{Path: workbook, Sheet: "Sheet1"}, {Path: columns}} {
		frame, err := in.LoadFrame()
		if err != nil {
			t.Fatal(err)
		}
		if sold, err := frame.Numbers("sold"); err != nil || !slices.Equal(sold, []float64{1.234, 5}) {
			t.Errorf("%s holds %v, %v", in.Path, sold, err)
		}
	}
	if _, err := (cli.Input{Path: columns, Sheet: "Sheet1"}).LoadFrame(); err == nil {
		t.Error("a Parquet file was given a sheet")
	}
}
