package lower

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/numeric"
)

// residuals say how far a point is from y*. None depends on the units of g, or of any element of y.
type residuals struct {
	// step is the largest element of Newton's step, as a share of that element's size.
	step float64
	// gradient is ‖∇_y ℓ‖ over ‖∇_y g‖ at y's start. It sees through an offset in y, as step does through a steep start.
	gradient float64
	// violation is the most by which a constraint is broken, as a share of its terms.
	violation float64
	// gap is the duality gap, as a share of g's terms. The interior-point method measures it in the place of step.
	gap float64
	// rounded says that rounding keeps further steps from lowering them.
	rounded bool
}

const (
	// roundedTolerance is asked of residuals that cannot fall further. It is the rounding at a condition of 10¹⁰.
	roundedTolerance = 1e-5
	// roundingShare is the square of the share of a vector's terms that their sum loses to rounding.
	roundingShare = 1e-26
)

// unsolved are the residuals of a point at which none could be measured.
var unsolved = residuals{step: math.Inf(1)}

// meet is the one test of whether a lower level is solved.
func (r residuals) meet(tolerance float64) bool {
	if r.rounded {
		tolerance = max(tolerance, roundedTolerance)
	}
	return r.step <= tolerance && r.gradient <= tolerance && r.violation <= tolerance && r.gap <= tolerance
}

// gauge measures the residuals at a point.
type gauge struct {
	*hessian
	sizes []float64
}

// measure takes Newton's step, the part of ∇_y ℓ that no bound takes up, and the part of ∇_y g that the constraints take up, or nil.
// Only where rounding has ended the solve may g's value or the way travelled stand in for y's size, since either can be vast.
func (g *gauge) measure(step, rest, pull []float64, rounded bool) residuals {
	var squaredRest, squaredPull, travelled float64
	g.sizes = g.sizes[:0]
	size := numeric.Weighted(g.y, g.diagonal)
	for i, d := range g.diagonal {
		squaredRest, travelled = squaredRest+rest[i]*rest[i]/d, travelled+d*(g.y[i]-g.origin[i])*(g.y[i]-g.origin[i])
		if pull != nil {
			squaredPull += pull[i] * pull[i] / d
		}
		if own := d * g.y[i] * g.y[i]; own > roundingShare*size {
			g.sizes = append(g.sizes, own)
		}
	}
	// One stiff element can hold nearly all of the size, so each is held to its own and to the median one's.
	typical := 0.0
	if len(g.sizes) > 0 {
		typical = numeric.Median(g.sizes)
	}
	r := residuals{rounded: rounded}
	if norm := floats.Norm(rest, 2); norm != 0 {
		r.gradient = norm / max(g.firstNorm, floats.Norm(pull, 2), norm)
	}
	if rounded {
		const inRounding = roundingShare / (roundedTolerance * roundedTolerance)
		typical = max(typical, inRounding*(squaredPull+travelled))
		if !g.rough { // A step across a kink fails too, and is no rounding.
			typical = max(typical, math.Abs(g.g))
		}
		if squaredRest <= roundingShare*(g.energy(g.diagonal)+squaredPull+travelled) {
			r.gradient = 0
		}
	} else if size <= roundingShare*roundingShare*travelled { // y* is 0, which no step comes within a share of.
		typical = roundingShare * travelled
	}
	for i, d := range step {
		if d != 0 {
			r.step = max(r.step, math.Abs(d)/(math.Abs(g.y[i])+math.Sqrt(typical/g.diagonal[i])))
		}
	}
	return r
}
