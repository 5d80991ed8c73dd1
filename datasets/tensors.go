package datasets

import (
	"fmt"
	"math"
	"slices"

	"github.com/csbo/csbo/internal/npy"
	"github.com/csbo/csbo/model"
)

func notFinite(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }

func checkSize(t model.Tensor) error {
	if t.Sparse != nil {
		return checkSparse(t)
	}
	if size, ok := npy.Elements(t.Shape); !ok || size != len(t.Data) {
		return fmt.Errorf("%q has %d numbers, which do not fill its shape %v: correct one of them", t.Name, len(t.Data), t.Shape)
	}
	return nil
}

func checkNames(role string, fields []model.Field) error {
	seen := make(map[string]bool, len(fields))
	for i, field := range fields {
		if field.Name == "" {
			return fmt.Errorf("tensor %d of %s has no name: give it one", i, role)
		}
		if seen[field.Name] {
			return fmt.Errorf("two tensors of %s are named %q: rename one", role, field.Name)
		}
		seen[field.Name] = true
	}
	return nil
}

func cloneSchema(s model.Schema) model.Schema {
	clone := func(fields []model.Field) []model.Field {
		fields = slices.Clone(fields)
		for i := range fields {
			fields[i].Shape = slices.Clone(fields[i].Shape)
		}
		return fields
	}
	return model.Schema{Xi: clone(s.Xi), Eta: clone(s.Eta)}
}

func repeated(names []string) (string, bool) {
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if seen[name] {
			return name, true
		}
		seen[name] = true
	}
	return "", false
}

func upTo(n int) []int {
	indices := make([]int, n)
	for i := range indices {
		indices[i] = i
	}
	return indices
}

// checkColumns is checkRows for columns whose numbers must be finite.
func checkColumns(columns model.Values) error {
	if err := checkRows(columns); err != nil {
		return err
	}
	for _, c := range columns {
		if i := slices.IndexFunc(c.Data, notFinite); i >= 0 {
			return fmt.Errorf("column %q holds %v in row %d: fill it in or leave the row out", c.Name, c.Data[i], i/columnOf(c).Width)
		}
	}
	return nil
}

// checkRows checks that axis 0 of every column counts the same rows.
func checkRows(columns model.Values) error {
	for _, c := range columns {
		if len(c.Shape) == 0 {
			return fmt.Errorf("column %q has no shape: give it one whose axis 0 counts its rows, such as (%d)", c.Name, len(c.Data))
		}
		if err := checkSize(c); err != nil {
			return err
		}
		if len(c.Data) == 0 {
			return fmt.Errorf("column %q has shape %v: it needs at least one row of at least one number", c.Name, c.Shape)
		}
		if first := columns[0]; c.Shape[0] != first.Shape[0] {
			return fmt.Errorf("column %q has %d rows, but %q has %d: they must agree on axis 0", c.Name, c.Shape[0], first.Name, first.Shape[0])
		}
	}
	return nil
}
