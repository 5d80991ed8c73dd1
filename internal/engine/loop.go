package engine

import (
	"fmt"
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/passes"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// Loop is a compiled inner loop. Workers share it, each with its own [Chains].
type Loop struct {
	*Model
	pairs   int
	form    Form
	program ir.Program
	// index finds an entry by its kind and its number of pairs.
	index [entryKinds][mostPairs + 1]int
}

// Form is how the chains of the penalty methods are paired.
type Form int

// The forms.
const (
	// OneSided has y follow g, and z follow g + f/λ.
	OneSided Form = iota
	// Symmetric has y follow g − f/λ instead.
	Symmetric
	// Envelope is OneSided at λ = 1 where f + g does not depend on y. z then
	// stands still, and L is f(x, y), so z is left out.
	Envelope
)

// MostLanes bounds [Loop.Lanes].
const MostLanes = 16

const mostPairs = 3

type entryKind int

const (
	startEntry entryKind = iota
	stepEntry
	gradientEntry
	// A step is also compiled as two halves, which can run on two cores.
	stepYEntry
	stepZEntry
	// The rest belong to [Implicit].
	seedEntry
	neumannEntry
	lowerEntry
	productEntry
	entryKinds
)

// slotOf names what belongs to the j-th pair: its z, its y, its λ, its 1/λ and its weight.
func slotOf(name string, j int) string {
	if name == "y" && j == 0 {
		return name
	}
	return fmt.Sprint(name, j)
}

func (l *Loop) add(kind entryKind, count int, entry ir.Entry) {
	l.index[kind][count], l.program = len(l.program), append(l.program, entry)
}

func (l *Loop) entry(kind entryKind, count int) ir.Entry { return l.program[l.index[kind][count]] }

// NewLoop compiles the penalty methods' loop for up to three penalties at once.
// It holds first-order gradients only.
func (m *Model) NewLoop(penalties int, form Form) (*Loop, error) {
	l := &Loop{Model: m, pairs: penalties, form: form}
	p := m.point()
	start := m.start(p)
	if m.options.Tape {
		l.add(startEntry, 0, ir.Entry{Name: "start", Outputs: m.Y.outputs("y", start)})
		return l, nil
	}
	for count := 1; count <= penalties; count++ {
		step, err := l.step(p.again(m.Signature), count)
		if err != nil {
			return nil, err
		}
		gradient, err := l.gradient(p.again(m.Signature), count)
		if err != nil {
			return nil, err
		}
		begin := ir.Entry{Name: fmt.Sprintf("start y and %d z", count)}
		for j := range count {
			if j < l.runningY(count) {
				begin.Outputs = append(begin.Outputs, l.chainOutputs(slotOf("y", j), start)...)
			}
			begin.Outputs = append(begin.Outputs, l.chainOutputs(slotOf("z", j), start)...)
		}
		l.add(startEntry, count, begin)
		l.add(stepEntry, count, step)
		l.add(gradientEntry, count, gradient)
	}
	var err error
	l.program, err = m.options.Skip.Optimise(l.program, l.halveSteps)
	return l, err
}

// runningY counts the chains y beside count chains z. Only the symmetric penalty needs one for each.
func (l *Loop) runningY(count int) int {
	if l.form == Symmetric {
		return count
	}
	return 1
}

// halved reports whether the step has its two halves. Entry 0 is always a start.
func (l *Loop) halved() bool { return l.index[stepYEntry][1] != 0 }

func (l *Loop) halveSteps(program ir.Program) ir.Program {
	l.program = program
	for count := 1; count <= l.pairs; count++ {
		outputs, ofY := l.entry(stepEntry, count).Outputs, l.runningY(count)*len(l.Y.Fields)
		l.add(stepYEntry, count, ir.Entry{Outputs: outputs[:ofY]})
		l.add(stepZEntry, count, ir.Entry{Outputs: outputs[ofY:]})
	}
	return l.program
}

// step is one update of every running chain, all on the same sample:
//
//	y ← y − β ∇_y g(x, y),  or if symmetric  y ← y − β ∇_y (g(x, y) − f(x, y)/λ)
//	z ← z − β ∇_z (g(x, z) + f(x, z)/λ)
func (l *Loop) step(p point, count int) (ir.Entry, error) {
	entry := ir.Entry{Name: fmt.Sprintf("step y and %d z", count), Update: true}
	beta, inverses := scalarInput("beta"), make([]*ir.Node, count)
	for j := range inverses {
		inverses[j] = ir.NewInput(slotOf("inverse", j), nil, ir.Context, false)
	}
	descend := func(owner string, inverse *ir.Node) error {
		at := p.at(l.chainInputs(owner))
		cost := l.g.at(at)
		if inverse != nil {
			cost = penalised(ir.Build, l.f.at(at), cost, inverse)
		}
		moved, err := l.descended(at.y, beta, cost, at.y)
		entry.Outputs = append(entry.Outputs, l.chainOutputs(owner, moved)...)
		return err
	}
	var err error
	if l.form != Symmetric {
		err = descend("y", nil)
	}
	for j := 0; j < count && err == nil && l.form == Symmetric; j++ {
		err = descend(slotOf("y", j), ir.Build.Do(prim.Neg, inverses[j]))
	}
	for j := 0; j < count && err == nil && l.form != Envelope; j++ {
		err = descend(slotOf("z", j), inverses[j])
	}
	return entry, err
}

// descended is from − size·∇cost, with the gradient taken in the inputs.
func (m *Model) descended(from []*ir.Node, size, cost *ir.Node, inputs []*ir.Node) ([]*ir.Node, error) {
	gradients, err := m.gradients(cost, inputs)
	for i, gradient := range gradients {
		gradients[i] = ir.Build.Do(prim.Sub, from[i], ir.Build.Do(prim.Mul, size, gradient))
	}
	return gradients, err
}

// gradient is ∇_x Σ_j weight_j·L(x, z_j, y_j, λ_j), in one backward pass.
func (l *Loop) gradient(p point, count int) (ir.Entry, error) {
	return l.weightedGradient(p, count, func(j int, atY, atZ point) (*ir.Node, error) {
		fz, gz, gy, lambda := l.f.at(atZ), l.g.at(atZ), l.g.at(atY), scalarInput(slotOf("lambda", j))
		switch l.form {
		case Symmetric:
			return symmetricLagrangian(ir.Build, fz, l.f.at(atY), gz, gy, lambda), nil
		case Envelope:
			return l.f.at(atY), nil
		}
		return lagrangian(ir.Build, fz, gz, gy, lambda), nil
	})
}

func (l *Loop) weightedGradient(p point, count int, term func(j int, atY, atZ point) (*ir.Node, error)) (ir.Entry, error) {
	total := ir.Build.Scalar(0)
	for j := range count {
		value, err := term(j, p.at(l.chainInputs(slotOf("y", j))), p.at(l.chainInputs(slotOf("z", j))))
		if err != nil {
			return ir.Entry{}, err
		}
		total = ir.Build.Do(prim.Add, total, ir.Build.Do(prim.Mul, scalarInput(slotOf("weight", j)), value))
	}
	gradients, err := l.gradients(total, p.x)
	return ir.Entry{Name: fmt.Sprintf("gradient in x for %d z", count), Outputs: l.X.outputs("gradient", gradients)}, err
}

func (m *Model) gradients(scalar *ir.Node, inputs []*ir.Node) ([]*ir.Node, error) {
	return ir.Gradients(m.options.Skip.Tidy(scalar), inputs)
}

// group lets the compiler choose the layout of a tensor of y, unless a projection sees it.
func (l *Loop) group(i int) string {
	if l.problem.Y[i].Within != nil {
		return ""
	}
	return l.Y.Fields[i].Name
}

func (l *Loop) chainInputs(owner string) []*ir.Node {
	inputs := l.Y.inputs(owner, ir.Inner, true)
	for i, input := range inputs {
		input.Group = l.group(i)
	}
	return inputs
}

func (l *Loop) chainOutputs(owner string, nodes []*ir.Node) []ir.Output {
	outputs := l.Y.outputs(owner, nodes)
	for i := range outputs {
		outputs[i].Group = l.group(i)
	}
	return outputs
}

// Lanes is how many contexts are worth running side by side: more share each
// call's overhead and each pass over x, until their own values fill the first-level cache.
func (l *Loop) Lanes() int {
	const cacheDoubles = 8192
	if l.options.Tape {
		return 1
	}
	own := 1
	for _, n := range ir.Sort(ir.Program{l.entry(stepEntry, 1)}.Roots()...) {
		if n.PerContext && !n.Is(prim.Reshape, prim.Slice) {
			own += n.Size()
		}
	}
	return min(max(2*cacheDoubles/own, 1), MostLanes)
}

// GradientCost is about how many inner steps take as long as one gradient in x.
// It follows from the model alone, never from a clock.
func (l *Loop) GradientCost() (_ float64, err error) {
	if l.options.Tape { // Both engines must take the same steps.
		compiled := *l.Model
		compiled.options.Tape = false
		if l, err = compiled.NewLoop(1, l.form); err != nil {
			return 0, err
		}
	}
	return float64(passes.Cycles(l.entry(gradientEntry, 1))+l.X.Size/2) / float64(passes.Cycles(l.entry(stepEntry, 1))), nil
}

// String lists the compiled program, without the halves of its steps.
func (l *Loop) String() string {
	return slices.DeleteFunc(slices.Clone(l.program), func(e ir.Entry) bool { return e.Name == "" }).String()
}

// Fallbacks lists the ops that run through their own Do.
func (l *Loop) Fallbacks() []string {
	var names []string
	for _, n := range ir.Sort(l.program.Roots()...) {
		if n.Form == ir.Foreign {
			names = append(names, n.Foreign.String())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
