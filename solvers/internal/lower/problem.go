// Package lower solves one context's lower level, and finds its hypergradient.
//
// A [Solver] evaluates g through an oracle, behind which lanes and blocks of rows hide. It has one method:
// descent where y is free or in a box, sequential quadratic programming under other constraints, or projected
// gradients in a set that is known only by its projection. Each method returns the residuals at its last point,
// and those alone decide whether it is solved.
package lower

import (
	"errors"
	"slices"
	"sync"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/program"
)

// Purpose says which rules a problem needs.
type Purpose int

// The purposes.
const (
	// Adapting needs no f.
	Adapting Purpose = iota
	// Training takes differences of gradients for products with g's Hessian, while they pass their check.
	Training
	// TrainingSparsely also keeps ∇F as the rows that gathers read, if the problem is then [program.Program.Sparse].
	TrainingSparsely
	// Scoring takes the graph's exact products wherever it has them.
	Scoring
)

type rule int

// The rules, where ℓ = g + ν·c. Lanes that wait for different ones are served in this order.
const (
	startRule    rule = iota // gradient = y's start
	lowerRule                // value = g, gradient = ∇_y ℓ, and c
	slopeRule                // gradient = ∇_y g, where g itself would add to the cost
	normalRule               // gradient = ∇_y μ·c
	upperRule                // value = f and gradient = ∇_y f
	productRule              // gradient = ∇²_yy ℓ·z
	diagonalRule             // gradient = the diagonal of ∇²_yy g
	penaltyRule              // u = ∇F, from the paper's ∇_x L
	implicitRule             // whole = ∇F, from ∇²_xy ℓ·z
	ruleCount
)

type kind int

// The kinds of method.
const (
	byDescent kind = iota
	bySequence
	byProjection
)

// Sizes of y above which a dense matrix is not kept in a record, and is not formed at all.
const (
	mostRecorded = 400
	mostDense    = 2000
)

// sparseShare is how much of the curvature from sparse rows goes into the diagonal preconditioner. That part has low rank, and
// all of it would spread the eigenvalues that a ridge clusters. LIBLINEAR mixes likewise (Hsia, Chiang and Lin, 2018).
const sparseShare = 0.1

// smallContext is the most numbers in the data of contexts that run side by side. They all use one rule, so that none waits.
const smallContext = 1024

// Problem is a compiled lower level. It is safe for concurrent use.
type Problem struct {
	*program.Program
	// Cycles estimates the time of one ∇_y g.
	Cycles int

	// u may be sparse, and is whole if it cannot be.
	y, z, gradient, u, whole, nu, mu, c *program.Vector
	// base is where products with the Hessian are taken. It is y, unless it pays to keep what they share.
	base          *program.Vector
	value, lambda *program.Scalar
	rules         [ruleCount]*program.Rule
	// exact compiles the second-order rules at its first call. It returns [program.ErrNoSecondOrder] if there are none.
	exact func() error
	// exactFirst says that differences are not even tried.
	exactFirst bool

	purpose Purpose
	kind    kind
	// direct says that ∇F is ∇_x f at y*, and rough that ∇_y g may jump at places other than kinks.
	direct, rough bool
	// low and high are nil if y has no bounds and no kinks. kinks lists the elements with one at 0.
	low, high []float64
	kinks     []int
	// equality and affine describe each element of the constraints, and then each of the sets.
	equality, affine []bool
	sets             []set
}

// set is a simplex or a ball on the elements from start to end, as one more constraint.
type set struct {
	layout.Known
	name       string
	start, end int
}

// NewProblem compiles a model. resident says that all of a context's η is in memory at once.
func NewProblem(m *program.Model, purpose Purpose, resident bool) (*Problem, error) {
	p := &Problem{Program: program.New(m.ForSolving(resident)), purpose: purpose}
	p.describe()
	p.y, p.z, p.gradient = p.LikeY("y"), p.LikeY("z"), p.LikeY("gradient")
	if p.base = p.y; purpose == Scoring && resident && p.HasSparseRows() && p.C.Size == 0 {
		p.base = p.SteadyLikeY("base")
	}
	p.whole = p.LikeX("whole")
	if p.u = p.whole; purpose == TrainingSparsely && resident && p.kind != byProjection && p.IndexesX() {
		p.u = p.ResultIfLarge("u")
	}
	p.value, p.lambda = p.Scalar("value"), p.Scalar("lambda")
	p.nu, p.mu, p.c = p.LikeC("nu"), p.LikeC("mu"), p.LikeC("c")
	p.state()
	if err := p.compile(); err != nil {
		return nil, err
	}
	cycles, err := program.Cycles(p.rules[lowerRule])
	p.Cycles = slices.Max(append(cycles, 1))
	return p, err
}

// describe chooses the method.
func (p *Problem) describe() {
	n, constrained := p.Y.Size, p.C.Size > 0
	kinks := p.Kinks()
	p.rough, p.direct = kinks.Elsewhere, p.purpose != Adapting && !constrained && (!p.HasY() || p.ZeroSum())
	for _, c := range p.Constraints {
		p.equality = append(p.equality, slices.Repeat([]bool{c.Equality}, c.Shape.Size())...)
		p.affine = append(p.affine, slices.Repeat([]bool{c.Affine}, c.Shape.Size())...)
	}
	within := p.SetY()
	switch curved := within.Has(layout.Ball) || within.Has(layout.Simplex); {
	case within.Has(layout.Unknown), constrained && n > mostDense, !constrained && curved && (n > mostRecorded || p.rough):
		p.kind, p.rough = byProjection, p.rough || slices.Contains(kinks.AtZero, true)
		return
	case constrained || curved:
		p.kind = bySequence
	}
	for i, v := range within.Vars {
		start, end := p.Y.Offset(i), p.Y.Offset(i)+p.Y.Shape(i).Size()
		if known := layout.Describe(v.Within); known.Kind != layout.Box {
			p.sets = append(p.sets, set{known, v.Name, start, end})
			p.equality, p.affine = append(p.equality, known.Kind == layout.Simplex), append(p.affine, known.Kind == layout.Simplex)
		}
		for j := start; j < end && kinks.AtZero[i]; j++ {
			p.kinks = append(p.kinks, j)
		}
	}
	if within.Binds() || len(p.kinks) > 0 || p.kind == bySequence {
		p.low, p.high = within.Bounds(p.Y)
	}
}

// state writes the rules down.
func (p *Problem) state() {
	y, z, f := p.y, p.z, program.F(p.y)
	// plus adds weights·c to a formula, if there are constraints.
	plus := func(a *program.Scalar, sign float64, weights, y *program.Vector) *program.Scalar {
		if p.C.Size == 0 {
			return a
		}
		return a.Plus(program.Dot(weights, program.C(y)).Scaled(sign))
	}
	ell := func(y *program.Vector) *program.Scalar { return plus(program.G(y), 1, p.nu, y) }
	g, slope := program.G(y), program.Slope(y, z)

	p.rules[startRule] = p.Rule("start").Set(p.gradient, program.Start)
	p.rules[lowerRule] = p.Rule("lower").SetScalar(p.value, g).Set(p.gradient, program.Grad(plus(g, 1, p.nu, y), y))
	if p.C.Size > 0 {
		p.rules[lowerRule].Set(p.c, program.C(y))
		p.rules[normalRule] = p.Rule("normal").Set(p.gradient, program.Grad(program.Dot(p.mu, program.C(y)), y))
		slope = slope.Plus(program.Dot(program.Grad(program.Dot(p.nu, program.C(y)), y), z))
	} else if p.Eta.Size+p.Xi.Size > smallContext {
		p.rules[slopeRule] = p.Rule("slope").Set(p.gradient, program.Grad(g, y))
	}
	p.rules[productRule] = p.Rule("product").Set(p.gradient, program.Grad(slope, y))
	if p.base != y {
		p.rules[productRule] = p.Rule("product").Set(p.gradient, program.Grad(program.Slope(p.base, z), p.base))
	}
	// Random probes misjudge the rare features of sparse rows, whose curvature is far below their neighbours'.
	if p.kind == byDescent && !p.rough && p.HasSparseRows() && p.HasDiagonal() {
		p.rules[diagonalRule] = p.Rule("diagonal").Set(p.gradient, program.Diagonal(y, sparseShare))
	}
	if p.purpose == Adapting {
		return
	}

	objectives := autodiff.Objectives[*program.Vector, *program.Scalar]{F: program.F, G: ell}
	penalty := plus(objectives.L(z, y, p.lambda), -1, p.mu, y)
	switch {
	case p.direct:
		penalty = f
	case p.kind == byProjection: // y* is midway between y and z.
		penalty = plus(plus(objectives.Symmetric(z, y, p.lambda), -0.5, p.mu, y), -0.5, p.mu, z)
	default:
		p.rules[implicitRule] = p.Rule("implicit").Set(p.whole, program.Grad(plus(f.Minus(slope), -1, p.mu, y), program.X))
	}
	p.rules[upperRule] = p.Rule("upper").SetScalar(p.value, f).Set(p.gradient, program.Grad(f, y))
	p.rules[penaltyRule] = p.Rule("penalty").Set(p.u, program.Grad(penalty, program.X))
}

// compile leaves the second-order rules until they are needed, unless they are the first choice.
func (p *Problem) compile() error {
	together := func(rules ...rule) error {
		var stated []*program.Rule
		for _, r := range rules {
			if p.rules[r] != nil {
				stated = append(stated, p.rules[r])
			}
		}
		return program.Compile(stated...)
	}
	if p.purpose == Scoring && p.rules[implicitRule] != nil && p.HasSecondOrder() {
		err := together(startRule, lowerRule, slopeRule, normalRule, upperRule, diagonalRule, productRule, implicitRule)
		if !errors.Is(err, program.ErrNoSecondOrder) {
			p.exact, p.exactFirst = func() error { return nil }, true
			return err
		}
	}
	p.exact = sync.OnceValue(func() error {
		if !p.HasSecondOrder() {
			return program.ErrNoSecondOrder
		}
		return together(productRule, implicitRule)
	})
	return together(startRule, lowerRule, slopeRule, normalRule, upperRule, diagonalRule, penaltyRule)
}

// Width is how many contexts are worth solving side by side.
func (p *Problem) Width() int {
	const fewest = 8 // Fewer do not repay the switching between them.
	// A matrix outside its op's domain fails every lane of a rule.
	if lanes := p.rules[lowerRule].Lanes(); lanes >= fewest && p.rules[slopeRule] == nil && p.kind == byDescent && !p.HasDomain() {
		return lanes
	}
	return 1
}
