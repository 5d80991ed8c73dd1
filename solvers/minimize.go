// Package solvers minimises contextual stochastic bilevel problems. [Minimize]
// needs only a budget, and then runs the fully first-order method [Auto]. The
// paper's algorithms and baselines are other values of [Method]. A [Yardstick]
// scores any x, an [Adapter] solves the lower level for new contexts, and
// [Diagnose] looks for what makes a problem hard.
package solvers

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/internal/repeat"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// Minimize runs the outer loop x ← x − α_k·estimate until a budget is spent, or
// the method has converged. The source may be nil if the problem has no data.
//
// A run that fails, diverges or is cancelled returns its last good x with the
// error. Cancellation and the time budget take effect inside an inner loop.
func Minimize(ctx context.Context, problem model.Problem, source model.Source, settings Settings) (Result, error) {
	stored, err := readDefaults(settings)
	if err != nil {
		return Result{}, err
	}
	s, run, identity, err := prepare(ctx, problem, source, settings, stored)
	cancelled := cancelledFirst(ctx, settings.Cluster, err)
	if err = agreeToStart(s, settings, identity, err); s == nil {
		return Result{}, err
	}
	var found outer.Result
	if err == nil {
		found, err = run.Minimize(ctx)
	}
	if found.X == nil {
		if found.Answer = outer.Unmeasured(slices.Clone(s.X)); cancelled {
			found.Status = outer.Cancelled
		}
	}
	result := newResult(s.Model, found)
	if err == nil {
		result.Y = s.solveOnlyContext(ctx, run.Estimator, found.X, result.Status)
	}
	return result, exported(err)
}

// prepare returns no setup only if there is no x yet, and an identity if a checkpoint or a cluster needs one.
func prepare(ctx context.Context, problem model.Problem, source model.Source, settings Settings, stored storedDefaults) (s *setup, _ *outer.Run, identity checkpoint.Identity, err error) {
	if settings.Iterations == 0 && settings.InnerSteps == 0 && settings.Time == 0 && settings.Monitor.Patience == 0 {
		return nil, nil, identity, outer.Invalid(errors.New("there is no budget: set Iterations, InnerSteps or Time"))
	}
	s, err = newSetup(problem, source, settings, stored)
	var method started
	if err == nil {
		method, err = s.start(ctx)
	}
	if err == nil && (settings.Checkpoint.Path != "" || s.Ranks.Several()) {
		identity, err = identify(ctx, s, settings)
	}
	if err != nil {
		return s, nil, identity, err
	}

	run := &outer.Run{Method: method.Method, Peers: s.Ranks, Halt: s.Halt,
		Iterations: settings.Iterations, InnerSteps: settings.InnerSteps, Time: settings.Time}
	x := s.Model.X.View(method.StepRule.Answer())
	if settings.Callback != nil {
		run.Callback = func(p outer.Progress) error {
			return stopping(settings.Callback(Progress{Iteration: p.Iteration, Level: p.Level, X: x,
				Objective: method.StepRule.Objective(), Counts: Counts(p.Counts), Elapsed: p.Elapsed}))
		}
	}
	if m := settings.Monitor; m.Metric != nil {
		run.Monitor = outer.NewMonitor(func(ctx context.Context) (float64, error) {
			value, err := m.Metric(repeat.Exactly(ctx), x)
			return value, stopping(err)
		}, m.Every, m.Patience, len(s.X))
	}
	if c := settings.Checkpoint; c.Path != "" {
		run.Saver = &outer.Saver{Every: cmp.Or(c.Every, 2*time.Second),
			File: checkpoint.File{Path: c.Path, X: s.Model.X, Identity: identity, History: c.History}}
	}
	return s, run, identity, nil
}

// InitialX returns the x from which a run with the given seed starts.
func InitialX(problem model.Problem, seed uint64) (model.Values, error) {
	l, x, err := program.InitialX(problem, seed)
	if err != nil {
		return nil, err
	}
	return l.View(x), nil
}
