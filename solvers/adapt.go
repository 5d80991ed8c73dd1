package solvers

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/contexts"
	"github.com/csbo/csbo/solvers/internal/lower"
)

// LowerSettings says when a solve of the lower level ends.
type LowerSettings struct {
	// Tolerance is the share of its size within which Newton's step must leave each element of y,
	// and of its starting value to which ‖∇_y g‖ must fall. It is 1e-8 by default. Where
	// rounding allows no better, 1e-5 is enough. The interior-point method asks it of its residuals and its gap.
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

func (s LowerSettings) goal() lower.Goal {
	return lower.Goal{Tolerance: s.Tolerance, MaxSteps: s.MaxSteps, Check: true}
}

// Solution is the lower level's answer for one context.
type Solution struct {
	Y model.Values
	// G is g at Y, and Residual is ‖∇_y g‖ there over its value at y's start.
	// Under the interior-point method, that is the Lagrangian's gradient as a share of its terms.
	G, Residual float64
	// Gap is the duality gap at Y and its multipliers, in g's units. Where the other residuals vanish,
	// G is within it of the least g. It is 0 if no constraint, bound or kink has a multiplier.
	Gap float64
	// Stalled says that Y does not meet the tolerance: g stopped falling, as it
	// does on a kink that is not convex, the steps ran out, or the solve was cancelled.
	Stalled bool
	// Multipliers has the shadow prices of each entry of the problem's SubjectTo, in its order and shape.
	Multipliers model.Values
	// Violation is the most by which Y breaks any of those constraints.
	Violation float64
}

// Adapter solves the lower level for new contexts, which is how a trained x is
// used. It is safe for concurrent use.
type Adapter struct {
	given    *contexts.Given
	settings LowerSettings
}

// NewAdapter prepares a problem. It never builds f.
func NewAdapter(problem model.Problem, settings LowerSettings) (*Adapter, error) {
	settings, err := settings.resolved()
	if err != nil {
		return nil, err
	}
	if len(problem.Y) == 0 {
		return nil, errors.New("the problem has no Y to adapt: evaluate its trained x with autodiff.NewFunction")
	}
	return &Adapter{&contexts.Given{Problem: problem}, settings}, nil
}

// Adapt minimises g in y from y's declared start, under its constraints. eta holds the
// context's data, with any number of rows, and needs only the tensors that g
// reads. Given several of one shape, Adapt minimises the mean of g over them.
// So where g sums over its rows, give samples of the size that it was trained on.
//
// If ctx ends during the solve, Adapt returns the last y with the error.
func (a *Adapter) Adapt(ctx context.Context, x, xi model.Values, eta ...model.Values) (Solution, error) {
	if len(eta) == 0 {
		eta = []model.Values{nil}
	}
	var s Solution
	err := a.given.Solve(ctx, x, xi, eta, a.settings.goal(), func(solver *lower.Solver) {
		outcome := solver.Outcome()
		s = Solution{Y: solver.Solution(), G: outcome.G, Residual: outcome.Residual, Gap: outcome.Gap, Stalled: outcome.Stalled}
		s.Multipliers, s.Violation = solver.Multipliers()
	})
	return s, err
}
