package engine

import (
	"cmp"
	"errors"

	"github.com/csbo/csbo/internal/compiler/exec"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// NewImplicitLoop compiles the loop of the second-order baselines. Its one chain is y. A
// pair holds a point y_j and, in z_j, a vector for the inverse Hessian there. Its gradient is
//
//	Σ_j weight_j·(∇_x f(y_j) − λ_j ∇²_xy g(y_j)·z_j)
func (m *Model) NewImplicitLoop(pairs int) (*Loop, error) {
	switch {
	case m.options.Tape:
		return nil, errors.New("second-order methods need the compiled engine, since the tape's second derivatives are wrong")
	case m.ConstraintY().Binds():
		return nil, errors.New("second-order methods cannot keep y within a set: use a first-order method")
	}
	l, p := &Loop{Model: m, pairs: pairs}, m.point()
	l.add(startEntry, 0, ir.Entry{Name: "start y", Outputs: l.chainOutputs("y", m.start(p))})
	var failure error
	add := func(kind entryKind, count int, build func(point, int) (ir.Entry, error)) {
		entry, err := build(p.again(m.Signature), count)
		failure = cmp.Or(failure, err)
		l.add(kind, count, entry)
	}
	add(stepEntry, 0, l.stepAndSum)
	l.index[stepEntry][1] = l.index[stepEntry][0] // which Lanes measures
	add(lowerEntry, 1, l.intoZ("gradient of g", func(atY, _ point) (*ir.Node, error) { return m.g.at(atY), nil }))
	add(productEntry, 1, l.intoZ("Hessian product", func(atY, atZ point) (*ir.Node, error) { return m.slope(atY, atZ.y) }))
	for count := 1; count <= pairs; count++ {
		add(seedEntry, count, l.intoZ("gradient of f", func(atY, _ point) (*ir.Node, error) { return m.f.at(atY), nil }))
		add(neumannEntry, count, l.neumann)
		add(gradientEntry, count, l.implicitGradient)
	}
	if failure != nil {
		return nil, failure
	}
	var err error
	l.program, err = m.options.Skip.Optimise(l.program)
	return l, err
}

// stepAndSum is y ← y − β ∇_y g, and adds the new y to z_0.
func (l *Loop) stepAndSum(p point, _ int) (ir.Entry, error) {
	p = p.at(l.chainInputs("y"))
	moved, err := l.descended(p.y, scalarInput("beta"), l.g.at(p), p.y)
	sums := l.chainInputs("z0")
	for i, y := range moved {
		sums[i] = ir.Build.Do(prim.Add, sums[i], y)
	}
	return ir.Entry{Name: "step y", Update: true, Outputs: append(l.chainOutputs("y", moved), l.chainOutputs("z0", sums)...)}, err
}

// intoZ sets each z_j to the gradient of a scalar in y_j.
func (l *Loop) intoZ(name string, scalar func(atY, atZ point) (*ir.Node, error)) func(point, int) (ir.Entry, error) {
	return func(p point, count int) (ir.Entry, error) {
		return l.eachPair(ir.Entry{Name: name}, p, count, func(atY, atZ point) ([]*ir.Node, error) {
			value, err := scalar(atY, atZ)
			if err != nil {
				return nil, err
			}
			return l.gradients(value, atY.y)
		})
	}
}

// neumann is z_j ← z_j − c ∇²_yy g(y_j)·z_j, with a c for each lane.
func (l *Loop) neumann(p point, count int) (ir.Entry, error) {
	c := ir.NewInput("c", nil, ir.Inner, true)
	return l.eachPair(ir.Entry{Name: "Neumann step", Update: true}, p, count, func(atY, atZ point) ([]*ir.Node, error) {
		slope, err := l.slope(atY, atZ.y)
		if err != nil {
			return nil, err
		}
		return l.descended(atZ.y, c, slope, atY.y)
	})
}

func (l *Loop) eachPair(entry ir.Entry, p point, count int, newZ func(atY, atZ point) ([]*ir.Node, error)) (ir.Entry, error) {
	for j := range count {
		z, err := newZ(p.at(l.chainInputs(slotOf("y", j))), p.at(l.chainInputs(slotOf("z", j))))
		if err != nil {
			return entry, err
		}
		entry.Outputs = append(entry.Outputs, l.chainOutputs(slotOf("z", j), z)...)
	}
	return entry, nil
}

func (l *Loop) implicitGradient(p point, count int) (ir.Entry, error) {
	return l.weightedGradient(p, count, func(j int, atY, atZ point) (*ir.Node, error) {
		slope, err := l.slope(atY, atZ.y)
		if err != nil {
			return nil, err
		}
		return ir.Build.Do(prim.Sub, l.f.at(atY), ir.Build.Do(prim.Mul, scalarInput(slotOf("lambda", j)), slope)), nil
	})
}

// Implicit is the rest of the loop of [Model.NewImplicitLoop]. Start it with no penalties.
type Implicit struct {
	*Chains
	// C holds each lane's step in Neumann.
	C []float64
}

// Implicit must be called once, before the chains run.
func (c *Chains) Implicit() Implicit {
	c.memory["c"] = exec.Buffer{Data: kernel.Alloc(len(c.Drawers)), Stride: 1}
	return Implicit{c, c.memory["c"].Data}
}

// Y gives the tensors of y_j, each with its lanes in a row. They may be [Loop.Transposed].
func (m Implicit) Y(j int) []exec.Buffer { return m.pairs[j].y.buffers }

// Z gives the tensors of z_j, laid out as Y's.
func (m Implicit) Z(j int) []exec.Buffer { return m.pairs[j].z.buffers }

// KeepY copies y to y_j.
func (m Implicit) KeepY(j int) { m.pairs[j].y.copyFrom(m.pairs[0].y, m.lanes) }

// SquaredZ is the squared length of a lane of z_0.
func (m Implicit) SquaredZ(lane int) float64 { return m.pairs[0].z.sumSquares(lane) }

// Resume follows a change of ξ, without starting y again.
func (m Implicit) Resume(lanes int) {
	m.lanes = lanes
	m.changed(ir.Context)
}

// GradientOfF sets z_j = ∇_y f(y_j) for the first pairs.
func (m Implicit) GradientOfF(count int) error { return m.backend.run(seedEntry, m.lanes, count) }

// GradientOfG sets z_0 = ∇_y g(y).
func (m Implicit) GradientOfG() error { return m.backend.run(lowerEntry, m.lanes, 1) }

// Product sets z_0 = ∇²_yy g(y)·z_0.
func (m Implicit) Product() error { return m.backend.run(productEntry, m.lanes, 1) }

// Neumann sets z_j ← z_j − C·∇²_yy g(y_j)·z_j for the first pairs. Only the lanes whose C is not 0 draw a fresh η.
func (m Implicit) Neumann(count int) error {
	if m.halt.Load() {
		return ErrHalted
	}
	for lane, drawer := range m.Drawers[:m.lanes] {
		if m.C[lane] == 0 {
			continue
		}
		if err := drawer.DrawSample(); err != nil {
			return err
		}
	}
	return m.backend.run(neumannEntry, m.lanes, count)
}

// Hypergradient computes Σ_j weights[j]·(∇_x f(y_j) − scale·∇²_xy g(y_j)·z_j).
func (m Implicit) Hypergradient(scale float64, weights ...float64) error {
	for j := range weights {
		*m.pairs[j].lambda = scale
	}
	return m.Gradient(weights...)
}
