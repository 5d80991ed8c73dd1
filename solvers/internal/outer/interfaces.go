// Package outer is the outer loop: budgets, the step in x, divergence, the
// monitor and the times to save. It sees a method only through the interfaces in this file.
package outer

import (
	"context"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
)

// Method is a method at work. Its estimator may also be a [Recoverer], a [Reporter], an [Auditor] and a [Waiter].
type Method struct {
	Estimator Estimator
	StepRule  StepRule
	// MonitorEvery, if set, is the fewest iterations between a monitor's measurements, for a method whose steps are long.
	MonitorEvery int
}

// Estimator estimates ∇F at the run's x.
type Estimator interface {
	// Estimate adds its work to the counts. If it fails, it leaves the estimator's state as it was.
	// Its error may be an [End], which is a verdict and no iteration, so that a resumed run must reach it again.
	Estimate(k int, counts *program.Work) (Estimate, error)
	// CheckInnerStep replays iteration k, or for 0 a trial, and returns a
	// [Divergence] if the inner step is unstable.
	CheckInnerStep(k int) error
	checkpoint.Persister
}

// Estimate is one iteration's.
type Estimate struct {
	// Gradient may be changed by the caller, until the next estimate.
	Gradient []float64
	// Objective estimates F. It is NaN for a method that has no estimate.
	Objective float64
	Level     int
	// Idle says that there is no estimate and no step: an earlier iteration did this one's work.
	Idle bool
	// Damping multiplies the outer step.
	Damping float64
	// Accept, if set, changes the estimator's state once the step is taken.
	Accept func()
}

// Recoverer can answer a divergence, so that the iteration is tried again.
type Recoverer interface {
	Recover(*Divergence) bool
}

// Reporter has something to add to a run's result. Its type must be registered with encoding/gob.
type Reporter interface {
	Report() any
}

// Auditor measures the answer once a budget of work is spent, and may prefer another. It leaves the run's state as it was.
type Auditor interface {
	Audit() (Answer, error)
}

// Waiter has iterations that leave the answer as it was, which a monitor need not measure.
type Waiter interface {
	Waiting() bool
}

// StepRule moves the run's x.
type StepRule interface {
	Step(k int, e Estimate) error
	// Answer is the x to report. It is always the same memory.
	Answer() []float64
	// Objective and Stationarity are what the rule knows of F and of its projected gradient at the answer, or NaN.
	Objective() float64
	Stationarity() float64
	// LastGood is an x from before a divergence, with its iteration. It is nil if the answer is one.
	LastGood(*Divergence) (x []float64, iteration int)
	checkpoint.Persister
}

// Peers are the other processes of a run. In one process they do nothing.
type Peers interface {
	// Leads says that this process keeps the time and the checkpoint.
	Leads() bool
	// ShareState gives all the leader's state, or anyone's error.
	ShareState(state func() model.Values, restore func(model.Values) error, err error) error
	// Listen lets the others halt this process, until AgreeToStop.
	Listen(ctx context.Context)
	// AgreeToStop gives all the status of the first with an error, or else with a reason of its own.
	AgreeToStop(ctx context.Context, iteration int, status Status, err error) (Status, error)
	// ShareResult gives all the leader's result, and any error in saving or scoring it.
	ShareResult(Result, error) (Result, error)
}
