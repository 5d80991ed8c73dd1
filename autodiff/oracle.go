// Package autodiff builds a problem's penalty Lagrangian
//
//	L = f(x,z) + λ(g(x,z) − g(x,y))
//
// and gives its first-order gradients ∇_y g, ∇_z L and ∇_x L, which are all
// that the paper's algorithms need. Package solvers does this by itself. Use
// this package to inspect or check a model, or to evaluate a trained one.
//
// L has no multipliers, so [NewOracle] and [Compile] refuse a problem with
// constraints in SubjectTo. [CheckGradients] checks those too.
package autodiff

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
)

// Point is where an [Oracle] evaluates. Z has the tensors of Y.
type Point struct {
	X, Y, Z, Eta, Xi model.Values
	Lambda           float64
}

// Gradients holds the Lagrangian at one point.
type Gradients struct {
	// F is f(x,z), G is g(x,y), and L is the Lagrangian.
	F, G, L float64
	// Y is ∇_y g, Z is ∇_z L, and X is ∇_x L.
	X, Y, Z model.Values
}

// Oracle evaluates one problem's Lagrangian. It is safe for concurrent use, one call at a time.
type Oracle struct {
	mutex     sync.Mutex
	evaluator evaluator
}

// NewOracle checks a problem against the shapes of its data.
func NewOracle(problem model.Problem, schema model.Schema, on Engine) (*Oracle, error) {
	m, err := on.unconstrained(problem, schema)
	if err != nil {
		return nil, err
	}
	return &Oracle{evaluator: newEvaluator(m.NewEvaluator())}, nil
}

// Gradients evaluates at a point.
func (o *Oracle) Gradients(at Point) (Gradients, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	e, m := o.evaluator, o.evaluator.Model
	if err := moveTo(e.Evaluator, at); err != nil {
		return Gradients{}, err
	}
	if err := e.Verify(); err != nil {
		return Gradients{}, err
	}
	if err := e.lower(); err != nil {
		return Gradients{}, err
	}
	g, gradY := *e.Value, m.ShowY(e.GradY).Clone()
	if err := e.Apply(e.upper); err != nil {
		return Gradients{}, err
	}
	f := *e.Value
	if err := e.lagrangian(); err != nil {
		return Gradients{}, err
	}
	return Gradients{F: f, G: g, L: *e.Value, X: m.X.View(e.GradX).Clone(), Y: gradY, Z: m.ShowY(e.GradY).Clone()}, nil
}

// evaluator adds the Lagrangian to what a model's evaluators compute.
type evaluator struct {
	*program.Evaluator
	// upper sets Value = f at Z. ofL sets Value = L, GradY = ∇_z L and GradX = ∇_x L.
	upper, ofL *program.Rule
}

func newEvaluator(e *program.Evaluator) evaluator {
	q := e.Model.Queries
	l := rules.L(q.Z, q.Y, q.Lambda)
	return evaluator{e, q.Rule("f").SetScalar(q.Value, program.F(q.Z)),
		q.Rule("L").SetScalar(q.Value, l).Set(q.GradY, program.Grad(l, q.Z)).Set(q.GradX, program.Grad(l, program.X))}
}

func (e evaluator) lower() error      { return e.Run(program.Lower) }
func (e evaluator) lagrangian() error { return e.Apply(e.ofL) }

func moveTo(e *program.Evaluator, at Point) error {
	if math.IsNaN(at.Lambda) || math.IsInf(at.Lambda, 0) {
		return fmt.Errorf("λ is %v, and must be finite", at.Lambda)
	}
	m := e.Model
	*e.Lambda = at.Lambda
	e.Moved()
	return errors.Join(m.X.Pack(e.X, at.X), m.PackY("y", e.Y, at.Y), m.PackY("z", e.Z, at.Z), m.Eta.Pack(e.Eta, at.Eta), m.Xi.Pack(e.Xi, at.Xi))
}
