package program

import (
	"sync"
	"sync/atomic"
)

// Query is something that an [Evaluator] computes, from and into its fields.
type Query int

// The queries. Each is compiled at its first use.
const (
	// StartY sets GradY to y's start.
	StartY Query = iota
	// Lower sets Value = g and GradY = ∇_y g at Y.
	Lower
	// LowerInX sets GradX = ∇_x g at Y.
	LowerInX
	// Upper sets Value = f, GradY = ∇_y f and GradX = ∇_x f at Y.
	Upper
	// HessianInY sets GradY = ∇²_yy g·Z at Y.
	HessianInY
	// HessianInX sets GradX = ∇²_xy g·Z at Y.
	HessianInX
	// Constraints sets C to the constraints' elements at Y, if the model has any.
	Constraints
	// Requirements does the same for R.
	Requirements
	queryCount
)

// Queries is the program behind a model's evaluators. Other rules may use its variables.
type Queries struct {
	*Program
	Y, Z, GradX, GradY, C, R *Vector
	Value, Lambda            *Scalar

	rules [queryCount]*Rule
	// These are here because each model that is derived from another has queries of its own.
	tidied     func() *tidied
	lifted     func() *Lifted
	liftedRows func() int
}

func newQueries(m *Model) *Queries {
	p := New(m)
	y, z, gradX, gradY, value := p.LikeY("y"), p.LikeY("z"), p.LikeX("gradX"), p.LikeY("gradY"), p.Scalar("value")
	f, g, c, r := F(y), G(y), p.LikeC("c"), p.LikeR("r")
	return &Queries{p, y, z, gradX, gradY, c, r, value, p.Parameter("lambda"), [...]*Rule{
		StartY:       p.Rule("start").Set(gradY, Start),
		Lower:        p.Rule("g in y").SetScalar(value, g).Set(gradY, Grad(g, y)),
		LowerInX:     p.Rule("g in x").SetScalar(value, g).Set(gradX, Grad(g, X)),
		Upper:        p.Rule("f").SetScalar(value, f).Set(gradY, Grad(f, y)).Set(gradX, Grad(f, X)),
		HessianInY:   p.Rule("Hessian in y").Set(gradY, Grad(Slope(y, z), y)),
		HessianInX:   p.Rule("Hessian in x").Set(gradX, Grad(Slope(y, z), X)),
		Constraints:  p.Rule("constraints").Set(c, C(y)),
		Requirements: p.Rule("requirements").Set(r, R(y)),
	}, sync.OnceValue(m.newTidied), sync.OnceValue(m.newLifted), sync.OnceValue(m.countLiftedRows)}
}

// Evaluator answers queries at one point, on one goroutine. Its vectors follow
// the model's layouts; write into them, and never replace them.
type Evaluator struct {
	Model              *Model
	X, Y, Z, Eta, Xi   []float64
	GradX, GradY, C, R []float64
	Lambda, Value      *float64

	lanes *Lanes
}

// NewEvaluator allocates a point of zeros.
func (m *Model) NewEvaluator() *Evaluator {
	q, e := m.Queries, &Evaluator{Model: m, X: m.X.New(), Eta: m.Eta.New(), Xi: m.Xi.New()}
	l := q.allocate(Worker{X: e.X, Lanes: 1, Halt: new(atomic.Bool)})
	l.memory.bind(m.Eta, "eta", e.Eta, m.Eta.Size)
	l.memory.bind(m.Xi, "xi", e.Xi, m.Xi.Size)
	e.Y, e.Z, e.GradX, e.GradY = l.Flat(q.Y, 0), l.Flat(q.Z, 0), l.Flat(q.GradX, 0), l.Flat(q.GradY, 0)
	e.C, e.Lambda, e.Value, e.lanes = l.Flat(q.C, 0), &l.Numbers(q.Lambda)[0], &l.Numbers(q.Value)[0], l
	e.R = l.Flat(q.R, 0)
	return e
}

// Moved must follow each change of X or Xi.
func (e *Evaluator) Moved() { e.lanes.XChanged() }

// Run answers a query.
func (e *Evaluator) Run(q Query) error { return e.lanes.Run(e.Model.Queries.rules[q]) }

// Apply runs a rule on the variables of the model's [Queries].
func (e *Evaluator) Apply(r *Rule) error { return e.lanes.Run(r) }
