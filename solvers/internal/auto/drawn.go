package auto

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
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
	if e.count = e.setup.Contexts; e.count == 0 {
		if e.count = many; m.Xi.Size+m.Eta.Size > small {
			e.count = few
		}
	}
	if weights := e.reader.listing.Weights; weights != nil {
		e.reader.cumulative = floats.CumSum(make([]float64, len(weights)), weights)
	}
	e.keepRecords(e.count)
	d := &drawn{exact: e, step: newStochastic(e.setup, o), bias: newBiasTest(len(e.setup.X))}
	return outer.Method{Estimator: d, StepRule: d.step}
}

func (d *drawn) Estimate(k int, counts *program.Work) (outer.Estimate, error) {
	if d.owed > 0 {
		return d.idle(), nil
	}
	found, err := d.evaluate(k, counts)
	switch failed := int(found.count(failedAt)); {
	case err != nil:
		return outer.Estimate{}, err
	case found.count(infeasibleAt) > 0:
		d.step.stepBack()
		return outer.Estimate{}, found.trouble
	case failed > d.count/2 && k > 1:
		return outer.Estimate{}, outer.ErrNotFinite
	case failed > d.count/2:
		return outer.Estimate{}, fmt.Errorf("%w: %w", outer.ErrNotFiniteHere, found.trouble)
	}
	copy(d.bias.estimate, found.gradient) // The step may change it.
	return outer.Estimate{Gradient: found.gradient, Objective: found.tally[objectiveAt], Damping: 1, Accept: func() {
		d.keep()
		d.watch.observe(found, d.count, false)
		if d.jackknife && d.bias.matters(k, found.correction, found.tally[leftOverAt]) && 2*d.samples*d.setup.Model.Eta.Size <= mostResident {
			d.samples *= 2
		}
		if !d.step.EstimatesOnly {
			d.owe(found)
		}
	}}, nil
}

func (d *drawn) Recover(*outer.Divergence) bool { return d.step.retreat() }

func (d *drawn) Waiting() bool { return d.owed > 0 }

func (d *drawn) Report() any {
	reason := "the contexts are many or endless"
	if d.reader.access == manySamples {
		reason = fmt.Sprintf("%d samples stand for each context", d.samples)
	}
	return Report{
		Choices{Way: Exact, Reason: reason, Contexts: d.count, OuterStep: d.step.typicalRate(), BackOffs: d.step.retreats},
		slices.Concat(d.watch.findings(), d.step.findings(d.watch.resting > 0)),
	}
}

func (d *drawn) Persist(s *checkpoint.State) {
	s.Private("drawn", stateVersion, func(s *checkpoint.State) {
		d.persist(s)
		d.bias.persist(s)
		checkpoint.Index(s, "exact/samples", &d.samples, mostResident+d.samples)
	})
}
