package program

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/model"
)

// Somewhere returns an evaluator at a drawn context and sample, and near x and
// y's start. Near, not at: zeros and ties hide wrong gradients.
func (m *Model) Somewhere(source model.Source, x []float64, seed uint64) (*Evaluator, error) {
	e := m.NewEvaluator()
	drawer, err := m.probe(source, seed, e.Xi, e.Eta)
	if err != nil {
		return nil, err
	}
	copy(e.X, x)
	if err := e.Run(StartY); err != nil {
		return nil, fmt.Errorf("computing y's start: %w", err)
	}
	copy(e.Y, e.GradY)
	copy(e.Z, e.GradY)
	for _, t := range slices.Concat(m.X.View(e.X), m.Y.View(e.Y), m.Y.View(e.Z)) {
		jitter(t.Data, drawer.Rand)
	}
	*e.Lambda = 2
	e.Moved()
	return e, nil
}

// probe draws a context and a sample, and checks that the source sets all of their elements.
func (m *Model) probe(source model.Source, seed uint64, xi, eta []float64) (*draw.Drawer, error) {
	drawer := draw.NewDrawer(source, m.Signature, m.Xi.View(xi), m.Eta.View(eta))
	drawer.Seek(seed, draw.ForChecks, 0, 0)
	return drawer, drawer.Probe()
}

// jitter keeps signs, so that it stays in the domain of a logarithm or a root.
func jitter(data []float64, rng *rand.Rand) {
	for i, v := range data {
		data[i] = v * (0.9 + 0.2*rng.Float64())
		if v == 0 {
			data[i] = 0.01 + 0.1*rng.Float64()
		}
	}
}

// Preflight finds the faults that only running shows: a source that fails or
// leaves elements unset, and those that [Evaluator.Verify] finds.
func (m *Model) Preflight(source model.Source, x []float64, seed uint64) error {
	if !m.needsVerifying() && !slices.ContainsFunc(m.starts, func(f *function) bool { return f.root.Form != ir.Constant }) {
		_, err := m.probe(source, seed, m.Xi.New(), m.Eta.New())
		return err
	}
	e, err := m.Somewhere(source, x, seed)
	if err != nil {
		return err
	}
	return e.Verify()
}

func (m *Model) needsVerifying() bool {
	return m.options.Tape || slices.ContainsFunc(ir.Sort(m.f.root, m.g.root), func(n *ir.Node) bool { return n.Form == ir.Foreign })
}

// Verify refuses a foreign op that is not pure, and a gradient that the tape
// gets wrong at this point. No list of ops could: gorgonia's in-place ops
// sometimes overwrite a value that a reshape still shares.
func (e *Evaluator) Verify() (err error) {
	m := e.Model
	if !m.needsVerifying() {
		return nil
	}
	results := func(on *Model) (all []float64) {
		other := on.NewEvaluator()
		copy(other.X, e.X)
		copy(other.Eta, e.Eta)
		copy(other.Xi, e.Xi)
		for _, y := range [][]float64{e.Y, e.Z} {
			for _, q := range []Query{Upper, Lower, LowerInX} {
				if copy(other.Y, y); err == nil {
					err = other.Run(q)
				}
				all = slices.Concat(all, []float64{*other.Value}, other.GradX, other.GradY)
			}
		}
		return all
	}
	compiled := m.OnCompiled()
	first, second, chosen := results(compiled), results(compiled), results(m)
	switch {
	case err != nil:
		return err
	case !floats.Same(first, second):
		return errors.New("f or g gave two results for the same inputs: an op of its own is random or keeps state; draw noise as a part of η")
	case floats.Distance(first, chosen, 2) > 1e-7*floats.Norm(first, 2):
		return errors.New("gorgonia's tape disagrees with the compiled engine on this model: " +
			"build it with package ops, or use the compiled engine; autodiff.CheckGradients shows which is right")
	}
	return nil
}
