package autodiff

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
)

// CheckOptions configures [CheckGradients].
type CheckOptions struct {
	Engine Engine
	// At is where to check. If nil, Seed draws a context, a sample, and a point near the start.
	At   *Point
	Seed uint64
	// Step is the length of a difference, 1e-6 by default. Tolerance is the
	// largest relative error that passes, 1e-5 by default.
	Step, Tolerance float64
}

// Check is the outcome for one gradient in one variable.
type Check struct {
	// Gradient is "∇_y g", "∇_z L" or "∇_x L", or for a random sum of the constraints "∇_y c" or "∇_x c".
	Gradient, Variable string
	// Error is relative to the gradient's size, beyond what rounding explains.
	Error float64
}

// CheckGradients compares ∇_y g, ∇_z L and ∇_x L, and the gradients of any constraints,
// with central differences along random directions. It returns the outcome for every
// variable, and an error that names those beyond the tolerance. A point within one
// step of a kink fails too; try another seed.
func CheckGradients(problem model.Problem, source model.Source, options CheckOptions) ([]Check, error) {
	options.Step, options.Tolerance = cmp.Or(options.Step, 1e-6), cmp.Or(options.Tolerance, 1e-5)
	if !(options.Step > 0 && options.Tolerance > 0) {
		return nil, fmt.Errorf("the step %v and the tolerance %v must be positive", options.Step, options.Tolerance)
	}
	e, err := options.evaluator(problem, source)
	if err != nil {
		return nil, err
	}
	m := e.Model
	c := checker{newEvaluator(e), options.Step, draw.NewStream(options.Seed, draw.ForChecks, 1, 0)}
	var checks []Check
	var failures []error
	type target struct {
		name          string
		run           func() error
		at, gradients model.Values
	}
	targets := []target{
		{"∇_y g", c.lower, m.ShowY(e.Y), m.ShowY(e.GradY)},
		{"∇_z L", c.lagrangian, m.ShowY(e.Z), m.ShowY(e.GradY)},
		{"∇_x L", c.lagrangian, m.X.View(e.X), m.X.View(e.GradX)},
	}
	// A random sum of the elements stands for them all.
	addSum := func(name string, weights []float64, sum *program.Scalar) {
		for j := range weights {
			weights[j] = c.rng.NormFloat64()
		}
		q := m.Queries
		rule := q.Rule(name).SetScalar(q.Value, sum).Set(q.GradY, program.Grad(sum, q.Y)).Set(q.GradX, program.Grad(sum, program.X))
		run := func() error { return e.Apply(rule) }
		targets = append(targets, target{"∇_y " + name, run, m.ShowY(e.Y), m.ShowY(e.GradY)}, target{"∇_x " + name, run, m.X.View(e.X), m.X.View(e.GradX)})
	}
	if q := m.Queries; len(m.Constraints) > 0 {
		addSum("c", e.C, program.Dot(q.C, program.C(q.Y)))
	}
	if q := m.Queries; len(m.Requirements) > 0 {
		addSum("r", e.R, program.Dot(q.R, program.R(q.Y)))
	}
	for _, target := range targets {
		for i, variable := range target.at {
			relative, err := c.compare(target.run, variable.Data, target.gradients[i].Data)
			if err != nil {
				return nil, err
			}
			checks = append(checks, Check{target.name, variable.Name, relative})
			if !(relative <= options.Tolerance) {
				failures = append(failures, fmt.Errorf("%s in %q differs from finite differences by %.2g, relatively",
					target.name, variable.Name, relative))
			}
		}
	}
	return checks, errors.Join(failures...)
}

func (o CheckOptions) evaluator(problem model.Problem, source model.Source) (*program.Evaluator, error) {
	source, schema, err := draw.Open(source)
	if err != nil {
		return nil, err
	}
	if o.At != nil {
		schema = model.Schema{Xi: layout.Fields(o.At.Xi), Eta: layout.Fields(o.At.Eta)}
	}
	m, err := o.Engine.model(problem, schema)
	if err != nil {
		return nil, err
	}
	if o.At != nil {
		e := m.NewEvaluator()
		return e, moveTo(e, *o.At)
	}
	x, err := m.InitialX(o.Seed)
	if err != nil {
		return nil, err
	}
	return m.Somewhere(source, x, o.Seed)
}

type checker struct {
	evaluator
	step float64
	rng  *rand.Rand
}

// compare varies one tensor of the evaluator's point, and restores it.
func (c checker) compare(run func() error, variable, gradient []float64) (relative float64, err error) {
	const directions = 8
	centre, direction := slices.Clone(variable), make([]float64, len(variable))
	along := func(distance float64) float64 {
		floats.AddScaledTo(variable, centre, distance, direction)
		c.Moved()
		err = cmp.Or(err, run())
		return *c.Value
	}
	step := c.step * max(1, floats.Norm(centre, math.Inf(1)))
	var derived, measured [directions]float64
	for i := range directions {
		for j := range direction {
			direction[j] = c.rng.NormFloat64()
		}
		floats.Scale(1/floats.Norm(direction, 2), direction)
		measured[i] = fd.Derivative(along, 0, &fd.Settings{Formula: fd.Central, Step: step})
		along(0)
		derived[i] = floats.Dot(gradient, direction)
	}

	// L is a difference of two values of λg, whose rounding it inherits.
	size := math.Abs(*c.Value)
	err = cmp.Or(err, c.lower())
	size += math.Abs(*c.Lambda * *c.Value)
	excess := floats.Distance(derived[:], measured[:], 2) - 32*0x1p-52*size/step
	if excess <= 0 {
		return 0, err
	}
	return excess / max(floats.Norm(derived[:], 2), floats.Norm(measured[:], 2)), err
}
