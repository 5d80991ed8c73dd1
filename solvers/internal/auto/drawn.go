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
)

// drawn is the exact way on fresh contexts, with a stochastic outer step.
type drawn struct {
	*exact
	step *stochastic
	// bias decides when a simulated context needs more samples.
	bias *biasTest
}

func (e *exact) startDrawn(o Options) outer.Method {
	// A large context is a precise estimate by itself, and takes long.
	const small, many, few = 1 << 14, 16, 4
	m := e.setup.Model
	count := many
	if m.Xi.Size+m.Eta.Size > small {
		count = few
	}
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
	switch failed := found.Failed; {
	case err != nil:
		return outer.Estimate{}, err
	case found.Infeasible > 0:
		d.step.stepBack()
		return outer.Estimate{}, found.Trouble
	case failed > found.Contexts/2 && k > 1:
		return outer.Estimate{}, outer.ErrNotFinite
	case failed > found.Contexts/2:
		return outer.Estimate{}, fmt.Errorf("%w: %w", outer.ErrNotFiniteHere, found.Trouble)
	}
	copy(d.bias.estimate, found.Gradient) // The step may change it.
	return outer.Estimate{Gradient: found.Gradient, Objective: found.F, Damping: 1, Accept: func() {
		d.keep()
		d.watch.observe(found, false)
		if d.data.SamplesG() && d.bias.matters(k, found.Correction, found.LeftOver) && 2*d.batch.Samples*d.setup.Model.Eta.Size <= contexts.MostResident {
			d.batch.Samples *= 2
		}
		d.charge(found.Cycles)
	}}, nil
}

func (d *drawn) Recover(*outer.Divergence) bool { return d.step.retreat() }

func (d *drawn) Waiting() bool { return d.credit > 0 }

func (d *drawn) Report() any {
	reason := "the contexts are many or endless"
	if d.data.Access == contexts.ManySamples {
		reason = fmt.Sprintf("%d samples stand for each context", d.batch.Samples)
	}
	return Report{
		Choices{Way: Exact, Reason: reason, Contexts: d.batch.Count, SecondOrder: d.watch.exact, OuterStep: d.step.typicalRate(), BackOffs: d.step.retreats},
		slices.Concat(d.watch.findings(), d.step.findings(d.watch.resting > 0)),
	}
}

func (d *drawn) Persist(s *checkpoint.State) {
	s.Private("drawn", stateVersion, func(s *checkpoint.State) {
		d.persist(s)
		d.bias.persist(s)
		checkpoint.Index(s, "exact/samples", &d.batch.Samples, contexts.MostResident+d.batch.Samples)
	})
}
