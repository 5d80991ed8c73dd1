package lower

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/internal/numeric"
)

const (
	// fewSteps is what a solve takes with a perfect preconditioner, and coldSteps about what two take with none.
	fewSteps, coldSteps = 2, 24
	// slowSteps of one solve call for a dense preconditioner, whatever it costs.
	slowSteps = 500
	// singularShift is the share of each element's curvature that is added to a singular Hessian.
	singularShift = 1e-3
)

// preconditioner is g's Hessian in y: all of it as a Cholesky factor, or only the scale of each
// element. It is measured again once the steps that a fresh one might have saved have cost
// as much as a measurement does. That never costs more than twice the best choice.
type preconditioner struct {
	*hessian
	// recorded is the record's factor, and is empty if that has no room. spare serves one slow solve instead.
	recorded, spare numeric.Cholesky
	usesSpare       bool
	// steps counts those of this solve since the last measurement.
	steps  int
	scales *numeric.Equilibration
}

func (p *preconditioner) begin(recorded numeric.Cholesky) {
	if p.recorded, p.usesSpare, p.steps = recorded, false, 0; p.rough {
		p.recorded = nil // The curvature on one side of a kink says little of the other.
	}
}

// factor is nil if the preconditioner is diagonal.
func (p *preconditioner) factor() numeric.Cholesky {
	switch {
	case p.usesSpare:
		return p.spare
	case p.header[formAt] == denseForm:
		return p.recorded
	}
	return nil
}

// Precondition sets out to about H⁻¹·v, with zeros where a bound holds y.
func (p *preconditioner) Precondition(out, v []float64) {
	if factor := p.factor(); factor != nil {
		copy(out, v)
		factor.Solve(out)
	} else {
		floats.DivTo(out, v, p.diagonal)
	}
	p.mask(out)
}

// stepCycles and denseCycles estimate the time of a step, and of forming and factoring the whole Hessian.
func (p *preconditioner) stepCycles() float64 {
	const overhead, perElement = 200, 15
	return float64(p.Cycles*p.lanes.Blocks + overhead + perElement*p.Y.Size)
}

func (p *preconditioner) denseCycles() float64 {
	n := float64(p.Y.Size)
	return n*float64(p.Cycles*p.lanes.Blocks) + n*n*(n/8+20)
}

// count takes note of a loop's step, which counts from 0.
func (p *preconditioner) count(step int) {
	if step >= fewSteps {
		p.header[wastedAt] += p.stepCycles()
		p.steps++
	}
}

// wantsDense reports whether the steps so far justify forming the whole Hessian.
func (p *preconditioner) wantsDense() bool {
	wasted := p.header[wastedAt]
	if len(p.recorded) == 0 {
		wasted = float64(p.steps) * p.stepCycles()
	}
	return !p.rough && p.Y.Size <= mostDense && (wasted >= p.denseCycles() || p.steps >= slowSteps)
}

func (p *preconditioner) due() bool {
	// A fresh diagonal saves only a part of the steps.
	const diagonalSteps = 16 * numeric.Probes
	return p.header[formAt] == unmeasured || p.wantsDense() ||
		!p.rough && len(p.recorded) == 0 && !p.usesSpare && p.header[wastedAt] >= diagonalSteps*p.stepCycles()
}

// measure takes the Hessian at the point.
func (p *preconditioner) measure() error {
	if cheap := len(p.recorded) > 0 && p.denseCycles() <= coldSteps*p.stepCycles(); cheap || p.wantsDense() || p.factor() != nil {
		return p.measureDense()
	}
	return p.measureDiagonal()
}

func (p *preconditioner) measureDense() error {
	n := p.Y.Size
	if p.usesSpare = len(p.recorded) == 0; p.usesSpare && p.spare == nil {
		if err := memory.Check(memory.Number*float64(n*n+numeric.CholeskySize(n)), func() (string, string) {
			return fmt.Sprintf("the Hessian of an ill-conditioned g in %d elements of y", n), "set fewer Workers"
		}); err != nil {
			return err
		}
		p.spare = make(numeric.Cholesky, numeric.CholeskySize(n))
	}
	if err := p.form(); err != nil {
		return err
	}
	if p.header[formAt], p.header[wastedAt], p.steps = denseForm, 0, 0; p.usesSpare {
		p.header[formAt] = diagonalForm
	}
	p.flat = !(p.factor().Factor(p.matrix, p.diagonal, p.free, p.flatShare()/100, singularShift) > p.flatShare())
	return nil
}

// computeDiagonal is Jacobi's preconditioner, from the graph.
func (p *preconditioner) computeDiagonal() error {
	copy(p.at, p.y)
	if err := p.run(diagonalRule); err != nil {
		return err
	}
	for i, d := range p.result {
		if p.diagonal[i] = d; !(d > tiny && numeric.Finite(d)) {
			p.diagonal[i] = 0
		}
	}
	p.fillDiagonal()
	p.header[formAt], p.header[wastedAt] = diagonalForm, 0
	return nil
}

func (p *preconditioner) measureDiagonal() error {
	if p.rules[diagonalRule] != nil {
		return p.computeDiagonal()
	}
	if p.header[formAt] == unmeasured {
		for i := range p.diagonal {
			p.diagonal[i] = 1
		}
	}
	seen, err := p.equilibration().Refine(p, p.diagonal)
	if p.flat = !seen && (p.free == nil || floats.Sum(p.free) > 0); p.flat {
		clear(p.diagonal)
		p.fillDiagonal()
	} else if p.rough { // A difference across a kink is no curvature.
		sorted := p.scales.Squares
		copy(sorted, p.diagonal)
		clear(p.diagonal)
		floats.AddConst(numeric.Median(sorted), p.diagonal)
	}
	p.header[formAt], p.header[wastedAt] = diagonalForm, 0
	return err
}

func (p *preconditioner) equilibration() *numeric.Equilibration {
	if p.scales == nil {
		p.scales = numeric.NewEquilibration(p.Y.Size)
	}
	return p.scales
}

// fits reports false if some element's curvature is far below the
// preconditioner's, which would make a long way to y* look short.
func (p *preconditioner) fits() (bool, error) {
	const below = 1e-2
	e := p.equilibration()
	clear(e.Squares)
	for k := range numeric.Probes {
		if err := e.Probe(p, p.diagonal, k); err != nil {
			return false, err
		}
		least := math.Inf(1)
		for i, square := range e.Squares {
			if p.isFree(i) {
				least = min(least, square)
			}
		}
		if least >= below*below {
			return true, nil
		}
	}
	return false, nil
}

// solveSystem runs conjugate gradients, which the caller has begun, and reports whether their
// squared residual has come down to the goal. It measures the preconditioner again when that is due.
func (p *preconditioner) solveSystem(cg *numeric.CG, v []float64, goal float64, steps int) (bool, error) {
	for step := 0; step < steps && cg.Squared > goal && !cg.Flat; step++ {
		if err := cg.Step(p, v, p.flatShare()); err != nil {
			return false, err
		}
		if p.count(step); cg.Squared > goal && p.wantsDense() {
			share := goal / cg.Squared
			if err := p.measure(); err != nil {
				return false, err
			}
			cg.Restart(p)
			goal = share * cg.Squared
		}
	}
	return cg.Squared <= goal, nil
}
