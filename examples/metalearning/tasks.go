package main

import (
	"fmt"
	"slices"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/examples/internal/presets"
	"github.com/csbo/csbo/model"
)

// tasks is the data of one experiment.
type tasks struct {
	name    string
	classes int
	// columns are "features" and "labels", whose rows the groups below list.
	columns model.Values
	// x is learned on the known tasks. Those for stopping choose when to stop,
	// and the held ones take no part. Either may be empty.
	known, stopping, held split

	// encoder made the features of a CSV file.
	encoder *datasets.Encoder
	notes   []string
}

// split has a group for each task in each role. g reads training and f
// validation. Neither sees test, which may be nil.
type split struct{ training, validation, test datasets.Groups }

func (t *tasks) width() int { return t.columns[0].Shape[1] }

func (t *tasks) source() (*datasets.Table, error) {
	return datasets.NewTable(datasets.TableSpec{ContextID: presets.ContextID, Parts: []datasets.Part{
		{Columns: t.columns, Groups: t.known.training},
		{Columns: t.columns, Groups: t.known.validation, Prefix: "val_"},
	}})
}

// thinned keeps at most so many of each known task's training rows, evenly spaced.
func (t tasks) thinned(most int) *tasks {
	t.known.training = slices.Clone(t.known.training)
	for i, task := range t.known.training {
		rows := make([]int, min(most, len(task.Rows)))
		for j := range rows {
			rows[j] = task.Rows[j*len(task.Rows)/len(rows)]
		}
		t.known.training[i].Rows = rows
	}
	return &t
}

// take copies each group's rows, as tensors of η.
func (t *tasks) take(groups datasets.Groups, prefix string) (etas []model.Values, err error) {
	for _, group := range groups {
		eta, err := datasets.Take(group.Rows, t.columns...)
		if err != nil {
			return nil, err
		}
		for i := range eta {
			eta[i].Name = prefix + eta[i].Name
		}
		etas = append(etas, eta)
	}
	return etas, nil
}

// holdOut sets count of the known tasks aside, and as many again for stopping.
func (t *tasks) holdOut(count int) (err error) {
	if all := len(t.known.training); 2*count >= all {
		return fmt.Errorf("%s has %d tasks, so -hold-out %d and as many for stopping leave none to learn from: hold out fewer", t.name, all, count)
	}
	if count > 0 {
		if t.known, t.held, err = t.known.holdOut(count); err == nil {
			t.known, t.stopping, err = t.known.holdOut(count)
		}
	}
	return err
}

// holdOut makes test rows of the held tasks' validation rows, since those train nothing.
func (s split) holdOut(count int) (kept, held split, err error) {
	_, chosen, err := s.training.HoldOut(datasets.SplitOptions{Fraction: float64(count) / float64(len(s.training))})
	for i, task := range s.training {
		unseen := datasets.Group{Name: task.Name}
		if s.test != nil {
			unseen.Rows = s.test[i].Rows
		}
		if slices.ContainsFunc(chosen, func(g datasets.Group) bool { return g.Name == task.Name }) {
			unseen.Rows = slices.Concat(s.validation[i].Rows, unseen.Rows)
			held.training, held.test = append(held.training, task), append(held.test, unseen)
			continue
		}
		if kept.training, kept.validation = append(kept.training, task), append(kept.validation, s.validation[i]); s.test != nil {
			kept.test = append(kept.test, unseen)
		}
	}
	return kept, held, err
}
