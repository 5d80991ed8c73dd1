package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

// Fold is the data of one run in a cross-validation. Its Monitor measures x on the rows that its Source lacks.
type Fold struct {
	Source  model.Source
	Monitor solvers.Monitor
}

const validationLoss = "validation_loss"

// solveFolds runs each fold in turn, and combines those that have an x.
func (c *call) solveFolds(ctx context.Context) (*outcome, error) {
	var runs []*outcome
	var err error
	for i := 0; i < len(c.Folds) && err == nil; i++ {
		var run *outcome
		if run, err = c.solve(ctx, c.Folds[i], foldCheckpoint(c.input.Checkpoint, i)); run != nil {
			runs = append(runs, run)
		}
		err = c.agree(err)
	}
	if runs == nil {
		return nil, err
	}
	all, failure := c.combine(ctx, runs)
	return all, errors.Join(err, failure)
}

// foldCheckpoint is run.npz for the first fold, run.fold2.npz for the second, and so on.
func foldCheckpoint(path string, fold int) string {
	if path == "" || fold == 0 {
		return path
	}
	extension := filepath.Ext(path)
	return fmt.Sprintf("%s.fold%d%s", strings.TrimSuffix(path, extension), fold+1, extension)
}

// combine averages the runs' x. Networks that start alike and stop early stay near each other, so their mean
// acts much as an ensemble does (Wortsman et al., 2022). It ends a history that joins theirs end to end.
func (c *call) combine(ctx context.Context, runs []*outcome) (*outcome, error) {
	last := runs[len(runs)-1]
	all := &outcome{Result: solvers.Result{Status: last.Status, X: last.X.Clone()}, method: last.method, initial: runs[0].initial, folds: runs}
	var end report.Point
	var validation float64
	for _, run := range runs {
		for _, p := range run.history {
			p.Iteration, p.InnerSteps, p.Seconds = p.Iteration+end.Iteration, p.InnerSteps+end.InnerSteps, p.Seconds+end.Seconds
			all.history = append(all.history, p)
		}
		all.Iterations, all.Elapsed = max(all.Iterations, run.Iterations), all.Elapsed+run.Elapsed
		all.Counts.InnerSteps += run.Counts.InnerSteps
		end = report.Point{Iteration: end.Iteration + run.Iterations, InnerSteps: all.Counts.InnerSteps, Seconds: all.Elapsed.Seconds()}
		validation += run.BestMetric / float64(len(runs))
	}
	for i, t := range all.X {
		for _, run := range runs[:len(runs)-1] {
			floats.Add(t.Data, run.X[i].Data)
		}
		floats.Scale(1/float64(len(runs)), t.Data)
	}
	if ctx.Err() != nil {
		return all, nil
	}
	final, err := c.Score(ctx, all.X)
	if err != nil {
		return all, err
	}
	final.Metrics = append(final.Metrics, report.Metric{Name: validationLoss, Value: validation})
	all.final, end.Metrics = final, final.Metrics
	all.history = append(all.history, end)
	return all, nil
}

// whole is the data of a comparison, a search, or a run that is not cross-validated.
func (e *Experiment) whole() Fold {
	if e.Folds != nil {
		return e.Folds[0]
	}
	return Fold{e.Source, e.Monitor}
}

// scoreOn adds the validation loss, if the data is one fold of several.
func (e *Experiment) scoreOn(ctx context.Context, fold Fold, x model.Values) (Score, error) {
	score, err := e.Score(ctx, x)
	if e.Folds == nil || err != nil {
		return score, err
	}
	loss, err := fold.Monitor.Metric(ctx, x)
	score.Metrics = append(slices.Clip(score.Metrics), report.Metric{Name: validationLoss, Value: loss})
	return score, err
}
