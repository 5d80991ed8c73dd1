// Package heldout scores x on tasks that it was not learned on. Each task adapts
// y to its own training data, and is then measured on its test data.
package heldout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers"
)

// Task is one new context. Tasks may differ in their numbers of rows.
type Task struct {
	// Xi is its ξ, if the problem has one.
	Xi model.Values
	// Training is the η that g reads, and Test the η that f and the metrics read.
	Training, Test model.Values
}

// Settings configures a [Scorer].
type Settings struct {
	// Lower says when an adaptation ends.
	Lower solvers.LowerSettings
	// Metrics are measured beside f. Each is told the index of its task.
	Metrics map[string]solvers.Metric
}

// Score holds means over the tasks, which all count equally.
type Score struct {
	// Objective is the mean of f.
	Objective float64
	Metrics   map[string]float64
	// Stalled counts the adaptations that missed their tolerance.
	Stalled int
}

// Scorer measures any x on the same tasks. It is safe for concurrent use.
type Scorer struct {
	tasks   []Task
	adapter *solvers.Adapter
	f       solvers.Metric
	metrics map[string]solvers.Metric
}

// NewScorer shares the tasks' data, which must not change afterwards.
func NewScorer(problem model.Problem, tasks []Task, settings Settings) (*Scorer, error) {
	switch {
	case len(tasks) == 0:
		return nil, errors.New("heldout: there are no tasks: give at least one")
	case problem.F == nil:
		return nil, errors.New("heldout: the problem has no F: give it one")
	}
	for name, metric := range settings.Metrics {
		if metric == nil {
			return nil, fmt.Errorf("heldout: the metric %q is nil: give it a function", name)
		}
	}
	adapter, err := solvers.NewAdapter(problem, settings.Lower)
	if err != nil {
		return nil, err
	}
	return &Scorer{slices.Clone(tasks), adapter, solvers.GraphMetric(problem.F), maps.Clone(settings.Metrics)}, nil
}

// Score adapts y to each task from x, and measures it.
func (s *Scorer) Score(ctx context.Context, x model.Values) (Score, error) {
	return s.mean(x, func(task Task) (solvers.Solution, error) { return s.adapter.Adapt(ctx, x, task.Xi, task.Training) })
}

// Objective returns that of [Scorer.Score]. It fits [solvers.Monitor.Metric].
func (s *Scorer) Objective(ctx context.Context, x model.Values) (float64, error) {
	score, err := s.Score(ctx, x)
	return score.Objective, err
}

// Unadapted measures one y on every task, which shows what adapting adds.
func (s *Scorer) Unadapted(x, y model.Values) (Score, error) {
	return s.mean(x, func(Task) (solvers.Solution, error) { return solvers.Solution{Y: y}, nil })
}

func (s *Scorer) mean(x model.Values, solve func(Task) (solvers.Solution, error)) (Score, error) {
	score, count := Score{Metrics: map[string]float64{}}, float64(len(s.tasks))
	for i, task := range s.tasks {
		solution, err := solve(task)
		if err != nil {
			return Score{}, fmt.Errorf("adapting to task %d: %w", i, err)
		}
		if solution.Stalled {
			score.Stalled++
		}
		value, err := s.f(i, x, solution.Y, task.Test, task.Xi)
		if err != nil {
			return Score{}, fmt.Errorf("f on the test data of task %d: %w", i, err)
		}
		score.Objective += value / count
		for name, metric := range s.metrics {
			if value, err = metric(i, x, solution.Y, task.Test, task.Xi); err != nil {
				return Score{}, fmt.Errorf("metric %q on the test data of task %d: %w", name, i, err)
			}
			score.Metrics[name] += value / count
		}
	}
	return score, nil
}
