package datasets

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/csbo/csbo/internal/memory"
)

func TestEveryReaderKeepsToTheProcessLimit(t *testing.T) {
	const room = 30e6
	// Gzip's members follow one another, so a large content needs no large buffer here.
	repeat := func(start []byte, text string, megabytes int) []byte {
		return append(gzipped(start), bytes.Repeat(gzipped(bytes.Repeat([]byte(text), 1e6/len(text))), megabytes)...)
	}
	pixels := func(fortran, shape string) []byte { return npyOf("'|u1'", fortran, shape, []byte{}) }
	var arrays bytes.Buffer
	archive := zip.NewWriter(&arrays)
	for i := range 8 { // Each is too small to be refused alone.
		must(must(archive.Create(fmt.Sprint(i, ".npy"))).Write(npyOf("'|u1'", "False", "(1000000,)", make([]byte, 1e6))))
	}
	must(0, archive.Close())
	dot := pngOf(greyOf(1, 0))
	huge := slices.Concat(dot[:8], pngChunk("IHDR\x00\x00\x20\x00\x00\x00\x20\x00\x08\x00\x00\x00\x00"), dot[afterIHDR:])

	csv := func(content []byte) (any, error) { return ReadCSV(stream(content), CSVOptions{}) }
	array := func(content []byte) (any, error) { return ReadNPY(stream(content), NPYOptions{}) }
	npz := func(content []byte) (any, error) { return ReadNPZ(stream(content), NPZOptions{}) }
	for name, c := range map[string]struct {
		content []byte
		read    func([]byte) (any, error)
	}{
		"rows":           {repeat(nil, "1,2,3,4\n", 10), csv},
		"one line":       {repeat(nil, "1,", 10), csv},
		"array":          {repeat(pixels("False", "(10000000,)"), "\x00", 10), array},
		"header alone":   {pixels("False", "(10000000,)"), array},
		"Fortran's copy": {repeat(pixels("True", "(1000, 3000)"), "\x00", 3), array},
		"many arrays":    {arrays.Bytes(), npz},
		"gzip of zeros":  {repeat(nil, "\x00", 100), npz},
		"labels":         {repeat(nil, "1\n", 10), func(b []byte) (any, error) { return ReadLIBSVM(stream(b), LIBSVMOptions{}) }},
		"image": {huge, func(b []byte) (any, error) {
			return LoadImages(folderOf(t, map[string][]byte{"1.png": b}), ImageOptions{Height: 1, Width: 1})
		}},
	} {
		var before runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		limit := debug.SetMemoryLimit(int64(before.HeapAlloc) + room)
		_, err := c.read(c.content)
		if debug.SetMemoryLimit(limit); !errors.Is(err, memory.ErrLimit) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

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
