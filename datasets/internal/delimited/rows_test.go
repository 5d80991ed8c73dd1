package delimited

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/csbo/csbo/datasets/internal/cell"
)

// Whatever encoding/csv accepts must give the same cells here.
func FuzzRows(f *testing.F) {
	f.Add("a,b\n1,\"x \"\"y\"\"\nz\"\n,\n 2 ,\n")
	f.Add("\"open,\n")
	f.Fuzz(func(t *testing.T, text string) {
		lines := slices.Collect(strings.Lines(text))
		rows := Rows{Separator: ",", MostBytes: 1 << 30, Next: func() ([]byte, error) {
			if len(lines) == 0 {
				return nil, io.EOF
			}
			line := lines[0]
			lines = lines[1:]
			return []byte(line), nil
		}}
		var got []string
		cells, err := rows.Read()
		for ; err == nil; cells, err = rows.Read() {
			got = append(got, show(cells))
		}
		reference := csv.NewReader(strings.NewReader(text))
		reference.FieldsPerRecord = -1
		records, refused := reference.ReadAll()
		if refused != nil || strings.Contains(text, "\r") || strings.Contains(text, "```") {
			return
		}
		var want []string
		for _, record := range records {
			if shown := show(record); strings.Trim(shown, "\x00") != "" {
				want = append(want, shown)
			}
		}
		if !errors.Is(err, io.EOF) || !slices.Equal(got, want) {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	})
}

func show[Text string | []byte](cells []Text) (shown string) {
	for _, text := range cells {
		shown += string(cell.Trim([]byte(text))) + "\x00"
	}
	return shown
}
