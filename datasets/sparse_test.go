package datasets

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/csbo/csbo/model"
)

// elements lists those of a sparse column, zeros included.
func elements(t model.Tensor) []float64 {
	dense := make([]float64, t.Shape.TotalSize())
	for i, row := range t.Data {
		columns, values := t.Sparse.Row(int(row))
		for e, j := range columns {
			dense[i*t.Shape[1]+int(j)] = values[e]
		}
	}
	return dense
}

func TestSparseColumnsFromSlices(t *testing.T) {
	column := must(Sparse("a", []int{2, 0, 2}, []int{1, 0, 1}, []float64{1, 2, 3}, 3, 2))
	wantEqual(t, elements(column), []float64{2, 0, 0, 0, 0, 4})
	wantEqual(t, elements(must(Take([]int{2, 0}, column))[0]), []float64{0, 4, 2, 0})
	for want, call := range map[string]func() (any, error){
		"entry 1 is at (0,2)": func() (any, error) { return Sparse("a", []int{0, 0}, []int{1, 2}, []float64{1, 1}, 3, 2) },
		"1 rows, 2 columns":   func() (any, error) { return Sparse("a", []int{0}, []int{1, 1}, []float64{1, 1}, 3, 2) },
		"entry 0 is NaN":      func() (any, error) { return Sparse("a", []int{0}, []int{1}, []float64{math.NaN()}, 3, 2) },
		"add up to +Inf":      func() (any, error) { return Sparse("a", []int{0, 0}, []int{1, 1}, []float64{1e308, 1e308}, 3, 2) },
		"NewFrame takes only": func() (any, error) { return NewFrame(column) },
		"Neighbours takes":    func() (any, error) { return Neighbours(column, 1) },
		"SaveNPZ takes":       func() (any, error) { return nil, SaveNPZ(filepath.Join(t.TempDir(), "a.npz"), model.Values{column}) },
		"from 0 to 2": func() (any, error) {
			return NewTable(TableSpec{Parts: []Part{{Columns: model.Values{{Name: "a", Shape: []int{1, 2}, Data: []float64{3}, Sparse: column.Sparse}}}}})
		},
	} {
		_, err := call()
		wantError(t, err, want)
	}
}

func TestLIBSVMStaysSparse(t *testing.T) {
	const text = "1 3:-2 1:0.5\n-1\n2 2:100\n"
	dense := must(ReadLIBSVM(strings.NewReader(text), LIBSVMOptions{}))
	columns := must(ReadLIBSVM(strings.NewReader(text), LIBSVMOptions{Sparse: true}))
	wantEqual(t, elements(columns[0]), dense[0].Data)
	wantEqual(t, columns[1], dense[1])
	first, _ := columns[0].Sparse.Row(0)
	wantEqual(t, first, []int32{0, 2})

	const wide = "1 2000000000:1\n"
	wantEqual(t, must(ReadLIBSVM(strings.NewReader(wide), LIBSVMOptions{Sparse: true}))[0].Shape[1], 2000000000)
	_, err := ReadLIBSVM(strings.NewReader(wide), LIBSVMOptions{})
	wantError(t, err, "line 1", "LIBSVMOptions.Sparse")
	_, err = ReadLIBSVM(strings.NewReader(text), LIBSVMOptions{Sparse: true, MaxBytes: 50})
	wantError(t, err, "line 2", "MaxBytes")
}

func TestSciPyMatrices(t *testing.T) {
	read := func(format string, shape []int64, indices map[string][]int64) (model.Values, error) {
		arrays := map[string][]byte{"format.npy": npyOf("'|S3'", "False", "()", []byte(format)),
			"data.npy": npyOf("'>f8'", "False", "(2,)", []float64{5, 7}), "shape.npy": npyOf("'>i8'", "False", "(2,)", shape)}
		for name, data := range indices {
			arrays[name+".npy"] = npyOf("'>i8'", "False", fmt.Sprintf("(%d,)", len(data)), data)
		}
		return ReadNPZ(stream(zipOf(arrays)), NPZOptions{})
	}
	type arrays = map[string][]int64
	shape := []int64{3, 2}
	for format, indices := range map[string]arrays{
		"csr": {"indptr": {0, 1, 1, 2}, "indices": {0, 1}}, "csc": {"indptr": {0, 1, 2}, "indices": {0, 2}}, "coo": {"row": {0, 2}, "col": {0, 1}},
	} {
		wantEqual(t, elements(must(read(format, shape, indices))[0]), []float64{5, 0, 0, 0, 0, 7})
	}
	for want, indices := range map[string]arrays{
		"entry 1 is at (2,2)":     {"indptr": {0, 1, 1, 2}, "indices": {0, 2}},
		"must have 4 elements":    {"indptr": {0, 1, 2}, "indices": {0, 1}},
		`element 2 of "indptr"`:   {"indptr": {0, 1, 0, 2}, "indices": {0, 1}},
		"1 columns and 2 values,": {"indptr": {0, 1, 1, 2}, "indices": {0}},
	} {
		_, err := read("csr", shape, indices)
		wantError(t, err, want)
	}
	wantRefusedCheaply(t, "MaxBytes", func() (any, error) { return read("coo", []int64{2e9, 2}, arrays{"row": {0, 2}, "col": {0, 1}}) })
	wantEqual(t, must(read("coo", []int64{3, 2e9}, arrays{"row": {0, 2}, "col": {0, 1}}))[0].Shape[1], 2e9)
}

func TestThousandsOfCategoriesAreEncodedSparsely(t *testing.T) {
	const products, rows = 3000, 9000
	text := []byte("product,price\n")
	for row := range rows {
		text = fmt.Appendf(text, "item%d,%d\n", row%products, row%2)
	}
	frame := frameOf(string(text))
	_, err := FitEncoder(frame, EncoderOptions{})
	wantError(t, err, "3000 different values", "EncoderOptions.Sparse")

	var encoder Encoder
	wantEqual(t, json.Unmarshal(must(json.Marshal(must(FitEncoder(frame, EncoderOptions{Sparse: true})))), &encoder), nil)
	features, names := must(encoder.Encode(frameOf("price,product\n1,item77\n0,novelty\n"), "features")), encoder.Names()
	wantEqual(t, []int(features.Shape), []int{2, products + 1})
	for row, want := range []string{"product=item77 1, price 1, ", "price -1, "} {
		columns, values := features.Sparse.Row(row)
		got := ""
		for e, j := range columns {
			got += fmt.Sprintf("%s %v, ", names[j], values[e])
		}
		wantEqual(t, got, want)
	}
}
