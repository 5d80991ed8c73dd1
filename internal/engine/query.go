package engine

import (
	"errors"
	"slices"
	"sync"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// Query is something that an [Evaluator] computes, from and into its fields.
type Query int

// The queries. Each is compiled at its first use.
const (
	// Start sets GradY to y's start.
	Start Query = iota
	// Lower sets Value = g and GradY = ∇_y g at Y.
	Lower
	// LowerInX sets GradX = ∇_x g at Y.
	LowerInX
	// Upper sets Value = f, GradY = ∇_y f and GradX = ∇_x f at Y.
	Upper
	// Lagrangian sets Value = L, F = f, GradY = ∇_z L and GradX = ∇_x L at Y and Z.
	Lagrangian
	// HessianInY sets GradY = ∇_y ⟨∇_y g, Z⟩ at Y.
	HessianInY
	// HessianInX sets GradX = ∇_x ⟨∇_y g, Z⟩ at Y.
	HessianInX
	queries
)

// ErrNoSecondOrder says that g has an op whose second derivatives are not known to be right.
var ErrNoSecondOrder = errors.New("g has an op with no second derivative, such as one of your own: use a first-order method")

// programs compiles each query once.
type programs [queries]func() (ir.Program, error)

func (m *Model) newPrograms() (all programs) {
	for q := range queries {
		all[q] = sync.OnceValues(func() (ir.Program, error) {
			outputs, err := m.outputs(q)
			if err != nil {
				return nil, err
			}
			return m.options.Skip.Optimise(ir.Program{{Outputs: outputs}})
		})
	}
	return all
}

func (m *Model) outputs(q Query) ([]ir.Output, error) {
	p, z := m.point(), m.Y.inputs("z", ir.Inner, true)
	switch q {
	case Start:
		return m.Y.outputs("gradY", m.start(p)), nil
	case Lower:
		return m.differentiated(m.g.at(p), p.y, nil)
	case LowerInX:
		return m.differentiated(m.g.at(p), nil, p.x)
	case Upper:
		return m.differentiated(m.f.at(p), p.y, p.x)
	case Lagrangian:
		f := m.f.at(p.at(z))
		outputs, err := m.differentiated(lagrangian(ir.Build, f, m.g.at(p.at(z)), m.g.at(p), scalarInput("lambda")), z, p.x)
		return append(outputs, ir.Output{Slot: "f", Node: f}), err
	}
	slope, err := m.slope(p, z)
	if err != nil {
		return nil, err
	}
	if q == HessianInY {
		outputs, err := m.differentiated(slope, p.y, nil)
		return outputs[1:], err
	}
	outputs, err := m.differentiated(slope, nil, p.x)
	return outputs[1:], err
}

// differentiated stores a scalar, and then its gradients in whichever of y and x are given.
func (m *Model) differentiated(scalar *ir.Node, y, x []*ir.Node) ([]ir.Output, error) {
	outputs := []ir.Output{{Slot: "value", Node: scalar}}
	gradients, err := m.gradients(scalar, slices.Concat(y, x))
	if err != nil {
		return outputs, err
	}
	return slices.Concat(outputs, m.Y.outputs("gradY", gradients[:len(y)]), m.X.outputs("gradX", gradients[len(y):])), nil
}

// SecondOrderBuilt reports whether anything has asked for a second derivative. All of them start from slope.
func (m *Model) SecondOrderBuilt() bool { return m.secondOrder.Load() }

// slope is ⟨∇_y g, v⟩. A foreign op's SymDiff promises first derivatives only.
func (m *Model) slope(p point, v []*ir.Node) (*ir.Node, error) {
	m.secondOrder.Store(true)
	g := m.g.at(p)
	for n := range ir.Influenced(g, slices.Concat(p.x, p.y)...) {
		if n.Form == ir.Foreign {
			return nil, ErrNoSecondOrder
		}
	}
	gradients, err := m.gradients(g, p.y)
	slope := ir.Build.Scalar(0)
	for i, gradient := range gradients {
		product := ir.Build.Reduce(prim.Sum, ir.Build.Do(prim.Mul, gradient, v[i]), prim.Axes(len(gradient.Shape))...)
		slope = ir.Build.Do(prim.Add, slope, product)
	}
	return slope, err
}
