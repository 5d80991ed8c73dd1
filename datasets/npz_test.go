package datasets

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio/npz"
	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/model"
)

// dataPath finds a file of other people's data, which the repository does not hold.
func dataPath(t *testing.T, name string) string {
	t.Helper()
	folder := os.Getenv("CSBO_DATA")
	if folder == "" {
		t.Skip("CSBO_DATA is not set")
	}
	return filepath.Join(folder, name)
}

func tempFile(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

const npyStart = "\x93NUMPY"

func npyOf(descr, fortran, shape string, data any) []byte {
	text := fmt.Sprintf("{'descr': %s, 'fortran_order': %s, 'shape': %s}\n", descr, fortran, shape)
	header := binary.LittleEndian.AppendUint16([]byte(npyStart+"\x01\x00"), uint16(len(text)))
	return must(binary.Append(append(header, text...), binary.BigEndian, data))
}

func archiveOf(t *testing.T, npy []byte) string {
	t.Helper()
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	must(must(archive.Create("a.npy")).Write(npy))
	wantEqual(t, archive.Close(), nil)
	return tempFile(t, "a.npz", buffer.Bytes())
}

func TestLoadNPZConvertsTypesAndLayouts(t *testing.T) {
	for descr, c := range map[string]struct {
		data any
		want []float64
	}{
		"'|b1'": {[]bool{true, false, true}, []float64{1, 0, 1}},
		"'|i1'": {[]int8{-128, 0, 127}, []float64{-128, 0, 127}},
		"'>i2'": {[]int16{-300, 0, 300}, []float64{-300, 0, 300}},
		"'>i4'": {[]int32{-70000, 0, 1}, []float64{-70000, 0, 1}},
		"'>i8'": {[]int64{-1 << 40, 0, 1}, []float64{-1 << 40, 0, 1}},
		"'>u8'": {[]uint64{1 << 63, 0, 1}, []float64{1 << 63, 0, 1}},
		"'<u2'": {[]uint8{1, 0, 0, 1, 255, 255}, []float64{1, 256, 65535}},
		"'>f2'": {[]uint16{0xC100, 0x0001, 0x7C00}, []float64{-2.5, 0x1p-24, math.Inf(1)}},
		"'>f4'": {[]float32{-2.5, 0, 0.125}, []float64{-2.5, 0, 0.125}},
	} {
		got := must(LoadNPZ(archiveOf(t, npyOf(descr, "False", "(3,)", c.data)), NPZOptions{}))
		wantEqual(t, got, model.Values{vector("a", c.want...)})
	}
	fortran := npyOf("'>f8'", "True", "(2, 3, 2)", []float64{0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11})
	wantEqual(t, must(LoadNPZ(archiveOf(t, fortran), NPZOptions{})),
		model.Values{{Name: "a", Shape: tensor.Shape{2, 3, 2}, Data: []float64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}}})
}

func TestLoadNPZRefusesBadArrays(t *testing.T) {
	two := []float64{1, 2}
	for want, npy := range map[string][]byte{
		"complex numbers":               npyOf("'<c16'", "False", "(1,)", two),
		"strings":                       npyOf("'<U4'", "False", "(1,)", two),
		"Python objects":                npyOf("'|O'", "False", "(1,)", two),
		"structured":                    npyOf("[('a', '<f8')]", "False", "(2,)", two),
		"[1000000000], but it holds 2":  npyOf("'<f8'", "False", "(1000000000,)", two),
		"[1], but it holds 2":           npyOf("'<f8'", "False", "(1,)", two),
		"[-1 -2], which no file holds":  npyOf("'<f8'", "False", "(-1, -2)", two),
		"2000000000], which no file ho": npyOf("'<f8'", "False", "(2000000000, 2000000000, 2000000000)", two),
		"header is damaged":             []byte(npyStart + "\x02\x00\xff\xff\xff\xff"),
		"not a NumPy array":             []byte("hello"),
	} {
		_, err := LoadNPZ(archiveOf(t, npy), NPZOptions{})
		wantError(t, err, `a.npz: array "a"`, want)
	}
	_, err := LoadNPZ(tempFile(t, "a.npy", npyOf("'<f8'", "False", "(2,)", two)), NPZOptions{})
	wantError(t, err, "not an .npz archive")
}

func TestLoadNPZDoesNotAllocateWhatAFileOnlyClaims(t *testing.T) {
	npy := npyOf("'<f8'", "False", "(100000000,)", []float64{})
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	claim := &zip.FileHeader{Name: "a.npy", CompressedSize64: uint64(len(npy)), UncompressedSize64: uint64(len(npy)) + 8e8}
	must(must(archive.CreateRaw(claim)).Write(npy))
	wantEqual(t, archive.Close(), nil)
	path := tempFile(t, "a.npz", buffer.Bytes())

	wantRefusedCheaply(t, "damaged", func() (any, error) { return LoadNPZ(path, NPZOptions{}) })
}

func TestSaveNPZ(t *testing.T) {
	long := make([]float64, 100_000)
	for i := range long {
		long[i] = float64(i)
	}
	values := model.Values{
		matrix("w", 3, 1, 2, 3, 4, 5, 6.5),
		{Name: "scalar", Data: []float64{7}},
		{Name: "layer.1/cube", Shape: tensor.Shape{1, 2, 1}, Data: []float64{8, 9}},
		vector("long", long...),
	}
	path := filepath.Join(t.TempDir(), "x.npz")
	wantEqual(t, SaveNPZ(path, values), nil)
	size := int64(8 * (9 + len(long)))
	wantEqual(t, must(LoadNPZ(path, NPZOptions{MaxBytes: size})), values)
	_, err := LoadNPZ(path, NPZOptions{MaxBytes: size - 1})
	wantError(t, err, `"long"`, "MaxBytes")

	independent := must(npz.Open(path))
	defer independent.Close()
	var w mat.Dense
	wantEqual(t, independent.Read("w.npy", &w), nil)
	wantEqual(t, w.RawRowView(1), []float64{4, 5, 6.5})

	wantError(t, SaveNPZ(path, model.Values{vector("a", 1), vector("a", 2)}), `named "a"`)
	wantError(t, SaveNPZ(path, model.Values{{Name: "a", Data: []float64{1, 2}}}), "do not fill")

	raw := must(os.ReadFile(path))
	raw[len(raw)/2] ^= 1
	_, err = LoadNPZ(tempFile(t, "flipped.npz", raw), NPZOptions{})
	wantError(t, err, "checksum")
}

type numpyArray struct {
	Descr  string
	Shape  []int
	Values []any `json:"values_c_order"`
}

func TestLoadNPZAgreesWithNumPy(t *testing.T) {
	folder := dataPath(t, "formats/npy")
	var files map[string]json.RawMessage
	wantEqual(t, json.Unmarshal(must(os.ReadFile(filepath.Join(folder, "expected.json"))), &files), nil)
	for name, expected := range files {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(folder, name)
			var single model.Tensor
			var singleErr error
			if strings.HasSuffix(name, ".npy") {
				single, singleErr = LoadNPY(path, NPYOptions{Name: "a"})
				path, expected = archiveOf(t, must(os.ReadFile(path))), fmt.Appendf(nil, `{"a": %s}`, expected)
			}
			var arrays map[string]numpyArray
			wantEqual(t, json.Unmarshal(expected, &arrays), nil)
			values, err := LoadNPZ(path, NPZOptions{})
			if descr := arrays["a"].Descr; strings.HasPrefix(descr, "<c") || strings.HasPrefix(descr, "[") {
				wantError(t, err, `array "a"`, "save real numbers")
				wantError(t, singleErr, filepath.Base(name), "save real numbers")
				return
			}
			wantEqual(t, len(must(values, err)), len(arrays))
			if strings.HasSuffix(name, ".npy") {
				values = append(values, must(single, singleErr))
			}
			for _, got := range values {
				want := arrays[got.Name]
				if !slices.Equal(got.Shape, want.Shape) || !slices.EqualFunc(got.Data, want.Values, sameNumber) {
					t.Errorf("got %v, want %v", got, want)
				}
			}
		})
	}
}

func sameNumber(got float64, want any) bool {
	text := strings.NewReplacer("true", "1", "false", "0").Replace(fmt.Sprint(want))
	number := must(strconv.ParseFloat(text, 64))
	return got == number || math.IsNaN(got) && math.IsNaN(number)
}
