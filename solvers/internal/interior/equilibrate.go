package interior

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/numeric"
)

const (
	// ruizPasses is enough, since each halves the logarithm of a norm.
	ruizPasses = 5
	// negligible is the share of its terms under which a sum is taken for rounding.
	negligible = 1e-12
	// noiseShare is some hundreds of rounding units.
	noiseShare = 1e-13
)

// equilibrate chooses scales under which the KKT matrix's rows, the solution and its multipliers are
// all about 1. Each is a power of two, so scaling rounds nothing. The model must be unscaled, and at z.
func (m *model) equilibrate(z []float64, stretch float64) {
	m.ruiz(0)
	primal, dual := m.typicalSizes(z, stretch)
	m.ruiz(primal / dual)
	for j, scale := range m.column {
		m.column[j] = powerOfTwo(scale * primal)
	}
	for i, scale := range m.row {
		m.row[i] = powerOfTwo(scale / primal)
		if j, a, ok := m.bound(i); ok && a != 0 {
			m.row[i] = powerOfTwo(1 / math.Abs(a*m.column[j]))
		}
	}
	m.cost = powerOfTwo(1 / (primal * dual))
}

func powerOfTwo(v float64) float64 {
	if v == 0 {
		return 0
	}
	_, exponent := math.Frexp(v * math.Sqrt2)
	return math.Ldexp(0.5, exponent)
}

// ruiz divides each row and column of [cost·H Jᵀ; J 0] by the root of its largest entry, again and again (Ruiz, 2001).
// Bounds are left out, since they say nothing of a variable's unit. The rows of a cone keep one scale.
func (m *model) ruiz(cost float64) {
	for range ruizPasses {
		for j, scale := range m.column {
			index, value := m.hessian.Row(j)
			norm := 0.0
			for e := 0; cost > 0 && e < len(index); e++ {
				if size := math.Abs(value[e]) * m.column[index[e]]; size > norm {
					norm = size
				}
			}
			m.columnNorm[j] = cost * scale * norm
		}
		for i, scale := range m.row {
			m.rowNorm[i] = 0
			if _, _, ok := m.bound(i); ok {
				continue
			}
			index, value := m.jacobian.Row(i)
			for e, j := range index {
				size := math.Abs(value[e]) * scale * m.column[j]
				if size > m.rowNorm[i] {
					m.rowNorm[i] = size
				}
				if size > m.columnNorm[j] {
					m.columnNorm[j] = size
				}
			}
		}
		at := m.firstCone()
		for _, size := range m.Cones {
			fill(m.rowNorm[at:at+size], floats.Max(m.rowNorm[at:at+size]))
			at += size
		}
		divideByRoots(m.column, m.columnNorm)
		divideByRoots(m.row, m.rowNorm)
	}
}

func divideByRoots(scales, norms []float64) {
	for i, norm := range norms {
		if norm > 0 {
			scales[i] /= math.Sqrt(norm)
		}
	}
}

// typicalSizes guesses those of z and of ∇g at the solution, under the scales so far. The rows that 0
// breaks say how large z must be. Without any, z goes as far as g's curvature or the nearer limits let it.
func (m *model) typicalSizes(z []float64, stretch float64) (primal, dual float64) {
	var forced, limits, slopes, curvatures magnitudes
	for i, scale := range m.row {
		index, value := m.jacobian.Row(i)
		intercept, terms := m.constraints[i], 0.0
		for e, j := range index {
			intercept, terms = intercept-value[e]*z[j], terms+math.Abs(value[e]*z[j])
		}
		if j, a, ok := m.bound(i); ok && a != 0 {
			scale = 1 / math.Abs(a*m.column[j])
		}
		switch {
		case math.Abs(intercept) <= negligible*terms:
		case intercept > 0 || i < m.Equalities:
			forced.add(intercept * scale)
		default:
			limits.add(intercept * scale)
		}
	}
	for j, scale := range m.column {
		slopes.add(m.gradient[j] * scale)
		index, value := m.hessian.Row(j)
		for e, other := range index {
			if int(other) == j {
				curvatures.add(value[e] * scale * scale)
			}
		}
	}
	slope, curvature := slopes.quantile(0.5), curvatures.quantile(0.5)
	// Data that should be 0 often hold the rounding of larger numbers.
	noise := noiseShare * max(forced.quantile(1), limits.quantile(0.5))
	forced.dropBelow(noise)
	limits.dropBelow(noise)
	primal = stretch * firstPositive(forced.quantile(0.75), min(limits.quantile(0.25), slope/curvature), limits.quantile(0.25), slope/curvature)
	return primal, firstPositive(max(slope, curvature*primal))
}

// firstPositive returns the first that is positive and finite, or else 1.
func firstPositive(guesses ...float64) float64 {
	for _, v := range guesses {
		if v > 0 && numeric.Finite(v) {
			return v
		}
	}
	return 1
}

// magnitudes counts numbers other than 0 by their binary exponents.
type magnitudes struct {
	counts [2 * farthestExponent]int32
	total  int32
}

const farthestExponent = 200

func (m *magnitudes) add(v float64) {
	if v != 0 {
		_, exponent := math.Frexp(v)
		m.counts[min(max(exponent+farthestExponent, 0), len(m.counts)-1)]++
		m.total++
	}
}

func (m *magnitudes) dropBelow(least float64) {
	for k := 0; k < len(m.counts) && math.Ldexp(0.5, k-farthestExponent) < least; k++ {
		m.counts[k], m.total = 0, m.total-m.counts[k]
	}
}

// quantile is right to within a factor of two, and is 0 of no numbers.
func (m *magnitudes) quantile(share float64) float64 {
	seen := int32(0)
	for k, count := range m.counts {
		if seen += count; seen > 0 && float64(seen) >= share*float64(m.total) {
			return math.Ldexp(0.5, k-farthestExponent)
		}
	}
	return 0
}
