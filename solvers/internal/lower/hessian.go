package lower

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/numeric"
	"github.com/csbo/csbo/internal/program"
)

const (
	// difference is the length of a one-sided difference as a share of y's size, near the root of the rounding.
	difference = 1e-7
	// shortestSpan is the share of that length below which only rounding would be left.
	shortestSpan = 1e-3
	// These are the shares of an element's own curvature that differences, and exact products, cannot tell from 0.
	flatToDifferences, flatToProducts = 1e-6, 1e-12
)

// hessian multiplies by ∇²_yy ℓ at a point: by differences of ∇_y ℓ, or once those have failed, by the graph's own products.
type hessian struct {
	*point
	// header and diagonal are the record's. The diagonal is g's curvature in each element, roughly.
	header, diagonal []float64
	// flat says that g was seen not to be strongly convex.
	flat bool
	// matrix is the whole Hessian as it was last formed, and spans are the lengths of its differences.
	matrix, spans, unit []float64
	// ahead and behind are the two parts of a direction that would cross a kink.
	ahead, behind []float64
}

func (h *hessian) isExact() bool { return h.header[exactAt] != 0 }

// becomeExact gives differences up for this context. It reports false if they already were, or there is nothing else.
func (h *hessian) becomeExact() (bool, error) {
	if h.isExact() {
		return false, nil
	}
	if err := h.exact(); errors.Is(err, program.ErrNoSecondOrder) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	h.header[exactAt], h.header[formAt], h.flat = 1, unmeasured, false
	return true, nil
}

// flatShare is the least share of the preconditioner's curvature that a product can show.
func (h *hessian) flatShare() float64 {
	if h.isExact() {
		return flatToProducts
	}
	return flatToDifferences
}

// Multiply sets out to ∇²_yy ℓ·v, with zeros where a bound holds y.
func (h *hessian) Multiply(out, v []float64) error { return h.multiplyOver(out, v, 1) }

// multiplyOver takes any difference over a share of the usual span.
func (h *hessian) multiplyOver(out, v []float64, share float64) (err error) {
	switch {
	case h.isExact():
		err = h.multiply(h.y, h.prices, v)
		copy(out, h.result)
	case h.split(v):
		err = errors.Join(h.differenceAlong(h.ahead, h.ahead, share), h.differenceAlong(h.behind, h.behind, share))
		floats.SubTo(out, h.ahead, h.behind)
	default:
		err = h.differenceAlong(out, v, share)
	}
	h.mask(out)
	return err
}

func (h *hessian) differenceAlong(out, v []float64, share float64) error {
	span := share * h.span(v, 1)
	kernel.Best().AddScaled(h.at, h.y, span, v)
	err := h.differentiate(h.prices)
	numeric.Difference(out, h.result, h.slope, span)
	return err
}

// split reports whether a difference along v would cross a kink, whose jump is no curvature.
// It then writes v as ahead − behind, neither of which does.
func (h *hessian) split(v []float64) (crosses bool) {
	if len(h.kinks) == 0 {
		return false
	}
	span := shortestSpan * h.usualSpan(v)
	for _, i := range h.kinks {
		if h.y[i]*v[i] >= 0 || math.Abs(h.y[i]) >= span*math.Abs(v[i]) {
			continue
		}
		if !crosses {
			crosses, h.ahead, h.behind = true, append(h.ahead[:0], v...), append(h.behind[:0], make([]float64, len(v))...)
		}
		h.ahead[i], h.behind[i] = 0, -v[i]
	}
	return crosses
}

// usualSpan is the multiple of v that moves y by the share difference of its size.
func (h *hessian) usualSpan(v []float64) float64 {
	energy, squared := h.energy(h.diagonal), numeric.Weighted(v, h.diagonal)
	if squared == 0 {
		return 1
	}
	if !(energy > tiny) {
		energy = floats.Sum(h.diagonal)
	}
	return difference * math.Sqrt(energy/squared)
}

// span is the multiple of v over which to take a difference, in the direction of the sign.
// It stops short of a bound, unless that would leave only rounding.
func (h *hessian) span(v []float64, sign float64) float64 {
	usual := h.usualSpan(v)
	span := usual
	for i := range h.floor {
		if sign*v[i] > 0 {
			span = min(span, (h.ceiling[i]-h.y[i])/math.Abs(v[i]))
		} else if v[i] != 0 {
			span = min(span, (h.y[i]-h.floor[i])/math.Abs(v[i]))
		}
	}
	return max(span, shortestSpan*usual)
}

// form measures the whole matrix, column by column, and its diagonal.
func (h *hessian) form() error {
	// A difference is taken again if the curvature shows that its span was far off.
	const passes, offBy = 3, 1e3
	n := h.Y.Size
	if h.matrix == nil {
		h.matrix, h.spans, h.unit = make([]float64, n*n), make([]float64, n), make([]float64, n)
	}
	known := h.header[formAt] != unmeasured
	clear(h.spans)
	for pass, again := 0, true; pass < passes && again; pass++ {
		energy := h.energy(h.diagonal)
		again = false
		for j, old := range h.spans {
			span := h.idealSpan(j, energy, known)
			if pass > 0 && h.diagonal[j] == 0 {
				span = old * offBy * offBy
			}
			if span < offBy*old && span*offBy > old {
				continue
			}
			h.spans[j], again = span, !h.isExact()
			if err := h.formColumn(j); err != nil {
				return err
			}
		}
		known = true
	}
	h.fillDiagonal()
	return nil
}

// idealSpan is the length of a difference in element j. With no curvature known, it is a share of the element, or of 1.
func (h *hessian) idealSpan(j int, energy float64, known bool) float64 {
	// The change must also stand out from the rounding of the gradient.
	const ofGradient = 1e-2
	span := difference * math.Abs(h.y[j])
	if d := h.diagonal[j]; known {
		span = max(span, difference*math.Sqrt(energy/d), ofGradient*difference*math.Abs(h.slope[j])/d)
	}
	if !(span > tiny && numeric.Finite(span)) {
		return difference
	}
	return span
}

func (h *hessian) formColumn(j int) (err error) {
	column := h.matrix[j*h.Y.Size:][:h.Y.Size]
	if h.isExact() {
		h.unit[j] = 1
		err = h.multiply(h.y, h.prices, h.unit)
		h.unit[j] = 0
		copy(column, h.result)
	} else {
		copy(h.at, h.y)
		span := h.shift(j, h.spans[j])
		err = h.differentiate(h.prices)
		numeric.Difference(column, h.result, h.slope, span)
	}
	if !numeric.Finite(floats.Sum(column)) {
		clear(column)
	}
	h.diagonal[j] = math.Abs(column[j])
	return err
}

// shift moves element i of h.at from y by about span, within the bounds, and returns how far.
func (h *hessian) shift(i int, span float64) float64 {
	y := h.y[i]
	if h.at[i] = y + span; h.floor != nil {
		if y+span > h.ceiling[i] {
			span = -span
		}
		h.at[i] = min(max(y+span, h.floor[i]), h.ceiling[i])
	}
	return h.at[i] - y
}

// fillDiagonal gives elements with no curvature one that lets a step go far.
func (h *hessian) fillDiagonal() {
	const far = 1e3
	if floats.Min(h.diagonal) > 0 {
		return
	}
	size := floats.Norm(h.y, math.Inf(1))
	if !(size > tiny) {
		size = 1
	}
	guess := floats.Norm(h.slope, math.Inf(1)) / (far * size)
	if guess == 0 {
		guess = max(floats.Max(h.diagonal), 1)
	}
	for i, d := range h.diagonal {
		if d == 0 {
			h.diagonal[i] = guess
		}
	}
}
