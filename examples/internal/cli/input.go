package cli

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/datasets/excel"
	"github.com/csbo/csbo/datasets/parquet"
)

// Input is what the shared flags say about the data.
type Input struct {
	// Path is empty for the built-in data.
	Path string
	// Drop lists the columns to leave out, and Categorical those to one-hot encode.
	Drop, Categorical []string
	CSV               datasets.CSVOptions
	// Sheet is the one to read, if the file is a workbook.
	Sheet string
	// ColumnFlag is a flag that was given and suits only a CSV file, or empty.
	ColumnFlag string

	// Workers bounds the goroutines that scoring may use. Zero means GOMAXPROCS.
	Workers int
	// Rough says that scores are many and need not be exact, and
	// SkipGradient that only their objective is wanted.
	Rough, SkipGradient bool
	// OnlyAuto says that the call is one run of auto.
	OnlyAuto bool
	// Checkpoint is the path that the flag names, or empty.
	Checkpoint string
}

var columnFlags = []string{"sheet", "drop", "categorical", "text", "distinct", "merge", "names", "encoding", "separator", "decimal", "header-line", "no-header"}

func (in *Input) declare(flags *flag.FlagSet) {
	flags.StringVar(&in.Path, "data", "", "a `file` to use instead of the built-in data. A table may be CSV, .xlsx or .parquet")
	flags.StringVar(&in.Sheet, "sheet", "", "the `name` of the sheet to read, if a workbook has several")
	flags.Var(names{&in.Drop}, "drop", "CSV: the `columns` to leave out, such as date,year")
	flags.Var(names{&in.Categorical}, "categorical", "CSV: the `columns` to one-hot encode whatever they hold")
	flags.Var(names{&in.CSV.Text}, "text", "CSV: the `columns` whose cells are words, even NA or 007")
	flags.Var(names{&in.CSV.Distinct}, "distinct", "CSV: the `columns` in which like spellings, such as hid and hId, are different categories")
	flags.Var(names{&in.CSV.Merge}, "merge", "CSV: the `columns` in which like spellings are one category")
	flags.StringVar(&in.CSV.Encoding, "encoding", "", "CSV: the `name` of the file's encoding, such as shift_jis")
	flags.Var(names{&in.CSV.Names}, "names", "CSV: the `names` of all the columns, in place of a header")
	flags.Func("separator", "CSV: the `character` between cells, or tab", character(&in.CSV.Separator))
	flags.Func("decimal", "CSV: the decimal `mark`, a point or a comma", character(&in.CSV.Decimal))
	flags.Var(count{&in.CSV.HeaderLine}, "header-line", "CSV: the `line` that names the columns, counted from 1")
	flags.BoolVar(&in.CSV.NoHeader, "no-header", false, "CSV: the first row is data")
	flags.Int64Var(&in.CSV.MaxBytes, "max-bytes", 0, "the most `bytes` that the data may take (default 4 GiB)")
}

func character(value *rune) func(string) error {
	return func(text string) error {
		if text == "tab" || text == `\t` {
			text = "\t"
		}
		if utf8.RuneCountInString(text) != 1 {
			return errors.New("give one character")
		}
		*value, _ = utf8.DecodeRuneInString(text)
		return nil
	}
}

// LoadFrame reads the table in the format that its name ends with, and otherwise as text.
func (in Input) LoadFrame() (*datasets.Frame, error) {
	switch extension := filepath.Ext(strings.TrimSuffix(strings.ToLower(in.Path), ".gz")); {
	case extension == ".xlsx", extension == ".xlsm", extension == ".xls":
		return excel.Load(in.Path, excel.Options{Sheet: in.Sheet, CSVOptions: in.CSV})
	case in.Sheet != "":
		return nil, WrongCall("-sheet is for a workbook, whose name ends in .xlsx: leave it out")
	case extension == ".parquet", extension == ".parq", extension == ".pq":
		return parquet.Load(in.Path, in.CSV)
	}
	return datasets.LoadCSV(in.Path, in.CSV)
}

// FitEncoder fits an encoder on some rows, to every column but those used and dropped.
func (in Input) FitEncoder(frame *datasets.Frame, rows []int, used ...string) (*datasets.Encoder, error) {
	inputs, err := frame.Drop(append(used, in.Drop...)...)
	if err != nil {
		return nil, fmt.Errorf("-drop: %w", err)
	}
	return datasets.FitEncoder(inputs, datasets.EncoderOptions{Rows: rows, Categorical: in.Categorical})
}

// Notes says which spellings in a frame are merged, by an encoder or in the given
// columns of labels, and which categories the encoder's training rows lacked.
func Notes(encoder *datasets.Encoder, frame *datasets.Frame, labels ...string) (notes []string, err error) {
	merged, err := encoder.Merged(frame)
	if err != nil {
		return nil, err
	}
	for _, label := range labels {
		more, err := frame.Merged(label)
		if err != nil {
			return nil, err
		}
		merged = append(more, merged...)
	}
	if len(merged) > 0 {
		notes = append(notes, "like spellings are merged, unless -distinct lists the column: "+firstFew(merged, "; "))
	}
	unseen, err := encoder.Unseen(frame)
	if len(unseen) > 0 {
		notes = append(notes, "no training row has "+firstFew(unseen, ", ")+": such a cell matches no feature")
	}
	return notes, err
}

func firstFew[T any](items []T, separator string) string {
	const mostShown = 10
	var shown []string
	for _, item := range items[:min(len(items), mostShown)] {
		shown = append(shown, fmt.Sprint(item))
	}
	if len(items) > mostShown {
		shown = append(shown, "and more")
	}
	return strings.Join(shown, separator)
}

// WriteNotes prints warnings about the data.
func WriteNotes(w io.Writer, notes []string) {
	for _, note := range notes {
		fmt.Fprintf(w, "Note: %s.\n", note)
	}
}

// inFlags names the flag wherever the library's errors name an option.
var inFlags = strings.NewReplacer(
	"CSVOptions.HeaderLine or Names", "-header-line or -names",
	"CSVOptions.HeaderLine or NoHeader", "-header-line or -no-header",
	"CSVOptions.Names, HeaderLine or NoHeader", "-names, -header-line or -no-header",
	"CSVOptions.HeaderLine", "-header-line", "CSVOptions.Names", "-names", "CSVOptions.Text", "-text",
	"CSVOptions.Distinct", "-distinct", "CSVOptions.Merge", "-merge", "CSVOptions.Encoding", "-encoding",
	"CSVOptions.Separator", "-separator", "CSVOptions.Decimal", "-decimal", "EncoderOptions.Categorical", "-categorical",
	", or set EncoderOptions.Sparse", "", "set EncoderOptions.Sparse, or ", "",
	"excel.Options.Sheet", "-sheet", "see package datasets/excel", "name it .xlsx", "(datasets/parquet)", "(.parquet)",
	"MaxBytes in the options", "-max-bytes", "MaxBytes", "-max-bytes",
	"another Preset", "another -method, -preset, -contexts or step",
	", and to go on from its x, set Start to what solvers.LoadX returns", ", or the flags that wrote it",
)
