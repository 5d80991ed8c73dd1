package solvers

import (
	"cmp"
	"context"
	"fmt"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/lower"
)

// LowerSettings says when a solve of the lower level ends.
type LowerSettings struct {
	// Tolerance is the share of its starting value to which ‖∇_y g‖ must fall, 1e-8 by default.
	Tolerance float64
	// MaxSteps bounds the steps of a solve, 2,000 by default.
	MaxSteps int
}

func (s LowerSettings) resolved() (LowerSettings, error) {
	s.Tolerance, s.MaxSteps = cmp.Or(s.Tolerance, 1e-8), cmp.Or(s.MaxSteps, 2000)
	if !(s.Tolerance > 0 && s.Tolerance < 1) || s.MaxSteps < 0 {
		return s, fmt.Errorf("invalid setting: Tolerance (%v) must be between 0 and 1, and MaxSteps (%d) positive", s.Tolerance, s.MaxSteps)
	}
	return s, nil
}

// Solution is the lower level's answer for one context.
type Solution struct {
	Y model.Values
	// G is g at Y, and Residual is ‖∇_y g‖ there over its value at y's start.
	G, Residual float64
	// Stalled says that the tolerance was not met: g stopped falling, as it
	// does on a kink, or the steps ran out.
	Stalled bool
}

// Adapter solves the lower level for new contexts, which is how a trained x is
// used. It is safe for concurrent use.
type Adapter struct {
	models   *lower.Models
	settings LowerSettings
}

// NewAdapter prepares a problem. It never builds f.
func NewAdapter(problem model.Problem, settings LowerSettings) (*Adapter, error) {
	settings, err := settings.resolved()
	if err != nil {
		return nil, err
	}
	return &Adapter{&lower.Models{Problem: problem, Options: program.Options{LowerOnly: true}}, settings}, nil
}

// Adapt minimises g in y from y's declared start, by L-BFGS, or by projected
// gradient steps if y is constrained. eta holds the
// context's data, with any number of rows, and needs only the tensors that g
// reads. Given several of one shape, Adapt minimises the mean of g over them.
func (a *Adapter) Adapt(ctx context.Context, x, xi model.Values, eta ...model.Values) (Solution, error) {
	level := lower.Solver{Models: a.models, Settings: lower.Settings(a.settings)}
	if len(eta) == 0 {
		eta = []model.Values{nil}
	}
	if err := level.Load(x, xi, eta); err != nil {
		return Solution{}, err
	}
	solution, err := level.Solve(ctx)
	return Solution(solution), err
}
