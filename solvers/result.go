package solvers

import (
	"errors"
	"fmt"
	"time"

	"github.com/csbo/csbo/model"
)

// ErrStop is what a callback returns to end a run without an error.
var ErrStop = errors.New("stopped by the callback")

// Progress is the state of a run after an iteration.
type Progress struct {
	// Iteration counts from 1.
	Iteration int
	// Level is the n that [RTMLMC] drew, and 0 for other methods.
	Level int
	// X is the solver's own memory: do not modify it, and Clone it to keep it.
	X       model.Values
	Counts  Counts
	Elapsed time.Duration
}

// Result is the outcome of a run.
type Result struct {
	// X is the last good x, after Iterations iterations. It is nil only if the
	// run was refused before it had one.
	X          model.Values
	Iterations int
	Status     Status
	// Counts covers every completed iteration.
	Counts Counts
	// Elapsed is the solver's time, without compiling and callbacks.
	Elapsed time.Duration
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
)

// String describes the status in a few words.
func (s Status) String() string {
	names := [...]string{"failed", "diverged", "cancelled", "stopped by the callback", "iteration limit", "time limit"}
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
}

func (c *Counts) addSteps(contexts, chainsZ int64) {
	c.Samples += contexts
	c.InnerSteps += contexts
	c.GradYF += contexts * chainsZ
	c.GradYG += contexts * (chainsZ + 1)
}

func (c *Counts) addGradient(contexts, chainsZ int64) {
	c.GradXF += contexts * chainsZ
	c.GradXG += contexts * 2 * chainsZ
}

func (c *Counts) add(other Counts) {
	c.Contexts += other.Contexts
	c.Samples += other.Samples
	c.InnerSteps += other.InnerSteps
	c.GradXF += other.GradXF
	c.GradXG += other.GradXG
	c.GradYF += other.GradYF
	c.GradYG += other.GradYG
}
