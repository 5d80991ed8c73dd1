// Package excel reads a sheet of an Excel workbook (.xlsx or .xlsm) as a frame. It is
// apart from package datasets so that other programs do not link excelize.
package excel

import (
	"archive/zip"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/datasets/internal/cell"
	"github.com/csbo/csbo/datasets/internal/input"
	"github.com/csbo/csbo/internal/protect"
)

// Options adjusts [Load].
type Options struct {
	// Sheet names the sheet to read. It may be empty if only one has cells.
	Sheet string
	// CSVOptions are as for [datasets.ReadRecords]. MaxBytes also limits the workbook's expanded size.
	datasets.CSVOptions
}

// Load reads one sheet. A number is read as it is stored, whatever its format shows; a
// date as text, such as 2024-01-31; and a formula as the result that was last saved.
//
// So 15% is 0.15, a time is "2024-01-31 09:30:00", and a boolean is TRUE or FALSE. An empty cell, an error such as
// #N/A, a merged cell other than the first, and a formula that was never calculated are missing values. Hidden rows
// count, and the header is found below any title. A workbook with a password is refused.
func Load(path string, options Options) (*datasets.Frame, error) {
	return input.Load(path, options, Read)
}

// Read is [Load] for a reader.
func Read(r io.Reader, options Options) (*datasets.Frame, error) {
	book, err := input.Parse(r, options.MaxBytes, open)
	if err != nil {
		return nil, err
	}
	defer book.Close()
	sheet, err := book.choose(options.Sheet)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", input.NameOf(r), err)
	}
	name := fmt.Sprintf("%s, sheet %q", input.NameOf(r), sheet)
	return datasets.ReadRecords(datasets.Records{Name: name, Rows: book.rows(sheet), IsText: book.isText}, options.CSVOptions)
}

type workbook struct {
	*excelize.File
	// from1904 says that dates count from 1904, as on old Macs.
	from1904 bool
	// unclear holds the texts such as 1.600, since excelize gives no cell's type as it streams the rows.
	unclear map[string]bool
}

func (b *workbook) isText(_ int, text string) bool { return b.unclear[text] }

func open(file *input.File) (*workbook, error) {
	content, err := file.Whole()
	if err != nil {
		return nil, err
	}
	book := &workbook{unclear: map[string]bool{}}
	if err := book.checkArchive(content, file); err != nil {
		return nil, err
	}
	err = protect.Call(func() (err error) {
		if book.File, err = excelize.OpenReader(io.NewSectionReader(content, 0, content.Size()), excelize.Options{UnzipSizeLimit: file.Limit}); err != nil {
			return err
		}
		properties, err := book.GetWorkbookProps()
		book.from1904 = properties.Date1904 != nil && *properties.Date1904
		book.keepOnlyDateFormats()
		return err
	})
	if err == nil {
		return book, nil
	}
	if book.File != nil {
		_ = book.Close() // It removes temporary files.
	}
	return nil, fmt.Errorf("the workbook is damaged (%w): save it again", err)
}

// checkArchive refuses a workbook that expands past the limit, or that has a broken sheet,
// since excelize takes the place where a sheet's XML breaks for its end.
func (b *workbook) checkArchive(content *io.SectionReader, file *input.File) error {
	archive, err := zip.NewReader(content, content.Size())
	if err != nil {
		return errors.New("it is no .xlsx workbook, or is cut short: save it as .xlsx, with no password")
	}
	expanded := 0.0
	for _, member := range archive.File {
		expanded += float64(member.UncompressedSize64)
		if err := file.Fit(expanded); err != nil {
			return fmt.Errorf("with %.60q it expands %w", member.Name, err)
		}
	}
	for _, member := range archive.File {
		if name := strings.ToLower(member.Name); !strings.Contains(name, "worksheets") && !strings.Contains(name, "sharedstrings") || !strings.HasSuffix(name, ".xml") {
			continue
		}
		if err := b.scan(member); err != nil {
			return fmt.Errorf("its part %.60q is damaged (%w): save the workbook again", member.Name, err)
		}
	}
	return nil
}

// scan checks a part's XML, and notes its unclear texts.
func (b *workbook) scan(member *zip.File) error {
	r, err := member.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	// The decoder holds a tag or a text whole. Excel's longest, of 32,767 characters, is well within this.
	const mostToken = 1 << 20
	rest := &io.LimitedReader{R: r}
	inText := false
	for decoder := xml.NewDecoder(rest); err == nil; {
		var token xml.Token
		rest.N = mostToken
		if token, err = decoder.Token(); rest.N == 0 {
			return fmt.Errorf("a tag or a text has over %d bytes", mostToken)
		}
		switch token := token.(type) {
		case xml.StartElement: // A formula's text is the value of a cell of the type str.
			if name := token.Name.Local; name == "t" || name == "c" {
				inText = name == "t" || slices.Contains(token.Attr, xml.Attr{Name: xml.Name{Local: "t"}, Value: "str"})
			}
		case xml.CharData:
			if text := cell.Trim(token); inText && cell.IsUnclearPoint(string(text)) {
				b.unclear[string(text)] = true
			}
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// choose returns the sheet with the wanted name in any letter case, or else the only one with cells.
func (b *workbook) choose(wanted string) (string, error) {
	sheets := b.GetSheetList()
	if len(sheets) == 0 {
		return "", errors.New("it has no sheets: save it as an .xlsx workbook")
	}
	if i := slices.IndexFunc(sheets, func(name string) bool { return strings.EqualFold(name, wanted) }); i >= 0 {
		return sheets[i], nil
	}
	if wanted != "" {
		return "", fmt.Errorf("it has no sheet %q: it has %q", wanted, sheets)
	}
	filled := slices.DeleteFunc(slices.Clone(sheets), b.isEmpty)
	if len(filled) > 1 {
		return "", fmt.Errorf("it has the sheets %q: name one in excel.Options.Sheet", filled)
	}
	return cmp.Or(append(filled, sheets[0])...), nil
}

func (b *workbook) isEmpty(sheet string) bool {
	for row, err := range b.rows(sheet) {
		if err != nil || len(row) > 0 {
			return false
		}
	}
	return true
}
