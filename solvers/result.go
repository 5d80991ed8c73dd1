package solvers

import (
	"fmt"
	"time"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/auto"
	"github.com/csbo/csbo/solvers/internal/finding"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// Progress is the state of a run after an iteration.
type Progress struct {
	// Iteration counts from 1.
	Iteration int
	// Level is the n that [RTMLMC] or [Hessian] drew, and 0 for other methods.
	Level int
	// X is the solver's own memory: do not modify it, and Clone it to keep it.
	X model.Values
	// Objective estimates F at X, as [Result.Objective] does, at no cost.
	Objective float64
	Counts    Counts
	Elapsed   time.Duration
}

// Result is the outcome of a run.
type Result struct {
	// X is the last good x, after Iterations iterations, or with a [Monitor] the
	// best. It is nil only if the run was refused before it had one.
	X          model.Values
	Iterations int
	Status     Status
	// Objective is F at X, and Stationarity the length of its projected gradient, ‖x − project(x − ∇F)‖.
	// Under stochastic steps they come from means over about the last quarter of the run: a [Yardstick]
	// measures X itself. They are NaN where nothing is known, as before the first step or after a divergence.
	Objective, Stationarity float64
	// Y is the lower level's solution at X, where there is no data or a table with one context. Unless
	// [Auto] took the [Exact] way, g must be provably strongly convex. Otherwise, and after an error, it is nil.
	// So it is if it would hold up a run that Time or a callback ended: an [Adapter] then finds it.
	Y model.Values
	// Counts covers every completed iteration.
	Counts Counts
	// Elapsed is the solver's time, as the budget Time counts it.
	Elapsed time.Duration

	// BestIteration and BestMetric say where a [Monitor] found X.
	BestIteration int
	BestMetric    float64

	// Choices and Findings are [Auto]'s, as they stood at the end. Any method may have a [CheckpointNotice].
	Choices  Choices
	Findings []Finding
}

func newResult(m *program.Model, r outer.Result) Result {
	report, _ := r.Report.(auto.Report)
	if !m.HasY() {
		report.Choices.LeastCurvature, report.Choices.GreatestCurvature = 0, 0
	}
	for _, notice := range r.Notices {
		report.Findings = append(report.Findings, finding.Finding{Kind: finding.CheckpointNotice, Message: notice})
	}
	return Result{X: m.X.View(r.X), Objective: r.Objective, Stationarity: r.Stationarity,
		Iterations: r.Iteration, Status: Status(r.Status), Counts: Counts(r.Counts), Elapsed: r.Elapsed,
		BestIteration: r.BestIteration, BestMetric: r.BestMetric, Choices: newChoices(report.Choices), Findings: newFindings(report.Findings)}
}

// Status says why a run ended.
type Status int

// The statuses. The first three come with an error.
const (
	Failed         = Status(outer.Failed)
	Diverged       = Status(outer.Diverged)
	Cancelled      = Status(outer.Cancelled)
	Stopped        = Status(outer.Stopped)
	IterationLimit = Status(outer.IterationLimit)
	TimeLimit      = Status(outer.TimeLimit)
	InnerStepLimit = Status(outer.InnerStepLimit)
	OutOfPatience  = Status(outer.OutOfPatience)
	// Converged says that [Auto] has checked that X is a local minimum, to [Settings.Tolerance].
	Converged = Status(outer.Converged)
	// Stuck says that [Auto] could not go on, though x may not be a minimum. A finding says why.
	Stuck = Status(outer.Stuck)
)

// String describes the status in a few words.
func (s Status) String() string {
	names := [...]string{"failed", "diverged", "cancelled", "stopped by the callback", "iteration limit", "time limit",
		"inner step limit", "out of patience", "converged", "stuck"}
	if s < 0 || int(s) >= len(names) {
		return fmt.Sprintf("Status(%d)", int(s))
	}
	return names[s]
}

// Counts is the work that a method has done, in the terms of the paper's
// complexity bounds. The few draws that check a model and its step sizes are left out.
type Counts struct {
	// Contexts and Samples count the draws of ξ and of η.
	Contexts, Samples int64
	// InnerSteps counts updates of y, over all contexts. An exact solve counts as its
	// gradients of g, or as the samples that its rows would fill if those are more.
	InnerSteps int64
	// GradXF counts evaluations of ∇_x f, GradYG those of ∇_y g, and so on, on one sample each.
	GradXF, GradXG, GradYF, GradYG int64
	// HessYY and HessXY count products with ∇²_yy g and ∇²_xy g. The paper's algorithms make none.
	HessYY, HessXY int64
}
