package solvers

import (
	"errors"
	"fmt"
	"time"

	"github.com/csbo/csbo/internal/engine"
	"github.com/csbo/csbo/model"
)

// ErrStop is what a callback returns to end a run without an error.
var ErrStop = errors.New("stopped by the callback")

// Progress is the state of a run after an iteration.
type Progress struct {
	// Iteration counts from 1.
	Iteration int
	// Level is the n that [RTMLMC] or [Hessian] drew, and 0 for other methods.
	Level int
	// X is the solver's own memory: do not modify it, and Clone it to keep it.
	X       model.Values
	Counts  Counts
	Elapsed time.Duration
}

// Result is the outcome of a run.
type Result struct {
	// X is the last good x, after Iterations iterations, or with a [Monitor] the
	// best. It is nil only if the run was refused before it had one.
	X          model.Values
	Iterations int
	Status     Status
	// Counts covers every completed iteration.
	Counts Counts
	// Elapsed is the solver's time, as the budget Time counts it.
	Elapsed time.Duration

	// BestIteration and BestMetric say where a [Monitor] found X.
	BestIteration int
	BestMetric    float64

	// Choices and Findings are [Auto]'s, as they stood at the end.
	Choices  Choices
	Findings []Finding
}

// Status says why a run ended.
type Status int

// The statuses. The first three come with an error.
const (
	Failed Status = iota
	Diverged
	Cancelled
	Stopped
	IterationLimit
	TimeLimit
	InnerStepLimit
	OutOfPatience
)

// String describes the status in a few words.
func (s Status) String() string {
	names := [...]string{"failed", "diverged", "cancelled", "stopped by the callback", "iteration limit", "time limit",
		"inner step limit", "out of patience"}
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
	// InnerSteps counts updates of y, over all contexts.
	InnerSteps int64
	// GradXF counts evaluations of ∇_x f, GradYG those of ∇_y g, and so on.
	GradXF, GradXG, GradYF, GradYG int64
	// HessYY and HessXY count products with ∇²_yy g and ∇²_xy g. Only the baselines make any.
	HessYY, HessXY int64
}

var countNames = [...]string{"contexts", "samples", "inner_steps", "grad_x_f", "grad_x_g", "grad_y_f", "grad_y_g", "hess_yy", "hess_xy"}

func (c *Counts) fields() [len(countNames)]*int64 {
	return [...]*int64{&c.Contexts, &c.Samples, &c.InnerSteps, &c.GradXF, &c.GradXG, &c.GradYF, &c.GradYG, &c.HessYY, &c.HessXY}
}

func (c *Counts) add(other Counts) {
	own := c.fields()
	for i, count := range other.fields() {
		*own[i] += *count
	}
}

func (c *Counts) addSteps(steps, chainsZ int64, form engine.Form) {
	penalised, plain := chainsZ, int64(1)
	switch form {
	case engine.Symmetric:
		penalised, plain = 2*chainsZ, 0
	case engine.Envelope:
		penalised = 0
	}
	c.Samples += steps
	c.InnerSteps += steps
	c.GradYF += steps * penalised
	c.GradYG += steps * (penalised + plain)
}

func (c *Counts) addGradient(contexts, chainsZ int64, form engine.Form) {
	ofF, ofG := chainsZ, 2*chainsZ
	switch form {
	case engine.Symmetric:
		ofF = 2 * chainsZ
	case engine.Envelope:
		ofG = 0
	}
	c.GradXF += contexts * ofF
	c.GradXG += contexts * ofG
}
