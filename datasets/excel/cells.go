package excel

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/xuri/excelize/v2"
	"github.com/xuri/nfp"

	"github.com/csbo/csbo/datasets/internal/cell"
	"github.com/csbo/csbo/internal/protect"
)

// keepOnlyDateFormats edits the styles in memory, so that a stored number shows as something else only if it is a date or a time.
func (b *workbook) keepOnlyDateFormats() {
	if b.Styles.CellXfs == nil {
		return
	}
	codes, shortDate := map[int]string{}, 14
	if b.Styles.NumFmts != nil {
		for _, format := range b.Styles.NumFmts.NumFmt {
			codes[format.NumFmtID] = format.FormatCode
		}
	}
	b.Styles.NumFmts = nil
	for i, style := range b.Styles.CellXfs.Xf {
		b.Styles.CellXfs.Xf[i].NumFmtID = nil
		if id := style.NumFmtID; id != nil && isDateFormat(*id, codes[*id]) {
			b.Styles.CellXfs.Xf[i].NumFmtID = &shortDate
		}
	}
}

// isDateFormat takes a format's code, or if it has none its number in ECMA-376, part 1, §18.8.30.
func isDateFormat(id int, code string) bool {
	if code == "" {
		return 14 <= id && id <= 22 || 27 <= id && id <= 36 || 45 <= id && id <= 47 || 50 <= id && id <= 58 || 71 <= id && id <= 81
	}
	parser := nfp.NumberFormatParser()
	return slices.ContainsFunc(parser.Parse(code), func(section nfp.Section) bool {
		return slices.ContainsFunc(section.Items, func(token nfp.Token) bool {
			return token.TType == nfp.TokenTypeDateTimes || token.TType == nfp.TokenTypeElapsedDateTimes
		})
	})
}

// rows reads the sheet twice side by side: only the stored cells have every digit, and only the shown ones tell a date from a number.
func (b *workbook) rows(sheet string) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		number := 1
		err := protect.Call(func() error {
			stored, err := b.Rows(sheet)
			if err != nil {
				return err
			}
			defer stored.Close()
			shown, err := b.Rows(sheet)
			if err != nil {
				return err
			}
			defer shown.Close()
			for ; stored.Next() && shown.Next(); number++ {
				row, storedErr := stored.Columns(excelize.Options{RawCellValue: true})
				texts, shownErr := shown.Columns()
				if err := cmp.Or(storedErr, shownErr); err != nil {
					return err
				}
				for i := range min(len(row), len(texts)) {
					row[i] = b.text(row[i], texts[i])
				}
				if !yield(row, nil) {
					break
				}
			}
			return stored.Error()
		})
		if err != nil {
			yield(nil, fmt.Errorf("row %d is damaged (%w): save the workbook again", number, err))
		}
	}
}

// text spells a cell as a CSV file would.
func (b *workbook) text(stored, shown string) string {
	if stored == shown || shown == "TRUE" || shown == "FALSE" {
		return shown
	}
	number, err := strconv.ParseFloat(stored, 64)
	if err != nil {
		return stored
	}
	if _, err := strconv.ParseFloat(shown, 64); err == nil { // Excel stores 1.1 as 1.1000000000000001.
		return cell.OfNumber(number)
	}
	date, err := excelize.ExcelDateToTime(number, b.from1904)
	switch {
	case err != nil:
		return shown
	case number < 1:
		return date.Format(time.TimeOnly)
	}
	return cell.OfTime(date)
}
