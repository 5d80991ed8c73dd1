// Package lower solves one context's lower level to a tolerance, and finds its
// hypergradient. Auto, the yardstick and the adapter share it.
//
// y is found by preconditioned L-BFGS where it is free or in a box, by
// sequential quadratic programming under other constraints, and by projected
// gradients in a set that is known only by its projection.
package lower

import (
	"errors"
	"math"
	"slices"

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
	// Training takes only gradients of f and g, and their one-sided differences.
	Training
	// TrainingSparsely also keeps ∇F as the rows that gathers read, if the problem is then [program.Program.Sparse].
	TrainingSparsely
	// Scoring takes exact products with g's Hessian, or else central differences.
	Scoring
)

type rule int

// The rules. Lanes that wait for different ones are served in this order.
const (
	startRule    rule = iota // gradient = y's start
	lowerRule                // value = g, gradient = ∇_y ℓ and c, where ℓ = g + ν·c
	slopeRule                // gradient = ∇_y g, where g itself would add to the cost
	normalRule               // gradient = ∇_y μ·c
	upperRule                // value = f and gradient = ∇_y f
	productRule              // gradient = ∇²_yy g·z
	estimateRule             // u = the hypergradient
	ruleCount
)

type method int

const (
	quasiNewton method = iota
	sequential
	projected
)

// Sizes of y above which a dense matrix costs more than it saves.
const (
	mostDense       = 400
	mostConstrained = 2000
)

// smallContext is the most numbers in the data of contexts that run side by side. They all use one rule, so that none waits.
const smallContext = 1024

// Problem is a compiled lower level. It is safe for concurrent use.
type Problem struct {
	*program.Program
	// Cycles estimates the time of one ∇_y g.
	Cycles int

	y, z, gradient, u, nu, mu, c *program.Vector
	value, lambda                *program.Scalar
	rules                        [ruleCount]*program.Rule

	purpose Purpose
	method  method
	// zeroSum says that ∇F is ∇_x f at y*, and rough that ∇_y g may jump at places other than kinks.
	zeroSum, rough bool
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
	declare := p.LikeX
	if purpose == TrainingSparsely && resident && p.method != projected {
		declare = p.ResultIfLarge
	}
	p.y, p.z, p.gradient, p.u = p.LikeY("y"), p.LikeY("z"), p.LikeY("gradient"), declare("u")
	p.value, p.lambda = p.Scalar("value"), p.Scalar("lambda")
	p.nu, p.mu, p.c = p.LikeC("nu"), p.LikeC("mu"), p.LikeC("c")
	err := p.compile(purpose == Scoring && p.method == quasiNewton)
	if errors.Is(err, program.ErrNoSecondOrder) {
		err = p.compile(false)
	}
	if err != nil {
		return nil, err
	}
	cycles, err := program.Cycles(p.rules[lowerRule])
	p.Cycles = slices.Max(append(cycles, 1))
	return p, err
}

func (p *Problem) describe() {
	n, constrained := p.Y.Size, p.C.Size > 0
	kinks := p.Kinks()
	p.rough, p.zeroSum = kinks.Elsewhere, p.purpose != Adapting && !constrained && p.ZeroSum()
	for _, c := range p.Constraints {
		p.equality = append(p.equality, slices.Repeat([]bool{c.Equality}, c.Shape.Size())...)
		p.affine = append(p.affine, slices.Repeat([]bool{c.Affine}, c.Shape.Size())...)
	}
	within := p.SetY()
	switch curved := within.Has(layout.Ball) || within.Has(layout.Simplex); {
	case within.Has(layout.Unknown), constrained && n > mostConstrained, !constrained && curved && (n > mostDense || p.rough):
		p.method, p.rough = projected, p.rough || slices.Contains(kinks.AtZero, true)
		return
	case constrained || curved:
		p.method = sequential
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
	if within.Binds() || len(p.kinks) > 0 || p.method == sequential {
		p.low, p.high = within.Bounds(p.Y)
	}
}

func (p *Problem) compile(secondOrder bool) error {
	y, z := p.y, p.z
	g := program.G(y)
	objectives, ell := autodiff.Objectives[*program.Vector, *program.Scalar]{F: program.F, G: program.G}, g
	p.rules = [ruleCount]*program.Rule{startRule: p.Rule("start").Set(p.gradient, program.Start), lowerRule: p.Rule("lower")}
	if p.C.Size > 0 {
		objectives.G = func(y *program.Vector) *program.Scalar { return program.G(y).Plus(program.Dot(p.nu, program.C(y))) }
		ell = objectives.G(y)
		p.rules[lowerRule].Set(p.c, program.C(y))
		p.rules[normalRule] = p.Rule("normal").Set(p.gradient, program.Grad(program.Dot(p.mu, program.C(y)), y))
	}
	p.rules[lowerRule].SetScalar(p.value, g).Set(p.gradient, program.Grad(ell, y))

	if p.C.Size == 0 && p.Eta.Size+p.Xi.Size > smallContext {
		p.rules[slopeRule] = p.Rule("slope").Set(p.gradient, program.Grad(g, y))
	}

	if f := program.F(y); p.purpose != Adapting {
		estimate := objectives.L(z, y, p.lambda)
		switch {
		case p.zeroSum:
			estimate = f
		case secondOrder:
			estimate = f.Minus(program.Slope(y, z))
			p.rules[productRule] = p.Rule("product").Set(p.gradient, program.Grad(program.Slope(y, z), y))
		case p.central():
			estimate = objectives.Symmetric(z, y, p.lambda)
		}
		if p.C.Size > 0 {
			held := program.Dot(p.mu, program.C(y))
			if p.central() { // y* is midway.
				held = held.Plus(program.Dot(p.mu, program.C(z))).Scaled(0.5)
			}
			estimate = estimate.Minus(held)
		}
		p.rules[upperRule] = p.Rule("upper").SetScalar(p.value, f).Set(p.gradient, program.Grad(f, y))
		p.rules[estimateRule] = p.Rule("estimate").Set(p.u, program.Grad(estimate, program.X))
	}
	return program.Compile(slices.DeleteFunc(slices.Clone(p.rules[:]), func(r *program.Rule) bool { return r == nil })...)
}

func (p *Problem) central() bool { return p.purpose == Scoring || p.method == projected }

// Lanes is how many contexts are worth solving side by side.
func (p *Problem) Lanes() int {
	const fewest = 8 // Fewer do not repay the switching between them.
	if lanes := p.rules[lowerRule].Lanes(); lanes >= fewest && p.rules[slopeRule] == nil && p.method == quasiNewton {
		return lanes
	}
	return 1
}

// A Record is what a solve leaves for the next: y, v = H⁻¹∇_y f, and a
// preconditioner. It is flat so that it can be saved, and zeros are an empty one.
type Record []float64

// A record begins with the kind of its preconditioner, and the cycles that a better one might have saved.
const (
	kindAt = iota
	wastedAt
	headerSize
)

const (
	unmeasured = iota
	diagonalKind
	denseKind
)

// RecordSize is the length of a record, with room for a dense preconditioner if that is wanted and y is small enough.
func RecordSize(m *program.Model, dense bool) int {
	n := m.Y.Packed().Size
	if dense && n <= mostDense {
		return headerSize + 3*n + n*(n+1)/2
	}
	return headerSize + 3*n
}

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

// NewRecord returns an empty record.
func (p *Problem) NewRecord() Record { return make(Record, RecordSize(p.Model, true)) }

// Solution returns the record's y, which has n elements, and g's curvature in each.
func (r Record) Solution(n int) (y, curvature []float64) {
	return r[headerSize:][:n], r[headerSize+2*n:][:n]
}
