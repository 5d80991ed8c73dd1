package lower

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// The preconditioner is g's Hessian in y, from differences of ∇_y g: all of it as a Cholesky factor,
// or only the scale of each element. It is measured again once the steps that a fresh one might have
// saved have cost as much as a measurement does. That never costs more than twice the best choice.

const (
	// difference is the length of a one-sided difference as a share of y's size, near the root of the rounding.
	difference = 1e-7
	// flatPivot is the share of an element's own curvature that differences cannot tell from 0.
	flatPivot = 1e-8
	// fewSteps is what a solve takes with a perfect preconditioner, and coldSteps about what two take with none.
	fewSteps, coldSteps = 2, 24
	// probesPerPass random directions give each element's scale to within a factor of about 4.
	probesPerPass = 4
)

// stepCycles and denseCycles estimate the time of a step, and of measuring and factoring the whole Hessian.
func (l *Lane) stepCycles() float64 {
	const overhead, perElement = 200, 15
	return float64(l.Cycles*max(l.solver.Blocks, 1) + overhead + perElement*l.Y.Size)
}

func (l *Lane) denseCycles() float64 {
	n := float64(l.Y.Size)
	return n*float64(l.Cycles*max(l.solver.Blocks, 1)) + n*n*(n/8+20)
}

// waste counts a step against the preconditioner.
func (l *Lane) waste(step int) {
	if step >= fewSteps && l.header[wastedAt] < math.MaxFloat64 {
		l.header[wastedAt] += l.stepCycles()
	}
}

func (l *Lane) wantsMeasuring() bool {
	switch wasted := l.header[wastedAt]; {
	case l.header[kindAt] == unmeasured:
		return true
	case l.rough:
		return false
	case len(l.factor) > 0:
		return wasted >= l.denseCycles()
	default: // A fresh diagonal saves only a part of the steps.
		return wasted >= 16*probesPerPass*l.stepCycles()
	}
}

func (l *Lane) measure() error {
	l.memory.reset()
	wasted, first := l.header[wastedAt], l.header[kindAt] == unmeasured
	l.header[wastedAt] = 0
	cheap := l.denseCycles() <= coldSteps*l.stepCycles()
	if len(l.factor) > 0 && (cheap || !first && (wasted < math.MaxFloat64 || l.header[kindAt] == denseKind)) {
		return l.measureDense(l.factor, l.free)
	}
	return l.measureDiagonal()
}

// spans sets the length of a difference in each element. With no curvature known, it is a share of the element, or of 1.
func (l *Lane) spans(out []float64) {
	energy := 0.0
	if l.header[kindAt] != unmeasured {
		energy = l.energy()
	}
	for i, y := range l.point {
		out[i] = difference * math.Abs(y)
		if d := l.diagonal[i]; l.header[kindAt] != unmeasured {
			// The change must also stand out from the rounding of the gradient.
			out[i] = max(out[i], difference*math.Sqrt(energy/d), 1e-2*difference*math.Abs(l.slope[i])/d)
		}
		if !(out[i] > tiny) || !finite(out[i]) {
			out[i] = difference
		}
	}
}

// shift moves element i of l.at from the point by about span, within the bounds, and returns how far.
func (l *Lane) shift(i int, span float64) float64 {
	y := l.point[i]
	if l.floor != nil && (y+span < l.floor[i] || y+span > l.ceiling[i]) {
		span = -span
	}
	if l.at[i] = y + span; l.floor != nil {
		l.at[i] = min(max(l.at[i], l.floor[i]), l.ceiling[i])
	}
	return l.at[i] - y
}

// measureDense takes a difference in each element, and factors the result. Elements that are not free stand apart.
func (l *Lane) measureDense(factor, free []float64) error {
	const passes, offBy = 3, 1e3
	n, spans, ideal := l.Y.Size, l.scratch[0], l.scratch[1]
	if l.hessian == nil {
		l.hessian = make([]float64, n*n)
	}
	l.spans(spans)
	copy(l.at, l.point)
	clear(ideal)
	for pass, again := 0, true; pass < passes && again; pass++ {
		for j := range n {
			if pass > 0 && ideal[j] == 0 {
				continue
			}
			column, span := l.hessian[j*n:][:n], l.shift(j, spans[j])
			if err := l.differentiate(); err != nil {
				return err
			}
			l.at[j] = l.point[j]
			for i, g := range l.slope {
				column[i] = (l.result[i] - g) / span
			}
			if !finite(floats.Sum(column)) {
				clear(column)
			}
			l.diagonal[j] = math.Abs(column[j])
		}
		// Only now is it known how long the differences should have been.
		l.header[kindAt], again = denseKind, false
		l.spans(ideal)
		for j, want := range ideal {
			if l.diagonal[j] == 0 {
				want = spans[j] * offBy * offBy
			}
			if ideal[j] = 0; want > offBy*spans[j] || want*offBy < spans[j] {
				spans[j], ideal[j], again = want, 1, true
			}
		}
	}
	l.fillDiagonal()
	l.outcome.Flat = !l.cholesky(factor, free)
	return nil
}

// fillDiagonal gives elements with no curvature one that lets a step go far.
func (l *Lane) fillDiagonal() {
	const far = 1e3
	if !slices.Contains(l.diagonal, 0) {
		return
	}
	size := floats.Norm(l.point, math.Inf(1))
	if !(size > tiny) {
		size = 1
	}
	guess := max(floats.Norm(l.slope, math.Inf(1))/(far*size), 0)
	if guess == 0 {
		guess = max(floats.Max(l.diagonal), 1)
	}
	for i, d := range l.diagonal {
		if d == 0 {
			l.diagonal[i] = guess
		}
	}
}

// cholesky writes the rows of L, for H = LLᵀ, with the inverse of each diagonal element.
// It reports false if it had to invent a pivot to keep the product positive definite.
func (l *Lane) cholesky(factor, free []float64) (definite bool) {
	n := l.Y.Size
	definite = true
	for i := range n {
		row := factor[i*(i+1)/2:][:i+1]
		held := free != nil && free[i] == 0
		for j := range i {
			if row[j] = 0; !held && (free == nil || free[j] != 0) {
				above := factor[j*(j+1)/2:][:j+1]
				row[j] = ((l.hessian[i*n+j]+l.hessian[j*n+i])/2 - dot(row[:j], above)) * above[j]
			}
		}
		pivot := l.hessian[i*n+i] - dot(row[:i], row)
		if !(pivot > flatPivot*l.diagonal[i]) {
			definite = definite && held
			if pivot = math.Abs(pivot); !(pivot > flatPivot*l.diagonal[i]) || !finite(pivot) {
				pivot = l.diagonal[i]
			}
		}
		row[i] = 1 / math.Sqrt(pivot)
	}
	return definite
}

// probe takes the difference along fixed random signs. It adds (Δgᵢ/Δyᵢ)² to squares, and uses scratch[0] as the spans.
func (l *Lane) probe(number int, squares []float64) error {
	moves := l.scratch[1]
	for i, span := range l.scratch[0] {
		bits := (uint64(i)<<8 + uint64(number) + 1) * 0x9e3779b97f4a7c15
		if bits = (bits ^ bits>>29) * 0xbf58476d1ce4e5b9; bits>>63 == 1 {
			span = -span
		}
		moves[i] = l.shift(i, span)
	}
	if err := l.differentiate(); err != nil {
		return err
	}
	for i, move := range moves {
		if ratio := (l.result[i] - l.slope[i]) / move; finite(ratio * ratio) {
			squares[i] += ratio * ratio
		}
	}
	return nil
}

// measureDiagonal scales the elements until the Hessian's rows have about equal
// lengths (Ruiz, 2001), which it estimates from random probes (Bradley and Murray, 2011).
func (l *Lane) measureDiagonal() error {
	// An element keeps its place among the others unless it is out by more than the probes' noise.
	const passes, noise = 8, 8
	lengths, sorted := l.scratch[2], l.scratch[3]
	for pass, again := 0, true; pass < passes && again; pass++ {
		l.spans(l.scratch[0])
		unknown := l.header[kindAt] == unmeasured
		if unknown { // One length for all, or the signs of y would pass for scales.
			span := floats.Max(l.scratch[0])
			for i := range l.point {
				l.scratch[0][i], l.diagonal[i] = span*math.Pow(1e6, float64(pass)), 1
			}
		}
		clear(lengths)
		for k := range probesPerPass {
			if err := l.probe(pass*probesPerPass+k, lengths); err != nil {
				return err
			}
		}
		sorted = sorted[:0]
		for i, square := range lengths {
			if lengths[i] = math.Sqrt(square/probesPerPass) / l.diagonal[i]; lengths[i] > 0 {
				sorted = append(sorted, lengths[i])
			}
		}
		if len(sorted) == 0 {
			again = unknown && pass < 2
			continue
		}
		median, outliers := median(sorted), 0
		for i, length := range lengths {
			if length == 0 || l.rough || length < noise*median && length*noise > median {
				length = median
			} else if length > noise*noise*median || length*noise*noise < median {
				outliers++
			}
			l.diagonal[i] *= length
		}
		l.header[kindAt], again = diagonalKind, outliers > 0
	}
	l.header[kindAt] = diagonalKind
	return nil
}

// median is that of up to 64 evenly spaced values, whose order it changes.
func median(values []float64) float64 {
	const most = 64
	if n := len(values); n > most {
		for i := range most {
			values[i] = values[i*n/most]
		}
		values = values[:most]
	}
	slices.Sort(values)
	return values[len(values)/2]
}

// confirm reports false if some element's curvature is far below the
// preconditioner's, which would make a long way to y* look short.
func (l *Lane) confirm() (fits bool, err error) {
	const probes, below = 4, 1e-2
	squares := l.scratch[2]
	clear(squares)
	l.spans(l.scratch[0])
	for k := 0; k < probes && !fits; k++ {
		if err := l.probe(k, squares); err != nil {
			return false, err
		}
		fits = true
		for i, d := range l.diagonal {
			fits = fits && (squares[i] >= below*below*d*d || l.free != nil && l.free[i] == 0)
		}
	}
	return fits, nil
}

// precondition sets out to about H⁻¹·v, within the constraints that hold y.
func (l *Lane) precondition(out, v []float64) {
	switch {
	case l.method == sequential:
		l.qp.project(out, v)
		return
	case l.header[kindAt] == denseKind:
		copy(out, v)
		solveLower(l.factor, out)
		for i := len(out) - 1; i >= 0; i-- {
			row := l.factor[i*(i+1)/2:][:i+1]
			out[i] *= row[i]
			addScaled(out[:i], -out[i], row)
		}
	default:
		for i, d := range l.diagonal {
			out[i] = v[i] / d
		}
	}
	l.mask(out)
}

// solveLower sets v to L⁻¹·v.
func solveLower(factor, v []float64) {
	for i := range v {
		row := factor[i*(i+1)/2:][:i+1]
		v[i] = (v[i] - dot(v[:i], row)) * row[i]
	}
}
