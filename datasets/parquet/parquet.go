// Package parquet reads an Apache Parquet file as a frame. It is apart from
// package datasets so that other programs do not link parquet-go.
package parquet

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/datasets/internal/cell"
	"github.com/csbo/csbo/datasets/internal/input"
	"github.com/csbo/csbo/internal/protect"
)

// Load reads a file. The options are as for [datasets.ReadRecords]. A null is a missing value, and
// so is each cell of a column of lists. A field of a struct is the column "struct.field".
//
// Any of the usual codecs is read. Integers, floats and decimals are numbers, and NaN is missing. Dates and times,
// in UTC, and true and false are text. pandas' index is a column with no name.
func Load(path string, options datasets.CSVOptions) (*datasets.Frame, error) {
	return input.Load(path, options, Read)
}

// Read is [Load] for a reader.
func Read(r io.Reader, options datasets.CSVOptions) (*datasets.Frame, error) {
	t, err := input.Parse(r, options.MaxBytes, open)
	if err != nil {
		return nil, err
	}
	return datasets.ReadRecords(datasets.Records{Name: input.NameOf(r), Header: t.names, Rows: t.rows, IsText: t.isText}, options)
}

// table has a name, a spelling and a type for each leaf of the file's schema.
type table struct {
	file  *parquet.File
	names []string
	spell []spelling
	types []parquet.Type
}

func (t *table) isText(column int, _ string) bool {
	if logical := t.types[column].LogicalType(); logical != nil {
		if _, isDecimal := logical.Value.(*format.DecimalType); isDecimal {
			return false
		}
	}
	return t.types[column].Kind() == parquet.ByteArray
}

func open(file *input.File) (*table, error) {
	content, err := file.Whole()
	if err != nil {
		return nil, err
	}
	t := &table{names: []string{}}
	err = protect.Call(func() (err error) {
		if t.file, err = parquet.OpenFile(content, content.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true)); err == nil {
			t.describe(t.file.Root())
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("it is no Parquet file, or is damaged (%w): save it again", err)
	}
	var rows, expanded float64
	for _, group := range t.file.Metadata().RowGroups {
		rows += float64(group.NumRows)
		for _, chunk := range group.Columns {
			expanded += float64(chunk.MetaData.TotalUncompressedSize)
		}
	}
	if err := file.Fit(max(expanded, rows*float64(len(t.names))*cell.Bytes)); err != nil {
		return nil, fmt.Errorf("its %.0f rows of %d columns are %w", rows, len(t.names), err)
	}
	return t, nil
}

func (t *table) describe(parent *parquet.Column) {
	for _, c := range parent.Columns() {
		if !c.Leaf() {
			t.describe(c)
			continue
		}
		name, spell := strings.Join(c.Path(), "."), spellingOf(c.Type())
		if c.MaxRepetitionLevel() > 0 {
			name, spell = strings.TrimSuffix(name, ".list.element"), func(parquet.Value) string { return "" }
		}
		if strings.HasPrefix(name, "__index_level_") { // pandas' index, which has no name in a CSV file either
			name = ""
		}
		t.names, t.spell, t.types = append(t.names, name), append(t.spell, spell), append(t.types, c.Type())
	}
}

var errStopped = errors.New("no more rows are wanted")

func (t *table) rows(yield func([]string, error) bool) {
	cells, count := make([]string, len(t.names)), int64(0)
	visit := func(row parquet.Row) bool {
		clear(cells)
		for _, v := range row {
			if !v.IsNull() {
				cells[v.Column()] = t.spell[v.Column()](v)
			}
		}
		count++
		return yield(cells, nil)
	}
	for _, group := range t.file.RowGroups() {
		end := count + group.NumRows()
		err := protect.Call(func() error { return eachRow(group, visit) })
		if err == nil && count != end {
			err = fmt.Errorf("its group of rows should end at row %d", end)
		}
		if errors.Is(err, errStopped) {
			return
		}
		if err != nil {
			yield(nil, fmt.Errorf("it is damaged after row %d (%w): save it again", count, err))
			return
		}
	}
}

func eachRow(group parquet.RowGroup, visit func(parquet.Row) bool) error {
	const atOnce = 64
	reader, rows := group.Rows(), make([]parquet.Row, atOnce)
	defer reader.Close()
	for {
		n, err := reader.ReadRows(rows)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		for _, row := range rows[:n] {
			if len(row) < len(group.ColumnChunks()) {
				return errors.New("a column ends early")
			}
			if !visit(row) {
				return errStopped
			}
		}
		if err != nil || n == 0 {
			return nil
		}
	}
}
