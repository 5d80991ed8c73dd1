package datasets

import (
	"fmt"
	"math"
	"slices"

	"github.com/csbo/csbo/model"
)

func notFinite(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }

// elements returns how many numbers a shape holds, or false if an axis is
// negative or the count overflows.
func elements(shape []int) (int, bool) {
	size := 1
	for _, n := range shape {
		if n < 0 || n > 0 && size > math.MaxInt/n {
			return 0, false
		}
		size *= n
	}
	return size, true
}

func checkSize(t model.Tensor) error {
	if size, ok := elements(t.Shape); !ok || size != len(t.Data) {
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
