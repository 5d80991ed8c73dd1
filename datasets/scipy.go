package datasets

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/csbo/csbo/datasets/internal/input"
	"github.com/csbo/csbo/internal/npy"
	"github.com/csbo/csbo/model"
)

// sparseFormat finds the array in which scipy.sparse.save_npz names the layout, such as "csr". It returns "" for any other archive.
func sparseFormat(members []*zip.File) (format string, at int) {
	named := func(name string) int {
		return slices.IndexFunc(members, func(member *zip.File) bool { return arrayName(member) == name })
	}
	at = named("format")
	if at < 0 || named("data") < 0 || named("shape") < 0 || eachArray(members[at:at+1], func(string, npy.Header, io.Reader) error { return nil }) == nil {
		return "", 0
	}
	r, err := members[at].Open()
	if err != nil {
		return "", 0
	}
	defer r.Close()
	const mostBytes = 1 << 10
	content, _ := io.ReadAll(io.LimitReader(r, mostBytes)) // Damage leaves a layout that is refused.
	_, text, _ := bytes.Cut(content, []byte("\n"))
	return string(bytes.ReplaceAll(text, []byte{0}, nil)), at
}

// fromSciPy makes a sparse column of the other arrays of such an archive.
func fromSciPy(format string, arrays model.Values, file *input.File) (model.Tensor, error) {
	if !slices.Contains([]string{"csr", "csc", "coo"}, format) {
		return model.Tensor{}, errors.New("only csr, csc and coo are read: save matrix.tocsr()")
	}
	indices := map[string][]int{}
	for _, t := range arrays {
		if t.Name == "data" {
			continue
		}
		if err := reserveSparse(len(t.Data), 0); err != nil {
			return model.Tensor{}, err
		}
		indices[t.Name] = make([]int, len(t.Data))
		for i, v := range t.Data {
			if !(math.Abs(v) < exactIntegers) || v != math.Trunc(v) {
				return model.Tensor{}, fmt.Errorf("element %d of %q is %v, which is no index", i, t.Name, v)
			}
			indices[t.Name][i] = int(v)
		}
	}
	shape, values := indices["shape"], arrays.Get("data")
	if len(shape) != 2 {
		return model.Tensor{}, fmt.Errorf("its shape is %v: save a matrix", shape)
	}
	if err := file.Fit(sparseBytes(shape[0], len(values))); err != nil {
		return model.Tensor{}, fmt.Errorf("its shape %v with %d entries is %w", shape, len(values), err)
	}
	rows, columns := indices["row"], indices["col"]
	var err error
	switch both := indices["coords"]; {
	case format == "csr":
		columns = indices["indices"]
		rows, err = expandStarts(indices["indptr"], shape[0], len(values))
	case format == "csc":
		rows = indices["indices"]
		columns, err = expandStarts(indices["indptr"], shape[1], len(values))
	case both != nil:
		rows, columns = both[:len(both)/2], both[len(both)/2:]
	}
	if err != nil {
		return model.Tensor{}, err
	}
	return fromTriplets("features", rows, columns, values, shape[0], shape[1])
}

// expandStarts gives each entry the number of its line: its row, or its column.
func expandStarts(starts []int, lines, entries int) ([]int, error) {
	if lines < 0 || len(starts) != lines+1 || starts[0] != 0 || starts[lines] != entries {
		return nil, fmt.Errorf(`"indptr" must have %d elements that run from 0 to the %d of "data": the file is damaged, so save it again`, lines+1, entries)
	}
	numbers := make([]int, 0, entries)
	for line, end := range starts[1:] {
		if end < len(numbers) || end > entries {
			return nil, fmt.Errorf(`element %d of "indptr" is %d, outside %d to %d: the file is damaged, so save it again`, line+1, end, len(numbers), entries)
		}
		for len(numbers) < end {
			numbers = append(numbers, line)
		}
	}
	return numbers, nil
}
