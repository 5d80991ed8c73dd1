package main

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
)

// archive holds the arrays of an .npz file.
type archive struct {
	features, labels, task, validation model.Tensor
}

// loadNPZ uses the file's numbers as they are.
func loadNPZ(path string, maxBytes int64) (*tasks, error) {
	arrays, err := datasets.LoadNPZ(path, datasets.NPZOptions{MaxBytes: maxBytes})
	if err != nil {
		return nil, err
	}
	a, err := findArrays(arrays)
	if err == nil {
		err = a.checkShapes()
	}
	if err == nil {
		err = a.checkValues()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}

	t := &tasks{
		name: filepath.Base(path), classes: int(slices.Max(a.labels.Data)) + 1,
		columns: model.Values{a.features, datasets.Vector("labels", a.labels.Data)},
	}
	for _, task := range datasets.GroupBy(a.task.Data) {
		var rows [2][]int
		for _, i := range task.Rows {
			role := int(a.validation.Data[i])
			rows[role] = append(rows[role], i)
		}
		if len(rows[0]) == 0 || len(rows[1]) == 0 {
			return nil, fmt.Errorf("%s: task %s has %d training and %d validation rows: it needs at least one of each",
				path, task.Name, len(rows[0]), len(rows[1]))
		}
		t.known.training = append(t.known.training, datasets.Group{Name: task.Name, Rows: rows[0]})
		t.known.validation = append(t.known.validation, datasets.Group{Name: task.Name, Rows: rows[1]})
	}
	return t, nil
}

func findArrays(arrays model.Values) (archive, error) {
	var present []string
	for _, array := range arrays {
		present = append(present, array.Name)
	}
	var found []model.Tensor
	for _, name := range []string{"features", "labels", "task", "validation"} {
		i := slices.Index(present, name)
		if i < 0 {
			return archive{}, fmt.Errorf("there is no array %q, only %q: save features, labels, task and validation", name, present)
		}
		found = append(found, arrays[i])
	}
	return archive{found[0], found[1], found[2], found[3]}, nil
}

func (a archive) checkShapes() error {
	shape := a.features.Shape
	if len(shape) != 2 || len(a.features.Data) == 0 {
		return fmt.Errorf("features has shape %v: it must be (rows, d), with at least one of each", shape)
	}
	for _, t := range []model.Tensor{a.labels, a.task, a.validation} {
		if len(t.Shape) == 0 || t.Shape[0] != shape[0] || len(t.Data) != shape[0] {
			return fmt.Errorf("%s has shape %v: it needs one number for each of the %d rows of features", t.Name, t.Shape, shape[0])
		}
	}
	return nil
}

func (a archive) checkValues() error {
	count := len(a.labels.Data)
	finite := func(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }
	whole := func(v float64) bool { return finite(v) && v == math.Trunc(v) }
	for _, rule := range []struct {
		array  model.Tensor
		allows func(float64) bool
		remedy string
	}{
		{a.features, finite, "fill it in or leave the row out"},
		{a.labels, func(v float64) bool { return whole(v) && v >= 0 && v < float64(count) }, "number the classes 0, 1, 2, …"},
		{a.task, whole, "give each task a whole number"},
		{a.validation, func(v float64) bool { return v == 0 || v == 1 }, "it must be true or false"},
	} {
		for i, v := range rule.array.Data {
			if !rule.allows(v) {
				return fmt.Errorf("%s holds %v in row %d: %s", rule.array.Name, v, i/(len(rule.array.Data)/count), rule.remedy)
			}
		}
	}
	if slices.Min(a.labels.Data) == slices.Max(a.labels.Data) {
		return fmt.Errorf("labels holds only the class %v: there must be at least two", a.labels.Data[0])
	}
	return nil
}
