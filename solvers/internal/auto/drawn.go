package auto

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/contexts"
	"github.com/csbo/csbo/solvers/internal/lower"
	"github.com/csbo/csbo/solvers/internal/outer"
	"github.com/csbo/csbo/solvers/internal/step"
)

// drawn is the exact way on fresh contexts, with a stochastic outer step.
type drawn struct {
	*exact
	step *step.Stochastic
	// bias and noise decide when a simulated context needs more samples.
	bias  *biasTest
	noise noiseTest
}

// minibatchSize is fewer for a large context, which is a precise estimate by itself, and takes long.
func minibatchSize(m *program.Model) int {
	const small, many, few = 1 << 14, 16, 4
	if m.Xi.Size+m.Eta.Size > small {
		return few
	}
	return many
}

func (e *exact) startDrawn(o Options) outer.Method {
	count := minibatchSize(e.setup.Model)
	e.batch.Goal = lower.Goal{Reduction: coldReduction, MaxSteps: mostLowerSteps}
	if listed := e.data.Weighted(); e.setup.Contexts == 0 && listed != nil && len(listed) <= count {
		e.batch.Listed, e.batch.Goal.Warm, count = listed, true, len(listed)
	}
	e.resize(cmp.Or(e.setup.Contexts, count))
	d := &drawn{exact: e, step: newStochastic(e.setup, o), bias: newBiasTest(len(e.setup.X))}
	return outer.Method{Estimator: d, StepRule: d.step}
}

func (d *drawn) Estimate(k int, counts *program.Work) (outer.Estimate, error) {
	if d.credit > 0 {
		return d.idle(), nil
	}
	found, err := d.evaluate(k, counts)
	switch {
	case err != nil:
		return outer.Estimate{}, err
	case found.Infeasible > 0:
		d.step.Undo()
		return outer.Estimate{}, found.Trouble
	case found.Failed > 0 && d.estimatesOnly:
		return outer.Estimate{}, fmt.Errorf("%w: %w", outer.ErrNotFiniteHere, found.Trouble)
	case found.Failed > 0:
		return outer.Estimate{}, d.step.OutOfDomain(k, found.Trouble)
	}
	copy(d.bias.estimate, found.Gradient) // The step may change it.
	return outer.Estimate{Gradient: found.Gradient, Objective: found.F, Damping: 1, Accept: func() {
		d.keep()
		d.watch.observe(found, false)
		if d.data.SamplesG() {
			d.growSamples(k, found)
		}
		d.charge(found.Cycles)
	}}, nil
}

// growSamples doubles the samples of a simulated context where their bias shows, where their noise does, and at times regardless.
func (d *drawn) growSamples(k int, found contexts.Evaluation) {
	doubled := 2 * d.batch.Samples * d.setup.Model.Eta.Size
	biased := d.bias.matters(k, found.Correction, found.LeftOver)
	noisy := d.noise.matters(found.Within, found.Squares)
	if (biased || noisy && doubled <= cheapContext || growthDue(d.accepted)) && doubled <= contexts.MostResident {
		d.batch.Samples *= 2
	}
}

func (d *drawn) Recover(*outer.Divergence) bool { return d.step.Retreat() }

func (d *drawn) Waiting() bool { return d.credit > 0 }

func (d *drawn) Report() any {
	reason := "the contexts are endless"
	switch {
	case d.data.Access == contexts.ManySamples:
		reason = fmt.Sprintf("%d samples stand for each context", d.batch.Samples)
	case d.data.Weights != nil:
		reason = "Contexts, OuterStep, Optimiser, Clip or LastIterate asks for stochastic steps"
	}
	return Report{
		Choices{Way: Exact, Reason: reason, Contexts: d.batch.Count, SecondOrder: d.watch.exact, OuterStep: d.step.Rate(), BackOffs: d.step.Retreats()},
		slices.Concat(d.watch.findings(), d.step.Findings(d.watch.resting > 0)),
	}
}

func (d *drawn) Persist(s *checkpoint.State) {
	s.Private("drawn", stateVersion, func(s *checkpoint.State) {
		d.persist(s)
		d.bias.persist(s)
		d.noise.persist(s)
		checkpoint.Index(s, "exact/samples", &d.batch.Samples, contexts.MostResident+d.batch.Samples)
	})
}
