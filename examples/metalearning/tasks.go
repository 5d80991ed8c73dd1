package main

import (
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
)

// tasks is the data of one experiment.
type tasks struct {
	name    string
	classes int
	// names holds each task's name in the user's file.
	names []string
	// g reads training and f validation. Neither sees test, which may be empty.
	training, validation, test rows
	// newTraining and newTest, which may be empty, are tasks that take no part in learning x.
	newTraining, newTest rows
}

func (t *tasks) source() (*datasets.Table, error) {
	for task, name := range t.names {
		training, validation := t.training.of(task).len(), t.validation.of(task).len()
		if training == 0 || validation == 0 {
			return nil, fmt.Errorf("%s: task %s has %d training and %d validation rows: it needs at least one of each",
				t.name, name, training, validation)
		}
	}
	return datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{
		{Columns: t.training.values(""), Contexts: t.training.tasks},
		{Columns: t.validation.values("val_"), Contexts: t.validation.tasks},
	}})
}

// rows holds labelled feature vectors in the order of their tasks, so that one
// task's rows are a slice and never a copy.
type rows struct {
	width            int
	features, labels []float64
	tasks            []int
}

func (r rows) len() int { return len(r.labels) }

func (r rows) row(i int) []float64 { return r.features[i*r.width : (i+1)*r.width] }

func (r *rows) add(task int, features []float64, label float64) {
	r.width = len(features)
	r.features, r.labels, r.tasks = append(r.features, features...), append(r.labels, label), append(r.tasks, task)
}

func (r rows) slice(from, to int) rows {
	return rows{r.width, r.features[from*r.width : to*r.width], r.labels[from:to], r.tasks[from:to]}
}

func (r rows) of(task int) rows {
	from, _ := slices.BinarySearch(r.tasks, task)
	to, _ := slices.BinarySearch(r.tasks, task+1)
	return r.slice(from, to)
}

// values gives the rows as tensors of η.
func (r rows) values(prefix string) model.Values {
	return model.Values{
		{Name: prefix + "features", Shape: tensor.Shape{r.len(), r.width}, Data: r.features},
		{Name: prefix + "labels", Shape: tensor.Shape{r.len()}, Data: r.labels},
	}
}
