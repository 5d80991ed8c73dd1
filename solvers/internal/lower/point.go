package lower

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/numeric"
)

// point is the iterate of a solve. Its vectors follow y's packed layout.
type point struct {
	*oracle
	// y is in the record's memory. g, slope and c are g, ∇_y ℓ and c there, for the multipliers in prices.
	y                []float64
	g                float64
	slope, c, prices []float64
	// origin is where the solve began, and firstNorm is ‖∇_y g‖ at y's declared start, or 0 if that is not known.
	origin    []float64
	firstNorm float64
	// floor and ceiling are the bounds within the present orthant. free is 0 where one holds y, and 1 elsewhere.
	// All are nil if y has no bounds.
	floor, ceiling, free []float64
}

func newPoint(o *oracle) *point {
	n, m := o.Y.Size, len(o.equality)
	p := &point{oracle: o, slope: kernel.Alloc(n), origin: kernel.Alloc(n), c: make([]float64, m), prices: make([]float64, m)}
	if o.low != nil {
		p.floor, p.ceiling, p.free = kernel.Alloc(n), kernel.Alloc(n), kernel.Alloc(n)
	}
	return p
}

// begin stays at y if that is a warm start at which g is finite, and else goes to y's declared start.
// It reports whether it stayed. measureStart asks for firstNorm in either case.
func (p *point) begin(warm, measureStart bool) (stayed bool, err error) {
	clear(p.prices)
	p.firstNorm = 0
	if warm {
		copy(p.origin, p.y)
		if measureStart {
			if err := p.moveToStart(); err != nil {
				return false, err
			}
			copy(p.y, p.origin)
		}
		if err := p.enter(); !errors.Is(err, ErrNotFinite) {
			return true, err
		}
	}
	err = p.moveToStart()
	copy(p.origin, p.y)
	return false, err
}

// placeAtStart sets y to its declared start, and evaluates nothing.
func (p *point) placeAtStart() error {
	if err := p.run(startRule); err != nil {
		return err
	}
	copy(p.y, p.result)
	return p.project(p.y)
}

func (p *point) moveToStart() error {
	if err := p.placeAtStart(); err != nil {
		return err
	}
	err := p.enter()
	p.firstNorm = floats.Norm(p.slope, 2)
	return err
}

// enter evaluates g at y, on the near side of any kink.
func (p *point) enter() error {
	p.chooseOrthant()
	copy(p.at, p.y)
	if err := p.evaluate(p.prices); err != nil {
		return err
	}
	p.accept()
	switch {
	case p.outside != nil:
		return fmt.Errorf("%w: %w", ErrNotFinite, p.outside)
	case !numeric.Finite(floats.Sum(p.c)):
		return notFiniteError{p.constraintName(max(kernel.Best().FirstNonFinite(p.c), 0))}
	case !numeric.Finite(p.g) || kernel.Best().FirstNonFinite(p.slope) >= 0:
		return ErrNotFinite
	}
	return nil
}

// notFiniteError is an [ErrNotFinite] that blames g or a constraint by name.
type notFiniteError struct{ name string }

func (e notFiniteError) Error() string {
	return e.name + " or its gradient is not finite at y's start: give y an Init inside its domain"
}

func (notFiniteError) Is(target error) bool { return target == ErrNotFinite }

// accept moves the point to the last evaluation.
func (p *point) accept() {
	p.g = *p.resultValue
	copy(p.y, p.at)
	copy(p.slope, p.result)
	copy(p.c, p.constraints)
}

// energy is the squared size of y in g's own measure, Σ Hᵢᵢyᵢ² + |g|. The second term stands in where y is near 0.
func (p *point) energy(diagonal []float64) float64 {
	sum := math.Abs(p.g)
	if p.free == nil {
		return sum + numeric.Weighted(p.y, diagonal)
	}
	for i, y := range p.y {
		if p.isFree(i) {
			sum += diagonal[i] * y * y
		}
	}
	return sum
}

func (p *point) isFree(i int) bool { return p.free == nil || p.free[i] != 0 }
