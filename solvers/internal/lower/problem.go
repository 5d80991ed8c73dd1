// Package lower solves one context's lower level, and finds its hypergradient.
//
// A [Solver] evaluates g through an oracle, behind which lanes and blocks of rows hide. Its method is descent where y is
// free or in a box, sequential quadratic programming under a few other constraints, or projected gradients in a set that
// is known only by its projection. Large and kinked programmes, and those that stall, go to the interior-point method.
// Each method returns the residuals at its last point,
// and those alone decide whether it is solved.
package lower

import (
	"errors"
	"slices"
	"sync"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/interior"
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
	lowerRule                // value = g, gradient = ∇_y ℓ, and c or square = ∇²_yy g
	slopeRule                // gradient = ∇_y g, where g itself would add to the cost
	normalRule               // gradient = ∇_y μ·c
	levelRule                // r and the sizes of its terms
	upperRule                // value = f, and the gradients of f + w·r in y and in the prices
	productRule              // gradient = ∇²_yy ℓ·z
	diagonalRule             // gradient = the diagonal of ∇²_yy g
	penaltyRule              // u = ∇F, from the paper's ∇_x L
	implicitRule             // whole = ∇F, from ∇²_xy ℓ·z
	ruleCount
)

// sparseShare is how much of the curvature from sparse rows goes into the diagonal preconditioner. That part has low rank, and
// all of it would spread the eigenvalues that a ridge clusters. LIBLINEAR mixes likewise (Hsia, Chiang and Lin, 2018).
const sparseShare = 0.1

// These are the most numbers in the data of contexts that run side by side, and in what f and g compute from it.
// Such contexts all use one rule, so that none waits.
const smallContext, smallValues = 1024, 2048

// Problem is a compiled lower level. It is safe for concurrent use.
type Problem struct {
	*program.Program
	// Cycles estimates the time of one ∇_y g.
	Cycles int

	// u may be sparse, and is whole if it cannot be.
	y, z, gradient, u, whole, nu, mu, c *program.Vector
	r, terms, w, inPrices, square       *program.Vector
	// base is where products with the Hessian are taken. It is y, unless it pays to keep what they share.
	base          *program.Vector
	value, lambda *program.Scalar
	rules         [ruleCount]*program.Rule
	// exact compiles the second-order rules at its first call. It returns [program.ErrNoSecondOrder] if there are none.
	exact func() error
	// compileRest compiles what a method on the graph does without, if one comes first.
	compileRest func() error
	// exactFirst says that differences are not even tried.
	exactFirst bool

	purpose Purpose
	storage Storage
	choice
	// byNewton says that Newton's method comes before descent, and quadraticG that the graph proves g quadratic in y.
	byNewton, quadraticG bool
	// lasso is set if the active-set method comes first.
	lasso *program.Lifted
	// shape is that of the lifted programme, which must exist.
	shape func() *interior.Shape
	// direct says that ∇F is ∇_x f at y*, and rough that ∇_y g may jump at places other than kinks.
	direct, rough bool
	// priced says that f reads a multiplier.
	priced bool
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

// NewProblem compiles a model.
func NewProblem(m *program.Model, purpose Purpose, storage Storage) (*Problem, error) {
	p, resident := &Problem{Program: program.New(m.ForSolving(storage != Streamed)), purpose: purpose, storage: storage}, storage == Whole
	p.priced = m.ReadsPrices()
	p.describe(resident)
	p.y, p.z, p.gradient = p.LikeY("y"), p.LikeY("z"), p.LikeY("gradient")
	if p.base = p.y; purpose == Scoring && resident && p.HasSparseRows() && p.C.Size == 0 {
		p.base = p.SteadyLikeY("base")
	}
	p.whole = p.LikeX("whole")
	if p.u = p.whole; purpose == TrainingSparsely && resident && p.kind != byProjection && !p.onGraph() && p.IndexesX() {
		p.u = p.ResultIfLarge("u")
	}
	p.value, p.lambda = p.Scalar("value"), p.Scalar("lambda")
	p.nu, p.mu, p.c = p.LikeC("nu"), p.LikeC("mu"), p.LikeC("c")
	p.r, p.terms, p.w, p.inPrices = p.LikeR("r"), p.LikeR("terms"), p.LikeR("w"), p.LikeC("in prices")
	if p.byNewton {
		p.square, p.FewRuns = p.Square("hessian"), true
	}
	p.state()
	if err := p.compile(); err != nil {
		return nil, err
	}
	cycles, err := program.Cycles(p.rules[lowerRule])
	p.Cycles = slices.Max(append(cycles, 1))
	return p, err
}

// describe chooses the method.
func (p *Problem) describe(resident bool) {
	constrained := p.C.Size > 0
	kinks := p.Kinks()
	p.rough, p.direct = kinks.Elsewhere, p.purpose != Adapting && !constrained && (!p.HasY() || p.ZeroSum())
	for _, c := range p.Constraints {
		p.equality = append(p.equality, slices.Repeat([]bool{c.Equality}, c.Shape.Size())...)
		p.affine = append(p.affine, slices.Repeat([]bool{c.Affine}, c.Shape.Size())...)
	}
	within := p.SetY()
	p.choice, p.shape = choose(p.Model, kinks), sync.OnceValue(func() *interior.Shape { return newShape(p.Lifted()) })
	p.interiorFirst, p.interiorNext = p.interiorFirst && resident, p.interiorNext && resident
	if resident {
		p.lasso = wideLasso(p.Model, kinks)
	}
	if p.kind == byProjection {
		if p.rough = kinks.Sharp(); p.interiorNext && p.Lifted() != nil {
			p.low, p.high = within.Bounds(p.Y)
		}
		return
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
	} else if resident && !kinks.Any() && p.HasY() {
		p.quadraticG = p.Quadratic()
		p.byNewton = suitsNewton(p.Model, p.purpose)
	}
}

// onGraph reports whether the first method reads g's structure from the graph, and so needs few of the rules.
func (p *Problem) onGraph() bool { return p.interiorFirst || p.lasso != nil }

// state writes the rules down.
func (p *Problem) state() {
	y, z := p.y, p.z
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
	if p.byNewton {
		p.rules[lowerRule].Set(p.square, program.Hessian(y))
	} else if p.C.Size > 0 {
		p.rules[lowerRule].Set(p.c, program.C(y))
		p.rules[normalRule] = p.Rule("normal").Set(p.gradient, program.Grad(program.Dot(p.mu, program.C(y)), y))
		slope = slope.Plus(program.Dot(program.Grad(program.Dot(p.nu, program.C(y)), y), z))
	} else if p.Eta.Size+p.Xi.Size > smallContext || p.SampleNumbers() > smallValues {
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

	upper := func(y *program.Vector) *program.Scalar {
		if y = program.Priced(y, p.nu); p.R.Size > 0 {
			return program.F(y).Plus(program.Dot(p.w, program.R(y)))
		}
		return program.F(y)
	}
	f, objectives := upper(y), autodiff.Objectives[*program.Vector, *program.Scalar]{F: upper, G: ell}
	value := f
	if p.R.Size > 0 {
		r := program.R(program.Priced(y, p.nu))
		value, p.rules[levelRule] = program.F(program.Priced(y, p.nu)), p.Rule("levels").Set(p.r, r).Set(p.terms, program.Terms(r))
	}
	penalty := plus(objectives.L(z, y, p.lambda), -1, p.mu, y)
	switch {
	case p.direct:
		penalty = f
	case p.kind == byProjection: // y* is midway between y and z.
		penalty = plus(plus(objectives.Symmetric(z, y, p.lambda), -0.5, p.mu, y), -0.5, p.mu, z)
	default:
		p.rules[implicitRule] = p.Rule("implicit").Set(p.whole, program.Grad(plus(f.Minus(slope), -1, p.mu, y), program.X))
	}
	p.rules[upperRule] = p.Rule("upper").SetScalar(p.value, value).Set(p.gradient, program.Grad(f, y))
	if p.priced {
		p.rules[upperRule].Set(p.inPrices, program.Grad(f, p.nu))
	}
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
		if stated == nil {
			return nil
		}
		return program.Compile(stated...)
	}
	p.compileRest = func() error { return nil }
	if p.purpose == Scoring && !p.onGraph() && p.rules[implicitRule] != nil && p.HasSecondOrder() {
		err := together(startRule, lowerRule, slopeRule, normalRule, levelRule, upperRule, diagonalRule, productRule, implicitRule)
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
	if p.onGraph() {
		p.compileRest = sync.OnceValue(func() error { return together(slopeRule, normalRule, diagonalRule, penaltyRule) })
		return together(startRule, lowerRule, levelRule, upperRule)
	}
	return together(startRule, lowerRule, slopeRule, normalRule, levelRule, upperRule, diagonalRule, penaltyRule)
}

// Width is how many contexts are worth solving side by side.
func (p *Problem) Width() int {
	const fewest = 8 // Fewer do not repay the switching between them.
	// A matrix outside its op's domain fails every lane of a rule.
	if lanes := p.rules[lowerRule].Lanes(); (lanes >= fewest || p.byNewton) && p.rules[slopeRule] == nil && p.kind == byDescent && !p.onGraph() && !p.HasDomain() {
		return lanes
	}
	return 1
}
