package datasets

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"gorgonia.org/tensor"

	"github.com/csbo/csbo/model"
)

func gzipped(content []byte) []byte {
	var buffer bytes.Buffer
	w := must(gzip.NewWriterLevel(&buffer, gzip.BestSpeed))
	must(w.Write(content))
	must(0, w.Close())
	return buffer.Bytes()
}

// stream hides everything but Read, as a pipe does.
func stream(content []byte) io.Reader { return io.MultiReader(bytes.NewReader(content)) }

func allocated(do func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func wantRefusedCheaply(t *testing.T, want string, read func() (any, error)) {
	t.Helper()
	var err error
	if used := allocated(func() { _, err = read() }); used > 1<<20 {
		t.Errorf("allocated %d bytes", used)
	}
	wantError(t, err, want)
}

func TestReadersRefuseWhatIsPastTheLimit(t *testing.T) {
	const limit = 3 << 20
	rows := gzipped(bytes.Repeat([]byte("1 1:1\n"), 1<<20))
	wantRefusedCheaply(t, "expands past the limit", func() (any, error) { return ReadCSV(stream(rows), CSVOptions{MaxBytes: limit}) })
	wantRefusedCheaply(t, "expands past the limit", func() (any, error) { return ReadLIBSVM(stream(rows), LIBSVMOptions{MaxBytes: limit}) })
	wantRefusedCheaply(t, "MaxBytes", func() (any, error) { return ReadLIBSVM(strings.NewReader("1 2000000000:1\n"), LIBSVMOptions{}) })

	claim := npyOf("'<f8'", "False", "(100000000,)", []float64{1})
	for _, r := range []io.Reader{bytes.NewReader(claim), stream(claim), stream(gzipped(claim))} {
		wantRefusedCheaply(t, "damaged", func() (any, error) { return ReadNPY(r, NPYOptions{}) })
	}

	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for _, name := range []string{"a.npy", "b.npy"} {
		must(must(archive.Create(name)).Write(npyOf("'|u1'", "False", "(300000,)", make([]byte, 300000))))
	}
	wantEqual(t, archive.Close(), nil)
	wantRefusedCheaply(t, `array "b"`, func() (any, error) { return ReadNPZ(stream(buffer.Bytes()), NPZOptions{MaxBytes: limit}) })
	wantEqual(t, len(must(ReadNPZ(&buffer, NPZOptions{MaxBytes: limit, Arrays: []string{"b"}}))), 1)

	_, err := ReadCSV(strings.NewReader(strings.Repeat("1,2\n", 1000)), CSVOptions{MaxBytes: 5000})
	wantError(t, err, "past the limit of 5000 bytes")
	_, err = ReadCSV(strings.NewReader(strings.Repeat("x", 2<<20)), CSVOptions{MaxBytes: limit})
	wantError(t, err, "line 1 is longer")
	_, err = ReadCSV(strings.NewReader(strings.Repeat("1,", 1<<19)+"1"), CSVOptions{MaxBytes: 300 << 20})
	wantError(t, err, "524289 columns are past the limit")
}

func TestAFailedReadIsNotTheEndOfTheFile(t *testing.T) {
	lost := errors.New("connection lost")
	failing := func(text string) io.Reader {
		return io.MultiReader(strings.NewReader(strings.Repeat(text, 1000)), iotest.ErrReader(lost))
	}
	_, err := ReadCSV(failing("1,2\n"), CSVOptions{})
	wantEqual(t, errors.Is(err, lost), true)
	_, err = ReadLIBSVM(failing("1 1:2\n"), LIBSVMOptions{})
	wantEqual(t, errors.Is(err, lost), true)
}

func TestArraysComePlainOrGzipped(t *testing.T) {
	array := npyOf("'>i2'", "False", "(2,)", []int16{1, 2})
	wantEqual(t, must(LoadNPY(tempFile(t, "w.npy.gz", gzipped(array)), NPYOptions{})), vector("w", 1, 2))
	wantEqual(t, must(ReadNPY(stream(array), NPYOptions{})), vector("array", 1, 2))
	archive := must(os.ReadFile(archiveOf(t, array)))
	wantEqual(t, must(ReadNPZ(stream(gzipped(archive)), NPZOptions{})), model.Values{vector("a", 1, 2)})
	_, err := ReadNPY(stream(append(array, 0)), NPYOptions{})
	wantError(t, err, "holds more")
	_, err = ReadNPY(stream(archive), NPYOptions{})
	wantError(t, err, "LoadNPZ")
}

func TestASparseMatrixIsToldSo(t *testing.T) {
	numbers := npyOf("'<f8'", "False", "(2,)", []float64{1, 2})
	arrays := map[string][]byte{"data.npy": numbers, "shape.npy": numbers, "format.npy": numbers}
	wantEqual(t, len(must(ReadNPZ(stream(zipOf(arrays)), NPZOptions{}))), 3)
	arrays["format.npy"] = npyOf("'|S3'", "False", "()", []byte("dia"))
	_, err := ReadNPZ(stream(zipOf(arrays)), NPZOptions{})
	wantError(t, err, "SciPy sparse matrix", "tocsr")
	wantEqual(t, len(must(ReadNPZ(stream(zipOf(arrays)), NPZOptions{Arrays: []string{"data"}}))), 1)
}

func TestADamagedArchiveIsNeverMisread(t *testing.T) {
	values := model.Values{
		vector("adam/m", 1.5, -2), vector("b", 3),
		{Name: "none", Shape: tensor.Shape{0}, Data: []float64{}}, {Name: "rows", Shape: tensor.Shape{0, 3}, Data: []float64{}},
	}
	path := filepath.Join(t.TempDir(), "x.npz")
	wantEqual(t, SaveNPZ(path, model.Values{vector("nan", math.NaN())}), nil)
	wantEqual(t, math.IsNaN(must(LoadNPZ(path, NPZOptions{}))[0].Data[0]), true)
	wantEqual(t, SaveNPZ(path, values), nil)
	wantError(t, SaveNPZ(path, model.Values{vector("", 1)}), "no name")
	wantEqual(t, must(LoadNPZ(path, NPZOptions{})), values)

	saved := must(os.ReadFile(path))
	for i := range saved {
		if _, err := ReadNPZ(bytes.NewReader(saved[:i]), NPZOptions{}); err == nil {
			t.Errorf("the first %d bytes were accepted", i)
		}
		for _, bits := range []byte{1, 4, 0x80, saved[i]} {
			damaged := slices.Clone(saved)
			damaged[i] ^= bits
			if got, err := ReadNPZ(bytes.NewReader(damaged), NPZOptions{}); err == nil && !reflect.DeepEqual(got, values) {
				t.Errorf("flipping %#x of byte %d gave %v", bits, i, got)
			}
		}
	}
}

func FuzzNPY(f *testing.F) {
	f.Add(npyOf("'>f8'", "True", "(2, 1)", []float64{1, 2}))
	f.Add(npyOf("'|b1'", "True", "(0, 3L)", []bool{}))
	f.Add(gzipped(npyOf("'<f2'", "False", "()", []uint16{1})))
	f.Fuzz(func(t *testing.T, content []byte) {
		array, err := ReadNPY(bytes.NewReader(content), NPYOptions{MaxBytes: 1 << 20})
		_, streamErr := ReadNPY(stream(content), NPYOptions{MaxBytes: 1 << 20})
		wantEqual(t, err == nil, streamErr == nil)
		if err == nil {
			wantEqual(t, checkSize(array), nil)
		}
	})
}

func FuzzNPZ(f *testing.F) {
	var buffer bytes.Buffer
	must(0, writeNPZ(&buffer, model.Values{vector("a", 1), matrix("b/c", 2, 1, 2)}))
	f.Add(buffer.Bytes())
	f.Fuzz(func(t *testing.T, content []byte) {
		arrays, _ := ReadNPZ(bytes.NewReader(content), NPZOptions{MaxBytes: 1 << 20})
		for _, array := range arrays {
			wantEqual(t, checkSize(array), nil)
		}
	})
}
