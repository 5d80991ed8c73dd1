package jacobian

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/internal/sparse"
)

// change says when a matrix must be computed again.
type change uint8

const (
	never change = iota
	withParameters
	withVariables
)

// step is one node in an evaluator. A reshape shares the step of its operand.
type step struct {
	node *ir.Node
	// owner names the first root that holds the node, and is empty if only a definition does.
	owner    string
	value    []float64
	operands []prim.Tensor
	// defines is the memory of the variable whose definition this is.
	defines [][]float64

	// inputs are the active operands, and local has the Jacobian in each. Their own are inputJacobians.
	inputs                []*step
	numbers               []int
	local, inputJacobians []*sparse.Matrix
	derivatives           *derivatives
	// jacobian is in the variables. It is wanted under a row or a curved op.
	jacobian                      sparse.Matrix
	wanted                        bool
	localChanges, jacobianChanges change

	adjoint []float64
	// curvature[i][j] is the second derivative in two inputs, and is nil if the op is not curved.
	curvature [][]sparse.Matrix
}

// connect finds the active operands, and how often the matrices change.
func (s *step) connect(g *Graph, steps map[*ir.Node]*step) {
	n := s.node
	s.numbers = activeOperands(n, g.active)
	for i, arg := range n.Args {
		switch counts := !n.Is(prim.Add, prim.Sub, prim.Concat); {
		case g.moves[arg] && !n.LinearIn(func(i int) bool { return g.moves[n.Args[i]] }):
			s.localChanges = withVariables
		case counts && !g.moves[arg] && arg.Form != ir.Constant:
			s.localChanges = max(s.localChanges, withParameters)
		}
		if slices.Contains(s.numbers, i) {
			input := steps[arg]
			s.inputs, s.local, s.inputJacobians = append(s.inputs, input), append(s.local, new(sparse.Matrix)), append(s.inputJacobians, &input.jacobian)
			s.jacobianChanges = max(s.jacobianChanges, input.jacobianChanges)
		}
	}
	s.jacobianChanges = max(s.jacobianChanges, s.localChanges)
	if r := g.rules[n]; r != nil {
		s.derivatives = newDerivatives(r, s.operands)
		for i := 0; i < len(s.inputs) && r.curved(); i++ {
			s.curvature = append(s.curvature, make([]sparse.Matrix, len(s.inputs)))
		}
	}
}

// evaluate computes the value, and the matrices that have gone stale.
func (s *step) evaluate(stale change, multiplier *sparse.Multiplier) error {
	isProduct := s.node.Is(prim.MatMul) && len(s.inputs) == 1
	if !isProduct {
		if err := s.evaluateValue(); err != nil {
			return err
		}
	}
	if len(s.inputs) == 0 {
		return nil
	}
	if s.localChanges >= stale {
		if err := s.setLocal(); err != nil {
			return err
		}
	}
	if isProduct { // Its matrix has left out the zeros.
		clear(s.value)
		s.local[0].AddProduct(s.value, s.inputs[0].value)
	}
	if s.wanted && s.jacobianChanges >= stale {
		return s.multiply(multiplier, &s.jacobian, s.local, s.inputJacobians)
	}
	return nil
}

func (s *step) evaluateValue() error {
	return s.node.Op.Eval(prim.Tensor{Shape: s.node.Shape, Data: s.value}, s.operands)
}

func (s *step) setLocal() error {
	if s.derivatives != nil {
		return s.differentiate()
	}
	for k, i := range s.numbers {
		if err := s.linearMap(s.local[k], i); err != nil {
			return err
		}
	}
	return nil
}

// multiply sets out to Σ left[k]·right[k], if that fits in memory.
func (s *step) multiply(multiplier *sparse.Multiplier, out *sparse.Matrix, left, right []*sparse.Matrix) error {
	out.Reset(0)
	if err := s.reserve(out, sparse.MostEntries(left, right)); err != nil {
		return err
	}
	multiplier.Sum(out, left, right)
	return nil
}

// reserve makes room in an empty matrix, or names the op that is too dense. The solver makes about three more copies of it.
func (s *step) reserve(m *sparse.Matrix, entries int) error {
	if entries <= cap(m.Index) {
		return nil
	}
	const copies = 4
	return memory.Allocate(copies*sparse.EntryBytes*float64(entries), func() (string, string) {
		return "the derivatives of " + s.node.Op.Kind.String() + " " + s.node.Shape.String() + " in " + s.owner + ", which are dense",
			"look for operands that broadcast by mistake, or couple fewer elements of y"
	}, func() { m.Grow(entries) })
}
