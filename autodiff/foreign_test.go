package autodiff_test

import (
	"errors"
	"hash"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

// mapOp is a user's op with no derivative.
type mapOp struct {
	name string
	f    func(float64) float64
}

func (mapOp) Arity() int               { return 1 }
func (mapOp) Type() hm.Type            { return hm.NewFnType(hm.TypeVariable('a'), hm.TypeVariable('a')) }
func (mapOp) ReturnsPtr() bool         { return false }
func (mapOp) CallsExtern() bool        { return false }
func (mapOp) OverwritesInput() int     { return -1 }
func (op mapOp) WriteHash(h hash.Hash) { h.Write([]byte(op.name)) }
func (op mapOp) Hashcode() uint32      { return uint32(op.name[0]) }
func (op mapOp) String() string        { return op.name }

func (mapOp) InferShape(in ...gorgonia.DimSizer) (tensor.Shape, error) {
	return in[0].(tensor.Shape).Clone(), nil
}

func (op mapOp) Do(in ...gorgonia.Value) (gorgonia.Value, error) {
	return in[0].(*tensor.Dense).Apply(op.f)
}

// smoothOp adds a derivative, which is a user's op too.
type smoothOp struct {
	mapOp
	derivative mapOp
}

func (smoothOp) DiffWRT(int) []bool { return []bool{true} }

func (op smoothOp) SymDiff(in gorgonia.Nodes, _, grad node) (gorgonia.Nodes, error) {
	return gorgonia.Nodes{ops.Mul(grad, raw(gorgonia.ApplyOp(op.derivative, in[0])))}, nil
}

func apply(op gorgonia.Op) func(node) node {
	return func(a node) node { return raw(gorgonia.ApplyOp(op, a)) }
}

var cosh = smoothOp{mapOp{"cosh", math.Cosh}, mapOp{"sinh", math.Sinh}}

// coshProblem has g = Σ cosh(y) − x·y and f = Σ y, so y* = asinh x and ∇F = 1/√(1 + x²).
func coshProblem(op gorgonia.Op) model.Problem {
	return model.Problem{
		X: []model.Var{{Name: "x", Shape: tensor.Shape{2}}},
		Y: []model.Var{{Name: "y", Shape: tensor.Shape{2}}},
		F: func(_, y, _, _ model.Inputs) node { return ops.Sum(y.Get("y")) },
		G: func(x, y, _, _ model.Inputs) node {
			return ops.Sub(ops.Sum(apply(op)(y.Get("y"))), ops.Dot(x.Get("x"), y.Get("y")))
		},
	}
}

func TestAUsersOwnOpWorks(t *testing.T) {
	problem := coshProblem(cosh)
	for _, engine := range engines {
		must(autodiff.CheckGradients(problem, nil, autodiff.CheckOptions{Engine: engine}))
	}

	score := must(must(solvers.NewYardstick(problem, nil, solvers.YardstickSettings{})).Score(t.Context(), vector("x", 0.75, -2.4)))
	testcases.Near(t, "∇F by differences", score.Gradient, vector("x", 1/1.25, 1/2.6), 1e-7)

	program := must(autodiff.Compile(problem, model.Schema{}))
	if !slices.Equal(program.Fallbacks, []string{"autodiff_test.mapOp"}) || !strings.Contains(program.Listing, "fallback") {
		t.Errorf("the fallbacks are %v in\n%s", program.Fallbacks, program.Listing)
	}
}

func TestConvolutionRunsThroughGorgoniasOwnOps(t *testing.T) {
	problem := upper(2*25+18, func(x node) node {
		image, filter := ops.Reshape(ops.Slice(x, 0, 0, 50), 2, 1, 5, 5), ops.Reshape(ops.Slice(x, 0, 50, 68), 2, 1, 3, 3)
		return ops.Sin(raw(gorgonia.Conv2d(image, filter, tensor.Shape{3, 3}, []int{1, 1}, []int{1, 1}, []int{1, 1})))
	})
	problem.X[0].Init = model.Normal(0, 1)
	must(autodiff.CheckGradients(problem, nil, autodiff.CheckOptions{}))
}

func TestTheCheckerFindsAWrongDerivative(t *testing.T) {
	wrong := smoothOp{cosh.mapOp, mapOp{"sinh", func(v float64) float64 { return 1.01 * math.Sinh(v) }}}
	checks, err := autodiff.CheckGradients(coshProblem(wrong), nil, autodiff.CheckOptions{})
	refused(t, err, `∇_y g in "y"`)
	if len(checks) != 3 || checks[2].Gradient != "∇_x L" || checks[2].Error > 1e-7 {
		t.Errorf("the checks are %+v, and only those in y should fail", checks)
	}
}

func TestFaultyOpsAreErrors(t *testing.T) {
	var calls atomic.Int64
	for want, op := range map[string]gorgonia.Op{
		"no DiffWRT and SymDiff": cosh.mapOp,
		"random or keeps state":  smoothOp{mapOp{"noise", func(v float64) float64 { return v + float64(calls.Add(1)) }}, cosh.derivative},
		"broken op":              smoothOp{mapOp{"panic", func(float64) float64 { panic(errors.New("broken op")) }}, cosh.derivative},
	} {
		_, err := solvers.Minimize(t.Context(), coshProblem(op), nil, solvers.Settings{Iterations: 1})
		refused(t, err, want)
	}
}

// The op passes the checks at the start, and panics only at a later point.
func TestAPanicInARunIsAnError(t *testing.T) {
	fragile := func(f func(float64) float64) func(float64) float64 {
		return func(v float64) float64 {
			if v == 77 {
				panic("out of range")
			}
			return f(v)
		}
	}
	for _, op := range []smoothOp{
		{mapOp{"cosh", fragile(math.Cosh)}, cosh.derivative},
		{cosh.mapOp, mapOp{"sinh", fragile(math.Sinh)}},
	} {
		for _, engine := range engines {
			oracle := must(autodiff.NewOracle(upper(2, apply(op)), model.Schema{}, engine))
			at := func(x ...float64) autodiff.Point {
				return autodiff.Point{X: vector("x", x...), Y: vector("y", 1), Z: vector("y", 1)}
			}
			_, err := oracle.Gradients(at(0, 77))
			refused(t, err, "panic: out of range")
			testcases.Near(t, "∇f after the panic", must(oracle.Gradients(at(0, 1))).X, vector("x", 0, math.Sinh(1)), 1e-13)
		}
	}
}
