package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"

	"github.com/csbo/csbo/datasets"
)

// role is the use that a row is put to.
type role int

const (
	forTraining role = iota
	forValidation
	forTest
	roles
)

// dealing is the order in which a task's rows get their roles: 40%, 40% and 20%.
var dealing = []role{forTraining, forValidation, forTest, forTraining, forValidation}

// loadCSV splits each task's rows, standardises the features without the test
// rows, and appends a constant 1 as the classifier's bias.
func loadCSV(path, taskColumn, labelColumn string, drop []string) (*tasks, error) {
	frame, err := datasets.LoadCSV(path, datasets.CSVOptions{})
	if err != nil {
		return nil, err
	}
	taskOf, names, err := frame.Categories(taskColumn)
	if err != nil {
		return nil, fmt.Errorf("-task: %w", err)
	}
	labels, classes, err := frame.Categories(labelColumn)
	if err != nil {
		return nil, fmt.Errorf("-label: %w", err)
	}
	if len(classes) < 2 || len(classes) > frame.Len()/2 {
		return nil, fmt.Errorf("%s: column %q has %d different values in %d rows: -label needs two or more classes that recur",
			path, labelColumn, len(classes), frame.Len())
	}
	if frame, err = frame.Drop(append([]string{taskColumn, labelColumn}, drop...)...); err != nil {
		return nil, fmt.Errorf("-drop: %w", err)
	}

	dealt, err := deal(taskOf, labels, names)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	encoder, err := datasets.FitEncoder(frame, datasets.EncoderOptions{Rows: slices.Concat(dealt[forTraining], dealt[forValidation])})
	if err != nil {
		return nil, err
	}
	features, err := encoder.Encode(frame, "features")
	if err != nil {
		return nil, err
	}

	var parts [roles]rows
	width := features.Shape[1]
	withBias := append(make([]float64, width), 1)
	for use, indices := range dealt {
		for _, i := range indices {
			copy(withBias, features.Data[i*width:(i+1)*width])
			parts[use].add(taskOf[i], withBias, float64(labels[i]))
		}
	}
	return &tasks{
		name: filepath.Base(path), classes: len(classes), names: names,
		training: parts[forTraining], validation: parts[forValidation], test: parts[forTest],
	}, nil
}

// deal lists the rows of each role, in the order of their tasks. It deals class
// by class, so that each role gets its share of every class.
func deal(taskOf, labels []int, names []string) (dealt [roles][]int, err error) {
	members := make([][]int, len(names))
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(len(taskOf)) {
		members[taskOf[i]] = append(members[taskOf[i]], i)
	}
	for task, indices := range members {
		if len(indices) < int(roles) {
			return dealt, fmt.Errorf("task %q has %d rows, and needs %d to train, validate and test: leave it out, or choose another -task",
				names[task], len(indices), roles)
		}
		slices.SortStableFunc(indices, func(i, j int) int { return labels[i] - labels[j] })
		for turn, i := range indices {
			use := dealing[turn%len(dealing)]
			dealt[use] = append(dealt[use], i)
		}
	}
	return dealt, nil
}
