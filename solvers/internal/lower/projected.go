package lower

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
)

// A set that is known only by its projection has no faces to work on. There, y is found by the spectral
// projected gradient method (Birgin, Martínez and Raydan, 2000), and any constraints by an augmented
// Lagrangian around it. l.diagonal holds one curvature for all elements.

func (l *Lane) solveProjected() (solved bool, err error) {
	if err := l.tighten(1e-8); err != nil { // A difference of two solves amplifies their errors.
		return false, err
	}
	l.header[kindAt] = diagonalKind
	if err := l.measureScalar(); err != nil {
		return false, err
	}
	// The way left is judged from recent steps, which can hide a hundredfold.
	if solved, err = l.augment(0, max(l.goal.Tolerance/100, valueRounding)); err != nil {
		return false, err
	}
	length, err := l.gradientStep(1 / l.diagonal[0])
	if l.firstNorm > 0 {
		l.outcome.Residual = length * l.diagonal[0] / l.firstNorm
	}
	// On a kink the steps shrink while the gradient does not.
	return solved && (!l.rough || l.outcome.Residual <= math.Sqrt(l.goal.Tolerance)), err
}

// gradientStep sets the direction to the move of a projected gradient step, and returns its length.
func (l *Lane) gradientStep(size float64) (float64, error) {
	kernel.Best().AddScaled(l.direction, l.point, -size, l.slope)
	err := l.project(l.direction)
	floats.Sub(l.direction, l.point)
	return floats.Norm(l.direction, 2), err
}

// measureScalar takes the curvature along a short step, and from it a weight for each constraint.
func (l *Lane) measureScalar() error {
	const short, stiffer = 1e-4, 10
	size, norm := floats.Norm(l.point, 2), floats.Norm(l.slope, 2)
	if size == 0 {
		size = 1
	}
	curvature := 1.0
	if norm > 0 {
		length, err := l.gradientStep(short * size / norm)
		floats.AddTo(l.at, l.point, l.direction)
		if err == nil {
			err = l.evaluate()
		}
		if err != nil {
			return err
		}
		if curvature = floats.Distance(l.result, l.slope, 2) / length; !(curvature > short*norm/size) || !finite(curvature) {
			curvature = short * norm / size
		}
	}
	l.setCurvature(curvature)
	if l.C.Size == 0 {
		return nil
	}
	// Differences along random signs give the squared length of every constraint's gradient at once.
	clear(l.stiffness)
	for i := range l.point {
		l.scratch[0][i] = short * size
	}
	for k := range probesPerPass {
		if err := l.probe(k, l.scratch[2]); err != nil {
			return err
		}
		for j, c := range l.trialResiduals {
			rate := (c - l.residuals[j]) / (short * size)
			l.stiffness[j] += rate * rate / probesPerPass
		}
	}
	for j, squared := range l.stiffness {
		if l.stiffness[j] = stiffer * curvature / squared; !(squared > short || squared > 0 && l.affine[j]) || !finite(squared) {
			l.stiffness[j] = stiffer * curvature
		}
	}
	return nil
}

func (l *Lane) setCurvature(curvature float64) {
	for i := range l.diagonal {
		l.diagonal[i] = curvature
	}
}

// augment minimises g + weight·f from the point. After each solve, ν ← max(ν + ρc, 0).
func (l *Lane) augment(weight, tolerance float64) (solved bool, err error) {
	const rounds, wanted, growth = 24, 0.25, 4
	nu, last := slices.Clone(l.prices), math.Inf(1)
	defer copy(l.stiffness, slices.Clone(l.stiffness))
	worst := 0
	for range rounds {
		if solved, err = l.descendProjected(nu, weight, tolerance); err != nil || len(nu) == 0 {
			return solved, err
		}
		change := 0.0 // in g's measure
		for j, price := range l.prices {
			if own := (price - nu[j]) * (price - nu[j]) / l.stiffness[j]; own > change {
				worst, change = j, own
			}
		}
		if copy(nu, l.prices); change <= tolerance*tolerance*l.energy() {
			return solved, nil
		}
		if change > wanted*wanted*last {
			floats.Scale(growth, l.stiffness)
		}
		last = change
	}
	if last > l.energy() { // The multipliers grow without bound.
		return false, &Infeasible{Constraint: l.name(worst)}
	}
	return false, nil
}

// evaluateAugmented computes g + weight·f + Σ (max(ν + ρc, 0)² − ν²)/2ρ and its gradient at l.at.
func (l *Lane) evaluateAugmented(nu []float64, weight float64) (value float64, err error) {
	ofF := l.scratch[3]
	if weight != 0 {
		if err := l.run(upperRule); err != nil {
			return 0, err
		}
		value = weight * *l.resultValue
		copy(ofF, l.result)
	}
	if err = l.evaluate(); err == nil && len(nu) > 0 {
		for j, c := range l.trialResiduals {
			if l.prices[j] = nu[j] + l.stiffness[j]*c; !l.equality[j] {
				l.prices[j] = max(l.prices[j], 0)
			}
			value += (l.prices[j] - nu[j]) * (l.prices[j] + nu[j]) / (2 * l.stiffness[j])
		}
		err = l.evaluate()
	}
	if weight != 0 {
		addScaled(l.result, weight, ofF)
	}
	return value + *l.resultValue, err
}

func (l *Lane) descendProjected(nu []float64, weight, tolerance float64) (solved bool, err error) {
	const memory, longest = 10, 1e3
	copy(l.at, l.point)
	value, err := l.evaluateAugmented(nu, weight)
	l.accept()
	// The way left is judged by the longest recent step size, which is that of the flattest direction seen.
	recent, sizes := slices.Repeat([]float64{value}, memory), slices.Repeat([]float64{1 / l.diagonal[0]}, memory)
	size := sizes[0]
	for step := 0; step < l.goal.MaxSteps && err == nil; step++ {
		flattest := slices.Max(sizes)
		left, err := l.gradientStep(flattest)
		if scale := math.Sqrt(dot(l.point, l.point) + math.Abs(l.objective)*flattest); err != nil || left <= tolerance*scale && (step >= fewSteps || left <= valueRounding*scale) {
			l.setCurvature(1 / flattest)
			return true, err
		}
		if _, err := l.gradientStep(size); err != nil {
			return false, err
		}
		// g may rise, so long as it stays below its highest recent value.
		ceiling, slope, share := slices.Max(recent)+valueRounding*math.Abs(value), dot(l.direction, l.slope), 1.0
		for ; ; share /= 2 {
			kernel.Best().AddScaled(l.at, l.point, share, l.direction)
			if value, err = l.evaluateAugmented(nu, weight); err != nil || share < valueRounding {
				return false, err
			}
			if value <= ceiling+sufficientDecrease*share*slope && finite(floats.Sum(l.result)) {
				break
			}
		}
		if curvature := dot(l.direction, l.result) - slope; curvature > 0 {
			size = min(share*dot(l.direction, l.direction)/curvature, longest*flattest)
		} else if slope < 0 {
			size = 2 * flattest
		}
		recent[step%memory], sizes[step%memory] = value, size
		l.accept()
	}
	return false, err
}

// projectedGradient takes ∇F from the symmetric penalty at a large λ, since no linear system gives v.
func (l *Lane) projectedGradient() (exact bool, err error) {
	const shift, tolerance = 1e-5, 1e-12 // of y's size
	weight := 1.0
	if norm := floats.Norm(l.result, 2); norm > 0 {
		size := math.Sqrt(l.energy() / l.diagonal[0])
		if size == 0 {
			size = 1
		}
		// The curvature includes the constraints' stiffness, so g's own pull is the better measure where it has one.
		pull := size * l.diagonal[0]
		weight = shift * min(pull, max(l.firstNorm, floats.Norm(l.slope, 2), 1e-3*pull)) / norm
	}
	y, nu := slices.Clone(l.point), slices.Clone(l.prices)
	var ends, prices [2][]float64
	exact = !l.outcome.Stalled
	for i, sign := range []float64{1, -1} {
		solved, err := l.augment(sign*weight, tolerance)
		if err != nil {
			return false, err
		}
		exact, ends[i], prices[i] = exact && solved, slices.Clone(l.point), slices.Clone(l.prices)
		copy(l.point, y)
		copy(l.prices, nu)
	}
	copy(l.other, ends[0])
	copy(l.at, ends[1])
	for j := range l.weights {
		l.multipliers[j] = (prices[0][j] + prices[1][j]) / 2
		l.weights[j] = (prices[1][j] - prices[0][j]) / (2 * weight)
	}
	*l.penalty = 1 / weight
	return exact, l.run(estimateRule)
}
