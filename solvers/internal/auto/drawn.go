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

func (e *exact) startDrawn(o Options) *drawn {
	e.sum = contexts.NewSum(e.setup, e.data, contexts.Extras{Jackknife: e.data.SamplesG(), Moved: e.limited})
	count := minibatchSize(e.setup.Model)
	e.batch.Goal = lower.Goal{Reduction: coldReduction, MaxSteps: mostLowerSteps}
	if listed := e.data.Weighted(); e.setup.Contexts == 0 && listed != nil && len(listed) <= count {
		e.batch.Listed, e.batch.Goal.Warm, count = listed, true, len(listed)
	}
	e.resize(cmp.Or(e.setup.Contexts, count))
	return &drawn{exact: e, step: newStochastic(e.setup, o), bias: newBiasTest(len(e.setup.X))}
}

func (d *drawn) Estimate(k int, counts *program.Work) (outer.Estimate, error) {
	if d.credit > 0 {
		return d.idle(), nil
	}
	d.batch.Goal.Barrier = d.path.after(d.accepted)
	found, err := d.evaluate(d.batchOf(k), counts)
	switch {
	case err != nil:
		return outer.Estimate{}, err
	case found.Infeasible > 0:
		d.step.Undo()
		return outer.Estimate{}, beyondEdge{found.Trouble}
	case found.Failed > 0 && d.estimatesOnly:
		return outer.Estimate{}, fmt.Errorf("%w: %w", outer.ErrNotFiniteHere, found.Trouble)
	case found.Failed > 0:
		return outer.Estimate{}, d.step.OutOfDomain(k, found.Trouble)
	case d.path.barrier() < 0:
		return outer.Estimate{Idle: true, Accept: func() { d.path.begin(found.Unit) }}, nil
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
		d.path.persist(s)
		checkpoint.Index(s, "exact/samples", &d.batch.Samples, contexts.MostResident+d.batch.Samples)
	})
}
