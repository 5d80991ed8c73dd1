package jacobian

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/internal/sparse"
)

// Evaluator is one goroutine's memory for a graph. What it returns lasts until its next call.
type Evaluator struct {
	// all lists the steps in order, and steps those that a root needs.
	all, steps, roots []*step
	// z holds the variables end to end, and adjoint a gradient in them.
	z, adjoint, gradient, rows []float64
	jacobian, hessian          sparse.Matrix
	// stale is the rarest change since the last evaluation.
	stale      change
	multiplier sparse.Multiplier
	terms      []hessianTerm
	// left and right point to the terms' matrices.
	left, right []*sparse.Matrix
}

// hessianTerm is Jᵢᵀ·Σⱼ Wᵢⱼ·Jⱼ, for input i of a curved op whose own second derivatives are W.
type hessianTerm struct {
	step                *step
	input               int
	blocks, jacobians   []*sparse.Matrix
	transposed, product sparse.Matrix
}

// NewEvaluator reads each of the graph's parameters from the given memory.
func (g *Graph) NewEvaluator(parameters [][]float64) (*Evaluator, error) {
	size, numbers := 0, 0.0
	for _, v := range g.Variables {
		size += v.Size()
	}
	for _, n := range g.order {
		numbers += float64(n.Size())
	}
	const copies = 8 // a value, an adjoint, and the least that its matrices take
	if err := memory.Check(copies*memory.Number*numbers, func() (string, string) {
		return "the lower level's values", "look for operands that broadcast by mistake"
	}); err != nil {
		return nil, err
	}
	e := &Evaluator{z: make([]float64, size), adjoint: make([]float64, size), gradient: make([]float64, size)}
	steps, at := map[*ir.Node]*step{}, 0
	for i, n := range g.Parameters {
		steps[n] = &step{node: n, value: parameters[i]}
	}
	for _, v := range g.Variables {
		s := &step{node: v, value: e.z[at:][:v.Size()], adjoint: e.adjoint[at:][:v.Size()]}
		s.jacobian.Reset(size)
		setDiagonal(&s.jacobian, v.Size(), at, 1)
		steps[v], at = s, at+v.Size()
	}
	for _, n := range g.order {
		e.addStep(g, steps, n)
	}
	for i, definition := range g.Definitions {
		variable := g.Variables[len(g.Variables)-len(g.Definitions)+i]
		steps[definition].defines = append(steps[definition].defines, steps[variable].value)
	}
	e.addRoots(g, steps)
	e.addTerms()
	return e, nil
}

func stepOf(steps map[*ir.Node]*step, n *ir.Node) *step {
	if steps[n] == nil {
		steps[n] = &step{node: n, value: n.Data}
	}
	return steps[n]
}

func (e *Evaluator) addStep(g *Graph, steps map[*ir.Node]*step, n *ir.Node) {
	switch {
	case n.Form == ir.Input:
	case n.Is(prim.Reshape):
		steps[n] = steps[n.Args[0]]
	default:
		s := &step{node: n, value: make([]float64, n.Size()), adjoint: make([]float64, n.Size())}
		for _, arg := range n.Args {
			s.operands = append(s.operands, prim.Tensor{Shape: arg.Shape, Data: stepOf(steps, arg).value})
		}
		if g.active[n] {
			s.connect(g, steps)
		}
		steps[n], e.all = s, append(e.all, s)
	}
}

// addRoots names each step's owner, and marks the Jacobians that are wanted.
func (e *Evaluator) addRoots(g *Graph, steps map[*ir.Node]*step) {
	for i, root := range g.Roots {
		s := stepOf(steps, root)
		if !g.active[root] {
			s.jacobian = sparse.Matrix{Start: make([]int, root.Size()+1)}
		}
		s.wanted, e.roots = s.wanted || i > 0, append(e.roots, s)
		for _, n := range ir.Sort(root) {
			if under := steps[n]; under != nil && under.owner == "" {
				under.owner = g.Names[i]
			}
		}
	}
	e.steps = slices.DeleteFunc(slices.Clone(e.all), func(s *step) bool { return s.owner == "" })
	for _, s := range slices.Backward(e.steps) {
		for _, input := range s.inputs {
			input.wanted = input.wanted || s.wanted || s.curvature != nil
		}
	}
}

func (e *Evaluator) addTerms() {
	for _, s := range e.steps {
		for i := range s.curvature {
			term := hessianTerm{step: s, input: i}
			for j, input := range s.inputs {
				if s.derivatives.products[j][i] != nil {
					term.blocks, term.jacobians = append(term.blocks, &s.curvature[i][j]), append(term.jacobians, &input.jacobian)
				}
			}
			if term.blocks != nil {
				e.terms = append(e.terms, term)
			}
		}
	}
	for i := range e.terms {
		e.left, e.right = append(e.left, &e.terms[i].transposed), append(e.right, &e.terms[i].product)
	}
}

// ParametersChanged must follow each change of them.
func (e *Evaluator) ParametersChanged() { e.stale = min(e.stale, withParameters) }

// Complete sets the variables that have definitions from the others.
func (e *Evaluator) Complete(z []float64) error {
	copy(e.z, z)
	for _, s := range e.all {
		if err := s.evaluateValue(); err != nil {
			return err
		}
		for _, variable := range s.defines {
			copy(variable, s.value)
		}
	}
	copy(z, e.z)
	return nil
}

// Evaluate returns the scalar, its gradient, the rows and their Jacobian.
func (e *Evaluator) Evaluate(z []float64) (value float64, gradient, rows []float64, jacobian *sparse.Matrix, err error) {
	copy(e.z, z)
	for _, s := range e.steps {
		if err := s.evaluate(e.stale, &e.multiplier); err != nil {
			return 0, nil, nil, nil, err
		}
	}
	e.stale, e.rows = withVariables, e.rows[:0]
	e.jacobian.Reset(len(z))
	for _, root := range e.roots[1:] {
		e.rows = append(e.rows, root.value...)
		e.jacobian.AppendRows(&root.jacobian)
	}
	e.pullBack(1, nil)
	copy(e.gradient, e.adjoint)
	return e.roots[0].value[0], e.gradient, e.rows, &e.jacobian, nil
}

// pullBack sets each adjoint to the gradient of weight·scalar + multipliers·rows.
func (e *Evaluator) pullBack(weight float64, multipliers []float64) {
	clear(e.adjoint)
	for _, s := range e.steps {
		clear(s.adjoint)
	}
	floats.AddConst(weight, e.roots[0].adjoint)
	for _, root := range e.roots[1:] {
		if multipliers != nil {
			floats.Add(root.adjoint, multipliers[:len(root.adjoint)])
			multipliers = multipliers[len(root.value):]
		}
	}
	for _, s := range slices.Backward(e.steps) {
		for k, input := range s.inputs {
			s.local[k].AddTransposedProduct(input.adjoint, s.adjoint)
		}
	}
}

// Hessian returns both triangles of that of weight·scalar + multipliers·rows, at the point last evaluated.
func (e *Evaluator) Hessian(weight float64, multipliers []float64) (*sparse.Matrix, error) {
	if len(e.terms) == 0 {
		e.hessian.Reset(len(e.z))
		for range e.z {
			e.hessian.EndRow()
		}
		return &e.hessian, nil
	}
	e.pullBack(weight, multipliers)
	for _, s := range e.steps {
		if s.curvature != nil {
			if err := s.differentiateTwice(); err != nil {
				return nil, err
			}
		}
	}
	densest, most := e.terms[0].step, 0
	for i := range e.terms {
		t := &e.terms[i]
		if err := t.step.multiply(&e.multiplier, &t.product, t.blocks, t.jacobians); err != nil {
			return nil, err
		}
		t.transposed.Transpose(t.step.inputJacobians[t.input])
		if entries := sparse.MostEntries(e.left[i:i+1], e.right[i:i+1]); entries > most {
			densest, most = t.step, entries
		}
	}
	return &e.hessian, densest.multiply(&e.multiplier, &e.hessian, e.left, e.right)
}
