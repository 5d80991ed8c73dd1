package engine

import (
	"fmt"
	"slices"

	"github.com/csbo/csbo/internal/ir"
	"github.com/csbo/csbo/internal/prim"
)

// Loop is the inner loop, compiled for a chain y and up to a number of chains z.
// It holds first-order gradients only. Workers share it, each with its own [Chains].
type Loop struct {
	*Model
	penalties int
	// program has the entries start, step and gradient for one z, then for two, and so on.
	program ir.Program
}

// The entries for each number of chains z.
const (
	startEntry = iota
	stepEntry
	gradientEntry
	entriesPerCount
)

// slotOf names what belongs to the j-th z: the chain itself, the y that it is
// compared with, its λ, its 1/λ and its weight. The first is compared with the running y.
func slotOf(name string, j int) string {
	if name == "y" && j == 0 {
		return name
	}
	return fmt.Sprint(name, j)
}

// NewLoop compiles the inner loop for up to the given number of penalties at once.
func (m *Model) NewLoop(penalties int) (*Loop, error) {
	l := &Loop{Model: m, penalties: penalties}
	if m.options.Tape {
		p := m.point()
		l.program = ir.Program{{Name: "start", Outputs: m.Y.outputs("y", m.start(p))}}
		return l, nil
	}
	p := m.point()
	start := m.start(p)
	for count := 1; count <= penalties; count++ {
		step, err := l.step(p.again(m.Signature), count)
		if err != nil {
			return nil, err
		}
		gradient, err := l.gradient(p.again(m.Signature), count)
		if err != nil {
			return nil, err
		}
		begin := ir.Entry{Name: fmt.Sprintf("start y and %d z", count), Outputs: l.chainOutputs("y", start)}
		for j := range count {
			begin.Outputs = append(begin.Outputs, l.chainOutputs(slotOf("z", j), start)...)
		}
		l.program = append(l.program, begin, step, gradient)
	}
	var err error
	l.program, err = m.options.Skip.Optimise(l.program)
	return l, err
}

// step is one update of every running chain, all on the same sample:
//
//	y ← y − β ∇_y g(x, y)
//	z ← z − β ∇_z (g(x, z) + f(x, z)/λ)
func (l *Loop) step(p point, count int) (ir.Entry, error) {
	entry := ir.Entry{Name: fmt.Sprintf("step y and %d z", count), Update: true}
	beta := scalarInput("beta")
	descend := func(owner string, cost func(point) *ir.Node) error {
		chain := l.chainInputs(owner)
		gradients, err := l.gradients(cost(p.at(chain)), chain)
		for i, gradient := range gradients {
			gradients[i] = ir.Build.Do(prim.Sub, chain[i], ir.Build.Do(prim.Mul, beta, gradient))
		}
		entry.Outputs = append(entry.Outputs, l.chainOutputs(owner, gradients)...)
		return err
	}
	err := descend("y", l.g.at)
	for j := 0; j < count && err == nil; j++ {
		inverse := ir.NewInput(slotOf("inverse", j), nil, ir.Context, false)
		err = descend(slotOf("z", j), func(p point) *ir.Node { return penalised(ir.Build, l.f.at(p), l.g.at(p), inverse) })
	}
	return entry, err
}

// gradient is ∇_x Σ_j weight_j·L(x, z_j, y_j, λ_j), in one backward pass.
func (l *Loop) gradient(p point, count int) (ir.Entry, error) {
	total := ir.Build.Scalar(0)
	for j := range count {
		atY, atZ := p.at(l.chainInputs(slotOf("y", j))), p.at(l.chainInputs(slotOf("z", j)))
		term := lagrangian(ir.Build, l.f.at(atZ), l.g.at(atZ), l.g.at(atY), scalarInput(slotOf("lambda", j)))
		total = ir.Build.Do(prim.Add, total, ir.Build.Do(prim.Mul, scalarInput(slotOf("weight", j)), term))
	}
	gradients, err := l.gradients(total, p.x)
	return ir.Entry{Name: fmt.Sprintf("gradient in x for %d z", count), Outputs: l.X.outputs("gradient", gradients)}, err
}

func (m *Model) gradients(scalar *ir.Node, inputs []*ir.Node) ([]*ir.Node, error) {
	return ir.Gradients(m.options.Skip.Tidy(scalar), inputs)
}

// chainInputs lets the compiler choose the chain's layout, which nothing else sees.
func (l *Loop) chainInputs(owner string) []*ir.Node {
	inputs := l.Y.inputs(owner, ir.Inner, true)
	for i, input := range inputs {
		input.Group = l.Y.Fields[i].Name
	}
	return inputs
}

func (l *Loop) chainOutputs(owner string, nodes []*ir.Node) []ir.Output {
	outputs := l.Y.outputs(owner, nodes)
	for i := range outputs {
		outputs[i].Group = l.Y.Fields[i].Name
	}
	return outputs
}

// Lanes is how many contexts are worth running side by side: more share each
// call's overhead and each pass over x, until their own values fill the first-level cache.
func (l *Loop) Lanes() int {
	const most, cacheDoubles = 16, 8192
	if l.options.Tape {
		return 1
	}
	own := 1
	for _, n := range ir.Sort(l.program[stepEntry : stepEntry+1].Roots()...) {
		if n.PerContext && !n.Is(prim.Reshape, prim.Slice) {
			own += n.Size()
		}
	}
	return min(max(2*cacheDoubles/own, 1), most)
}

// String lists the compiled program.
func (l *Loop) String() string { return l.program.String() }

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
