package main

import (
	"fmt"
	"path/filepath"
	"slices"

	"gorgonia.org/tensor"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/examples/internal/cli"
	"github.com/csbo/csbo/model"
)

// loadCSV splits each task's rows, standardises the features by the rows that
// train x, and appends a constant 1 as the classifier's bias.
func (o *options) loadCSV(in cli.Input) (*tasks, error) {
	frame, err := in.LoadFrame()
	if err != nil {
		return nil, err
	}
	groups, err := frame.GroupBy(o.task)
	if err != nil {
		return nil, fmt.Errorf("-task: %w", err)
	}
	labels, classes, err := frame.Categories(o.label)
	if err != nil {
		return nil, fmt.Errorf("-label: %w", err)
	}
	if len(classes) < 2 || len(classes) > frame.Len()/2 {
		return nil, fmt.Errorf("%s: column %q has %d different values in %d rows: -label needs two or more classes that recur",
			in.Path, o.label, len(classes), frame.Len())
	}

	t := &tasks{name: filepath.Base(in.Path), classes: len(classes)}
	if t.known, err = splitRows(groups, labels); err != nil {
		return nil, fmt.Errorf("%s: %w", in.Path, err)
	}
	if err := t.holdOut(o.heldOr(len(groups) / 5)); err != nil {
		return nil, err
	}
	if t.encoder, err = in.FitEncoder(frame, slices.Concat(t.known.training, t.known.validation).Rows(), o.task, o.label); err != nil {
		return nil, err
	}
	features, err := t.encoder.Encode(frame, "features")
	if err != nil {
		return nil, err
	}
	t.columns = model.Values{withBias(features), datasets.Vector("labels", labels)}
	t.notes, err = cli.Notes(t.encoder, frame, o.task, o.label)
	return t, err
}

// splitRows gives 40% of each class of a task to training, 40% to validation and 20% to test.
func splitRows(groups datasets.Groups, labels []int) (s split, err error) {
	for _, task := range groups {
		if len(task.Rows) < 3 {
			return s, fmt.Errorf("task %q has %d rows, and needs 3 to train, validate and test: leave it out, or choose another -task", task.Name, len(task.Rows))
		}
	}
	if groups, s.test, err = groups.Split(datasets.SplitOptions{Fraction: 0.2, Stratify: labels}); err == nil {
		s.training, s.validation, err = groups.Split(datasets.SplitOptions{Fraction: 0.5, Stratify: labels})
	}
	return s, err
}

func withBias(features model.Tensor) model.Tensor {
	rows, width := features.Shape[0], features.Shape[1]
	data := make([]float64, 0, rows*(width+1))
	for row := range slices.Chunk(features.Data, width) {
		data = append(append(data, row...), 1)
	}
	return model.Tensor{Name: features.Name, Shape: tensor.Shape{rows, width + 1}, Data: data}
}
