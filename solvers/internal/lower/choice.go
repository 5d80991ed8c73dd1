package lower

import (
	"github.com/csbo/csbo/internal/compiler/proof"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/program"
)

type kind int

// The kinds of method that work through the oracle. The interior-point method comes before or after any of them.
const (
	byDescent kind = iota
	bySequence
	byProjection
)

// Sizes of y.
const (
	// mostSmall is about where a sparse factor overtakes the dense active-set method.
	mostSmall = 64
	// Up to these, Newton's method overtakes descent on a quadratic, and on a g that needs a new Hessian at each step.
	mostQuadratic, mostNewton = 128, 24
	// Above mostRecorded a dense matrix is not kept in a record, and above mostDense it is not formed at all.
	mostRecorded, mostDense = 400, 2000
)

// choice is how a lower level is solved.
type choice struct {
	kind kind
	// interiorFirst says that kind serves only the contexts in which a kink has a negative weight.
	// interiorNext says that the interior-point method may take over where kind fails.
	interiorFirst, interiorNext bool
}

// choose is the one place where the graph and the sizes decide the method.
func choose(m *program.Model, kinks proof.Kinks) choice {
	n, constrained, within := m.Y.Packed().Size, m.C.Size > 0, m.SetY()
	curved := within.Has(layout.Ball) || within.Has(layout.Simplex)
	c := choice{interiorNext: constrained || curved || kinks.Sharp() || m.SetsLinearCosts()}
	switch {
	case within.Has(layout.Unknown), constrained && n > mostDense, !constrained && curved && (n > mostRecorded || kinks.Elsewhere):
		c.kind = byProjection
	case constrained || curved:
		c.kind = bySequence
	}
	// A linear programme has no curvature for the dense method's model.
	large := constrained && (n > mostSmall || m.Linear()) || curved && n > mostRecorded
	if !large && !kinks.Elsewhere && !m.ReadsPrices() { // Only its adjoint takes ∂f/∂ν.
		return c
	}
	switch l := m.Lifted(); {
	case l == nil:
	case !l.Smooth: // It has no more hope than the others on a kink that is not convex, but it has room for a large y.
		c.interiorFirst = constrained && n > mostDense
	default: // A large set is quick to project on, which matters where the Hessian must be formed at every step.
		c.interiorFirst = constrained || kinks.Elsewhere || l.Quadratic
	}
	return c
}

// suitsNewton takes a model whose y is free and whose g is smooth. Only a score may take second derivatives from the start.
func suitsNewton(m *program.Model, purpose Purpose) bool {
	n := m.Y.Packed().Size
	small := m.Quadratic() && n <= mostQuadratic || purpose == Scoring && n <= mostNewton && m.StronglyConvex()
	return small && !m.HasSparseRows() && m.HasHessian()
}

// wideLasso returns the regression, if y is free and g is a quadratic with convex kinks at 0 whose linear model has few rows.
// Descent is slow there, since the Hessian on the support is all but singular.
func wideLasso(m *program.Model, kinks proof.Kinks) *program.Lifted {
	n := m.Y.Packed().Size
	if n <= mostSmall || m.C.Size > 0 || m.SetY().Binds() || !kinks.Sharp() || kinks.Elsewhere || kinks.Rounded {
		return nil
	}
	if l := m.Lifted(); l == nil || !l.Smooth || !l.Quadratic {
		return nil
	}
	if r := m.Regression(); r != nil && r.Size-n <= 2*n {
		return r
	}
	return nil
}

// Divisible reports whether a model loses no method, and no sparse gradient, if its rows come in blocks.
func Divisible(m *program.Model) bool {
	direct := m.HasY() && m.Quadratic() && m.Y.Packed().Size <= mostQuadratic
	return !direct && !choose(m, m.Kinks()).interiorNext && !m.HasSparseRows() && !m.IndexesX()
}

// ByInterior reports whether a model goes to the interior-point method, which solves convex kinks exactly, and needs all of a context's rows at once.
func ByInterior(m *program.Model) bool { return m.HasY() && choose(m, m.Kinks()).interiorFirst }
