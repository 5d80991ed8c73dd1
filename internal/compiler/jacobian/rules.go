package jacobian

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/sparse"
)

// rules are an op's first and second derivatives, as small graphs on stand-ins for its operands.
type rules struct {
	operands []*ir.Node
	// d is a gradient in the result, and gradients has that in each active operand.
	d         *ir.Node
	gradients []*ir.Node
	// products[j][i] is the gradient in active operand i of gradients[j]·directions[j], or nil where that is always 0.
	directions []*ir.Node
	products   [][]*ir.Node
}

// activeOperands numbers those through which a derivative flows.
func activeOperands(n *ir.Node, active map[*ir.Node]bool) (all []int) {
	for i, arg := range n.Args {
		if active[arg] && n.Op.Kind.Differentiable(i) {
			all = append(all, i)
		}
	}
	return all
}

func newRules(n *ir.Node, active map[*ir.Node]bool) *rules {
	standIn := func(like *ir.Node) *ir.Node { return ir.NewInput("", like.Shape, ir.Inner, false) }
	r := &rules{operands: ir.Mapping(standIn).All(n.Args), d: standIn(n)}
	out := n.With(r.operands...)
	var inputs []*ir.Node
	gradientIn := build.Gradient(n.Op, r.operands, out, r.d, false)
	for _, i := range activeOperands(n, active) {
		inputs, r.gradients = append(inputs, r.operands[i]), append(r.gradients, gradientIn(i))
	}
	for _, gradient := range r.gradients {
		direction := standIn(gradient)
		slope := build.SumTo(build.Do(prim.Mul, gradient, direction), nil)
		products, _ := ir.Gradients(slope, inputs) // Only a foreign op can fail.
		for i, input := range inputs {
			if !ir.Influenced(slope, input)[slope] {
				products[i] = nil
			}
		}
		r.directions, r.products = append(r.directions, direction), append(r.products, products)
	}
	return r
}

// curved reports whether the op has a second derivative.
func (r *rules) curved() bool {
	return slices.ContainsFunc(slices.Concat(r.products...), func(n *ir.Node) bool { return n != nil })
}

// lines divides a tensor into the groups of elements that an op treats apart from all others: single
// elements, the lines along an axis, or the whole. One run of a rule serves a place in every group.
type lines struct{ length, inner int }

func linesOf(n *ir.Node, shape prim.Shape) lines {
	switch {
	case n.Elementwise(), n.Is(prim.Custom, prim.Probability, prim.Kink):
		return lines{1, 1}
	case n.Is(prim.Max, prim.LogSumExp, prim.Softmax, prim.LogSoftmax, prim.Cumsum):
		_, length, inner := shape.Split(n.Op.Axis)
		return lines{length, inner}
	}
	return lines{shape.Size(), 1}
}

func (l lines) element(group, place int) int {
	if l.length == 1 {
		return group
	}
	return (group/l.inner*l.length+place)*l.inner + group%l.inner
}

// mark sets a tensor to 1 at one place of each group, and to 0 elsewhere.
func (l lines) mark(data []float64, place int) {
	clear(data)
	for group := range len(data) / l.length {
		data[l.element(group, place)] = 1
	}
}

// blocks gives m a dense block for each group, once.
func (s *step) blocks(m *sparse.Matrix, rows, columns prim.Shape) error {
	if len(m.Index) > 0 {
		return nil
	}
	down, across := linesOf(s.node, rows), linesOf(s.node, columns)
	m.Reset(columns.Size())
	if err := s.reserve(m, rows.Size()*across.length); err != nil {
		return err
	}
	for row := range rows.Size() {
		group := row/(down.length*down.inner)*down.inner + row%down.inner
		for place := range across.length {
			m.Append(across.element(group, place), 0)
		}
		m.EndRow()
	}
	return nil
}

// tape runs small graphs in plain Go.
type tape struct {
	values map[*ir.Node]prim.Tensor
}

// instruction is one op with its memory.
type instruction struct {
	op       *prim.Op
	out      prim.Tensor
	operands []prim.Tensor
}

// record allocates what the roots need, and returns the instructions that compute them.
func (t tape) record(roots ...*ir.Node) (code []instruction) {
	for _, n := range ir.Sort(slices.DeleteFunc(slices.Clone(roots), func(n *ir.Node) bool { return n == nil })...) {
		if t.values[n].Data == nil {
			if t.values[n] = (prim.Tensor{Shape: n.Shape, Data: n.Data}); n.Form != ir.Constant {
				t.values[n] = prim.NewTensor(n.Shape)
			}
		}
		if n.Form == ir.Primitive {
			in := instruction{op: &n.Op, out: t.values[n]}
			for _, arg := range n.Args {
				in.operands = append(in.operands, t.values[arg])
			}
			code = append(code, in)
		}
	}
	return code
}

func run(code []instruction) error {
	for i := range code {
		if err := code[i].op.Eval(code[i].out, code[i].operands); err != nil {
			return err
		}
	}
	return nil
}

// derivatives is one evaluator's memory for an op's rules.
type derivatives struct {
	*rules
	tape
	first  []instruction
	second [][]instruction
}

func newDerivatives(r *rules, operands []prim.Tensor) *derivatives {
	d := &derivatives{rules: r, tape: tape{map[*ir.Node]prim.Tensor{r.d: prim.NewTensor(r.d.Shape)}}}
	for i, operand := range operands {
		d.values[r.operands[i]] = operand
	}
	d.first = d.record(r.gradients...)
	for j, products := range r.products {
		d.values[r.directions[j]] = prim.NewTensor(r.directions[j].Shape)
		d.second = append(d.second, d.record(products...))
	}
	return d
}

// differentiate sets the op's Jacobian in each active operand, by a run of its gradient for each place in a group of the result.
func (s *step) differentiate() error {
	d, out := s.derivatives, linesOf(s.node, s.node.Shape)
	for k, gradient := range d.gradients {
		if err := s.blocks(s.local[k], s.node.Shape, gradient.Shape); err != nil {
			return err
		}
	}
	for place := range out.length {
		out.mark(d.values[d.d].Data, place)
		if err := run(d.first); err != nil {
			return err
		}
		for k, gradient := range d.gradients {
			values := d.values[gradient].Data
			for group := range len(s.value) / out.length {
				index, entries := s.local[k].Row(out.element(group, place))
				for e, j := range index {
					entries[e] = values[j]
				}
			}
		}
	}
	return nil
}

// differentiateTwice sets the blocks of the Hessian of adjoint·op in its operands.
func (s *step) differentiateTwice() error {
	d := s.derivatives
	copy(d.values[d.d].Data, s.adjoint)
	for j, direction := range d.directions {
		in := linesOf(s.node, direction.Shape)
		for place := range in.length {
			in.mark(d.values[direction].Data, place)
			if err := run(d.second[j]); err != nil {
				return err
			}
			for i, product := range d.products[j] {
				if product == nil {
					continue
				}
				block := &s.curvature[i][j]
				if err := s.blocks(block, product.Shape, direction.Shape); err != nil {
					return err
				}
				for row, v := range d.values[product].Data {
					block.Value[row*in.length+place] = v
				}
			}
		}
	}
	return nil
}
