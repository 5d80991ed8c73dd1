package compare

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/csbo/csbo/internal/fingerprint"
	"github.com/csbo/csbo/internal/protect"
	"github.com/csbo/csbo/internal/repeat"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

// scores measures each distinct x once, whichever runs come upon it.
type scores struct {
	score func(context.Context, model.Values) ([]report.Metric, error)
	// known maps the digest of an x to its *score.
	known sync.Map
}

func newScores(problem model.Problem, source model.Source, options Options) (*scores, error) {
	if options.Score != nil {
		return &scores{score: options.Score}, nil
	}
	yardstick, err := solvers.NewYardstick(problem, source, solvers.YardstickSettings{Workers: 1})
	if err != nil {
		return nil, err
	}
	return &scores{score: func(ctx context.Context, x model.Values) ([]report.Metric, error) {
		s, err := yardstick.Score(repeat.Exactly(ctx), x)
		return []report.Metric{{Name: "objective", Value: s.Objective}, {Name: "stationarity", Value: s.Stationarity}}, err
	}}, nil
}

func (s *scores) of(ctx context.Context, x model.Values) ([]report.Metric, error) {
	once, _ := s.known.LoadOrStore(fingerprint.Of(x), &score{})
	known := once.(*score)
	known.once.Do(func() {
		known.err = protect.Call(func() error {
			metrics, err := s.score(ctx, x.Clone())
			if err != nil {
				return err
			}
			known.metrics = slices.Clone(metrics)
			return checkNames(metrics)
		})
	})
	return known.metrics, known.err
}

type score struct {
	once    sync.Once
	metrics []report.Metric
	err     error
}

func checkNames(metrics []report.Metric) error {
	if len(metrics) == 0 {
		return errors.New("the Score function gave no metrics: return at least one")
	}
	for i, m := range metrics {
		if m.Name == "" || slices.Contains(fixedColumns, m.Name) {
			return fmt.Errorf("a metric is named %q: give it a name other than %q", m.Name, fixedColumns)
		}
		if slices.ContainsFunc(metrics[:i], func(other report.Metric) bool { return other.Name == m.Name }) {
			return fmt.Errorf("two metrics are named %q: rename one", m.Name)
		}
	}
	return nil
}
