package auto

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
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
	// estimates counts those that have been accepted.
	estimates     int
	estimatesOnly bool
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
	e.count = cmp.Or(e.setup.Contexts, minibatchSize(e.setup.Model))
	if weights := e.reader.listing.Weights; weights != nil {
		e.reader.cumulative = floats.CumSum(make([]float64, len(weights)), weights)
	}
	e.keepRecords(e.count)
	d := &drawn{exact: e, step: newStochastic(e.setup, o), bias: newBiasTest(len(e.setup.X)), estimatesOnly: o.EstimatesOnly}
	return outer.Method{Estimator: d, StepRule: d.step}
}

func (d *drawn) Estimate(k int, counts *program.Work) (outer.Estimate, error) {
	if d.owed > 0 {
		return d.idle(), nil
	}
	found, err := d.evaluate(k, counts)
	switch failed := found.count(failedAt) > 0; {
	case err != nil:
		return outer.Estimate{}, err
	case found.count(infeasibleAt) > 0:
		d.step.Undo()
		return outer.Estimate{}, found.trouble
	case failed && d.estimatesOnly:
		return outer.Estimate{}, fmt.Errorf("%w: %w", outer.ErrNotFiniteHere, found.trouble)
	case failed:
		return outer.Estimate{}, d.step.OutOfDomain(k, found.trouble)
	}
	copy(d.bias.estimate, found.gradient) // The step may change it.
	return outer.Estimate{Gradient: found.gradient, Objective: found.tally[objectiveAt], Damping: 1, Accept: func() {
		d.keep()
		d.watch.observe(found, d.count, false)
		if d.jackknife {
			d.growSamples(k, found)
		}
		if !d.estimatesOnly {
			d.owe(found)
		}
	}}, nil
}

// growSamples doubles the samples of a simulated context where their bias shows, where their noise does, and at times regardless.
func (d *drawn) growSamples(k int, found evaluation) {
	d.estimates++
	doubled := 2 * d.samples * d.setup.Model.Eta.Size
	biased := d.bias.matters(k, found.correction, found.tally[leftOverAt])
	noisy := d.noise.matters(found.tally[withinAt], found.tally[squaresAt])
	if (biased || noisy && doubled <= cheapContext || growthDue(d.estimates)) && doubled <= mostResident {
		d.samples *= 2
	}
}

func (d *drawn) Recover(*outer.Divergence) bool { return d.step.Retreat() }

func (d *drawn) Waiting() bool { return d.owed > 0 }

func (d *drawn) Report() any {
	reason := "the contexts are many or endless"
	if d.reader.access == manySamples {
		reason = fmt.Sprintf("%d samples stand for each context", d.samples)
	}
	return Report{
		Choices{Way: Exact, Reason: reason, Contexts: d.count, OuterStep: d.step.Rate(), BackOffs: d.step.Retreats()},
		slices.Concat(d.watch.findings(), d.step.Findings(d.watch.resting > 0)),
	}
}

func (d *drawn) Persist(s *checkpoint.State) {
	d.persist(s)
	d.bias.persist(s)
	d.noise.persist(s)
	checkpoint.Count(s, "exact/estimates", &d.estimates)
	checkpoint.Index(s, "exact/samples", &d.samples, mostResident+d.samples)
}
