package solvers

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/curvature"
	"github.com/csbo/csbo/solvers/internal/finding"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// Finding is something that makes a problem hard, or its answer doubtful.
type Finding struct {
	Kind FindingKind
	// Message gives what was measured, and a remedy.
	Message string
}

// String returns the message.
func (f Finding) String() string { return f.Message }

func newFindings(found []finding.Finding) (all []Finding) {
	for _, f := range found {
		all = append(all, Finding{FindingKind(f.Kind), f.Message})
	}
	return all
}

// FindingKind says what a [Finding] is about. Later releases may add kinds.
type FindingKind int

// The kinds of finding.
const (
	// NotStronglyConvex is a direction of y in which g is flat or curves down.
	NotStronglyConvex = FindingKind(finding.NotStronglyConvex)
	// UnstableInnerStep is a β that is too long for g's curvature.
	UnstableInnerStep = FindingKind(finding.UnstableInnerStep)
	// LowerUnsolved is a lower solve that stalls, or an inner loop that ends far from y* even at its longest.
	LowerUnsolved = FindingKind(finding.LowerUnsolved)
	// NoEffect is a variable of x on which F does not depend.
	NoEffect = FindingKind(finding.NoEffect)
	// NoProgress is an F that has stopped falling although its gradient says that it should.
	NoProgress = FindingKind(finding.NoProgress)
	// Worse is a run that ended at a higher F than it began.
	Worse = FindingKind(finding.Worse)
	// HeldByConstraint is an element of x with no gradient in any context, because y rests on a constraint.
	HeldByConstraint = FindingKind(finding.HeldByConstraint)
	// Degenerate is an active constraint whose multiplier is 0 or not unique.
	Degenerate = FindingKind(finding.Degenerate)
	// CheckpointNotice is a checkpoint that was migrated, that goes on under other defaults, or whose last save has another name.
	CheckpointNotice = FindingKind(finding.CheckpointNotice)
	// Unmet is a run that ended before x met the requirements, or was known to have a feasible y.
	Unmet = FindingKind(finding.Unmet)
)

// Diagnosis describes a problem at one x.
type Diagnosis struct {
	// LeastCurvature is μ, that of g's mean over samples, and GreatestCurvature
	// is L, that of single samples. Both are estimates from a few contexts, and 0 if there is no y.
	LeastCurvature, GreatestCurvature float64
	// Findings is empty if nothing was found, which is no proof.
	Findings []Finding
}

// Diagnose examines a problem at the x from which the settings start, and the
// settings' inner loop on it. It needs no budget, and takes first derivatives only.
//
// It finds:
//
//   - [NotStronglyConvex], if g's flattest direction has under 10⁻⁸ of its greatest curvature, on fresh samples.
//   - [UnstableInnerStep], if β₀·L is over 2.
//   - [LowerUnsolved], if the longest inner loop leaves over a quarter of the way to y* in the flattest direction.
//   - [NoEffect], if at four random points a variable of x neither enters f nor moves a y that f uses.
func Diagnose(ctx context.Context, problem model.Problem, source model.Source, settings Settings) (Diagnosis, error) {
	settings.Cluster = nil
	s, err := newSetup(problem, source, settings, nil)
	if err != nil {
		return Diagnosis{}, err
	}
	method, err := s.start(ctx)
	if err != nil {
		return Diagnosis{}, err
	}
	coupling, err := curvature.FindCoupling(&s.Setup)
	if err != nil {
		return Diagnosis{}, err
	}
	if !s.Model.HasY() {
		return Diagnosis{Findings: newFindings(coupling.Findings())}, nil
	}
	defer s.Halt.With(ctx)()
	size := s.Model.Y.Size
	c, err := curvature.NewProbe(&s.Setup).Measure(0, curvature.Effort{Contexts: 3, Samples: min(max(4*size, 64), 512), Iterations: min(size, 32)})
	if errors.Is(err, program.ErrHalted) || ctx.Err() != nil {
		err = ctx.Err()
	}
	if err != nil {
		return Diagnosis{}, err
	}

	found := c.Convexity()
	if len(s.Model.Constraints) == 0 {
		found = append(found, coupling.Findings()...)
	} else if err := firstIteration(method.Method); err != nil { // x may act through the constraints alone, but some x must make them feasible.
		return Diagnosis{}, cmp.Or(ctx.Err(), err)
	}
	if beta := s.InnerStep; beta != nil { // Otherwise Auto fits it to the curvature.
		if size, _ := beta.At(0); size*c.Greatest > 2 {
			found = append(found, finding.Finding{Kind: finding.UnstableInnerStep, Message: fmt.Sprintf(
				"the inner step starts at %.3g, which is unstable on g's curvature of %.3g: start InnerStep at %.3g or less", size, c.Greatest, 1/c.Greatest)})
		}
		found = append(found, c.Progress(beta, method.longestLoop, "take more or longer inner steps")...)
	}
	return Diagnosis{LeastCurvature: c.Least, GreatestCurvature: c.Greatest, Findings: newFindings(found)}, nil
}

func firstIteration(m outer.Method) error {
	estimate, err := m.Estimator.Estimate(1, new(program.Work))
	if err != nil {
		return err
	}
	return m.StepRule.Step(1, estimate)
}
