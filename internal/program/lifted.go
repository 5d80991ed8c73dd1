package program

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/jacobian"
	"github.com/csbo/csbo/internal/compiler/lift"
	"github.com/csbo/csbo/internal/compiler/passes"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/protect"
)

// Lifted is a model's lower level as [lift.Lift] rewrites it, with y's sets among its constraints. Its variables are
// y's tensors and then the added ones, and its rows those of the blocks, end to end. It is safe for concurrent use.
type Lifted struct {
	*lift.Program
	// Size counts the variables' elements, and Rows the blocks'.
	Size, Rows int
	// Design is set for a [Model.Regression].
	Design lift.Design

	model *Model
	at    point
	// sources describe the blocks that were given: the problem's constraints, and then y's sets.
	sources []source
	// These are compiled when they are first needed.
	graph                     func() (*jacobian.Graph, error)
	parameters, hypergradient func() (*plan, error)
}

// source names a constraint. elements numbers those of a variable that a block of bounds holds.
type source struct {
	name     string
	elements []float64
}

// Lifted returns nil if the lower level has an op or a set that the graph does not show, or the hidden layers of a network.
func (m *Model) Lifted() *Lifted { return m.Queries.lifted() }

// LiftedRows counts the rows of the lifted programme, or is 0 if there is none or the lower level is smooth and free.
func (m *Model) LiftedRows() int { return m.Queries.liftedRows() }

func (m *Model) countLiftedRows() int {
	if m.c == nil && !m.SetY().Binds() && !m.Kinks().Sharp() {
		return 0
	}
	if l := m.Lifted(); l != nil {
		return l.Rows
	}
	return 0
}

func (m *Model) newLifted() (l *Lifted) {
	l = &Lifted{model: m, at: m.point()}
	if m.SetY().Has(layout.Unknown) || m.hasForeignLower() {
		return nil
	}
	var blocks []lift.Block
	for i, c := range m.Constraints {
		relation := lift.Affine
		if c.Equality {
			relation = lift.Zero
		}
		blocks, l.sources = append(blocks, lift.Block{Relation: relation, Source: i}), append(l.sources, source{name: c.Name})
	}
	if m.c != nil {
		for i, n := range m.c.at(l.at).Args {
			blocks[i].Node = passes.Compressed(n)
		}
	}
	// Folding a constant may not fit in memory. The rules that are compiled for any solver report that.
	if protect.Call(func() error {
		l.Program = lift.Lift(passes.Compressed(m.g.at(l.at)), append(blocks, l.sets()...), l.at.y)
		return nil
	}) != nil || l.Layered() {
		return nil
	}
	return l.prepare()
}

// Regression returns g with a linear model's predictions as variables, as [lift.Regression] does, or else nil. The model must have a [Model.Lifted] form.
func (m *Model) Regression() *Lifted {
	l := &Lifted{model: m, at: m.point()}
	if l.Program, l.Design = lift.Regression(passes.Compressed(m.g.at(l.at)), l.at.y, l.at.x); l.Program == nil {
		return nil
	}
	return l.prepare()
}

func (l *Lifted) prepare() *Lifted {
	for _, v := range l.Variables {
		l.Size += v.Size()
	}
	for _, b := range l.Blocks {
		l.Rows += b.Node.Size()
	}
	l.graph, l.parameters, l.hypergradient = sync.OnceValues(l.newGraph), sync.OnceValues(l.compileParameters), sync.OnceValues(l.compileHypergradient)
	return l
}

// sets writes what y is Within as blocks.
func (l *Lifted) sets() (blocks []lift.Block) {
	build := ir.Build
	add := func(relation lift.Relation, n *ir.Node, s source) {
		blocks, l.sources = append(blocks, lift.Block{Node: n, Relation: relation, Source: len(l.sources)}), append(l.sources, s)
	}
	vector := func(data []float64) *ir.Node {
		return ir.NewConstant(prim.Tensor{Shape: prim.Shape{len(data)}, Data: data})
	}
	for i, v := range l.model.problem.Y {
		size, known := l.at.y[i].Size(), layout.Describe(v.Within)
		y, set := build.Reshape(l.at.y[i], prim.Shape{size}), source{name: fmt.Sprintf("the set that y %q is within", v.Name)}
		switch known.Kind {
		case layout.Simplex:
			add(lift.Zero, build.Do(prim.Sub, build.Along(prim.Sum, 0, y), build.Scalar(known.Size)), set)
		case layout.Ball:
			add(lift.Cone, lift.ConeOf(build.Scalar(known.Size), build.Reshape(y, prim.Shape{1, size})), set)
		}
		for side, limit := range []func(int) float64{known.Low, known.High} {
			var elements, limits []float64
			for j := range size {
				if !math.IsInf(limit(j), 0) {
					elements, limits = append(elements, float64(j)), append(limits, limit(j))
				}
			}
			if elements != nil {
				sides := [2]*ir.Node{vector(limits), build.Along(prim.Gather, 0, y, vector(elements))}
				add(lift.Affine, build.Do(prim.Sub, sides[side], sides[1-side]), source{fmt.Sprintf("y %q", v.Name), elements})
			}
		}
	}
	return blocks
}

// Describe names a row for users. Added says that they never wrote it, and the name is then that of what it was made for.
func (l *Lifted) Describe(row int) (name string, added bool) {
	for _, b := range l.Blocks {
		if row >= b.Node.Size() {
			row -= b.Node.Size()
			continue
		}
		switch {
		case b.Added || b.Relation == lift.Cone || b.Node.Size() == 1 && l.sources[b.Source].elements == nil:
			return l.nameOf(b), b.Added
		case l.sources[b.Source].elements != nil:
			return fmt.Sprintf("the bound on element %d of %s", int(l.sources[b.Source].elements[row]), l.nameOf(b)), false
		}
		return fmt.Sprintf("element %d of %s", row, l.nameOf(b)), false
	}
	return "", false
}

func (l *Lifted) nameOf(b lift.Block) string {
	if b.Source == lift.Objective {
		return "g"
	}
	return l.sources[b.Source].name
}

// ToConstraints copies the numbers of the problem's own constraints out of a vector with one for each row.
func (l *Lifted) ToConstraints(out, rows []float64) {
	l.pair(out, rows, func(own, rows []float64) { copy(own, rows) })
}

// ToRows is the reverse, and leaves the other rows as they are.
func (l *Lifted) ToRows(out, constraints []float64) {
	l.pair(constraints, out, func(own, rows []float64) { copy(rows, own) })
}

func (l *Lifted) pair(constraints, rows []float64, visit func(own, rows []float64)) {
	for _, b := range l.Blocks {
		if !b.Added && b.Source < len(l.model.Constraints) {
			at := 0
			for _, c := range l.model.Constraints[:b.Source] {
				at += c.Shape.Size()
			}
			visit(constraints[at:], rows[:b.Node.Size()])
		}
		rows = rows[b.Node.Size():]
	}
}

func (l *Lifted) newGraph() (_ *jacobian.Graph, err error) {
	defer protect.Recover(&err)
	f := jacobian.Function{Roots: l.Roots(), Names: []string{"g"}, Variables: l.Variables, Definitions: l.Definitions}
	for _, b := range l.Blocks {
		f.Names = append(f.Names, l.nameOf(b))
	}
	return jacobian.New(f), nil
}

// given lists the nodes that change with the context and not with y: the graph's parameters, the kinks' weights, and a design that must be computed.
func (l *Lifted) given(g *jacobian.Graph) []*ir.Node {
	nodes := slices.Concat(g.Parameters, l.Weights)
	if matrix := l.Design.Matrix; matrix != nil && len(matrix.Unshaped().Args) > 0 {
		nodes = append(nodes, matrix)
	}
	return nodes
}

func (l *Lifted) compileParameters() (*plan, error) {
	g, _ := l.graph()
	return l.compile(func() (outputs []ir.Output) {
		for i, n := range l.given(g) {
			outputs = append(outputs, ir.Output{Slot: fmt.Sprint("given ", i), Node: n})
		}
		return outputs
	})
}

// compileHypergradient states ∇F = ∇_x(f − v·∇_z ℓ − μ·c), where ℓ = g + ν·c, on the lifted programme: there ℓ is smooth.
func (l *Lifted) compileHypergradient() (*plan, error) {
	return l.compile(func() (outputs []ir.Output) {
		s, build, roots := &scope{Model: l.model}, ir.Build, l.Roots()
		z := standIns("z", l.Variables)
		bySlot := map[*ir.Node]*ir.Node{}
		for i, v := range l.Variables {
			bySlot[v] = z[i]
		}
		atZ := ir.BottomUp(func(n *ir.Node) *ir.Node {
			if bySlot[n] != nil {
				return bySlot[n]
			}
			return n
		})
		g, c := atZ(roots[0]), atZ.All(roots[1:])
		nu := standIns("nu", c)
		slope := dot(s.gradients(build.Do(prim.Add, g, dot(nu, c)), z), standIns("v", z))
		total := build.Do(prim.Sub, l.upper(z, nu), build.Do(prim.Add, slope, dot(standIns("mu", c), c)))
		for i, n := range s.gradients(total, l.at.x) {
			outputs = append(outputs, ir.Output{Slot: slot(l.model.X, "u", i), Node: n})
		}
		return outputs
	})
}

// upper is f + w·r, with the prices taken from the blocks' multipliers.
func (l *Lifted) upper(z, multipliers []*ir.Node) *ir.Node {
	m, y := l.model, slices.Clone(z[:len(l.at.y)])
	for i, c := range m.Constraints {
		if c.Price != "" {
			block := slices.IndexFunc(l.Blocks, func(b lift.Block) bool { return !b.Added && b.Source == i })
			y = append(y, ir.Build.Reshape(multipliers[block], c.Shape))
		}
	}
	f := m.f.at(l.at.at(y))
	if m.r == nil {
		return f
	}
	r := []*ir.Node{m.r.at(l.at.at(y))}
	return ir.Build.Do(prim.Add, f, dot(standIns("w", r), r))
}

// standIns makes numbered inputs with the shapes of some nodes.
func standIns(name string, like []*ir.Node) (inputs []*ir.Node) {
	for i, n := range like {
		inputs = append(inputs, ir.NewInput(fmt.Sprint(name, " ", i), n.Shape, ir.Inner, true))
	}
	return inputs
}

func (l *Lifted) compile(outputs func() []ir.Output) (_ *plan, err error) {
	defer protect.Recover(&err)
	program, err := l.model.options.Skip.Optimise(ir.Program{{Outputs: outputs()}})
	if err != nil {
		return nil, err
	}
	return newPlan(program), nil
}
