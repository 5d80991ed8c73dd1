package datasets

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/csbo/csbo/internal/memory"
)

func TestWhatWouldNotFitInMemoryIsRefused(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(200e6))
	const rows = 12_000
	var file strings.Builder
	file.WriteString("word\n")
	for row := range rows {
		fmt.Fprintf(&file, "w%d\n", row%3000)
	}
	frame := must(ReadCSV(strings.NewReader(file.String()), CSVOptions{}))
	_, errEncode := must(FitEncoder(frame, EncoderOptions{Categorical: []string{"word"}})).Encode(frame, "features")
	_, errNeighbours := Neighbours(Vector("t", make([]float64, rows)), rows)
	_, errLIBSVM := ReadLIBSVM(strings.NewReader("1 100000000:1\n"), LIBSVMOptions{})
	_, errWDRO := GenerateWDRO(WDROOptions{Demands: 2e9})
	for words, err := range map[string]error{
		"Encode on 12000 rows of 3000 features": errEncode, "12000 Neighbours": errNeighbours, "100000000 features": errLIBSVM, "Demands:2000000000": errWDRO,
	} {
		if !errors.Is(err, memory.ErrLimit) || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want a refusal with %q", err, words)
		}
	}
}
