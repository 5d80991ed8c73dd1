package lower

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/numeric"
)

// projected is for a set that is known only by its projection, and so has no faces to work on. It is the spectral
// projected gradient method (Birgin, Martínez and Raydan, 2000), inside an augmented Lagrangian for any constraints.
// Its diagonal holds one curvature for all elements.
type projected struct {
	*preconditioner
	goal Goal
	// flattest is 1 over g's least curvature in any element.
	flattest float64
	// direction is a step, and ofF is ∇_y f.
	direction, ofF []float64
	// stiffness is the weight of each constraint.
	stiffness []float64
}

func newProjected(p *preconditioner) *projected {
	return &projected{preconditioner: p, direction: make([]float64, p.Y.Size), ofF: make([]float64, p.Y.Size), stiffness: make([]float64, p.C.Size)}
}

func (p *projected) solve(goal Goal, _ *Outcome) (residuals, error) {
	// A difference of two solves amplifies their errors, and the way left is judged from steps that can hide a hundredfold.
	const loosest, hidden = 1e-8, 100
	p.goal, p.header[formAt] = goal, unmeasured
	if err := p.measureDiagonal(); err != nil {
		return unsolved, err
	}
	if p.flattest = 1 / floats.Min(p.diagonal); p.flat {
		p.flattest, p.flat = 0, false
	}
	if err := p.measureScalar(); err != nil {
		return unsolved, err
	}
	tolerance := max(min(goal.Tolerance, loosest)/hidden, numeric.Rounding)
	solved, err := p.augment(0, tolerance)
	if err != nil {
		return unsolved, err
	}
	r := unsolved
	if solved {
		r.step = hidden * tolerance
	}
	// On a kink the steps shrink while the gradient does not.
	length, err := p.gradientStep(1 / p.diagonal[0])
	if p.firstNorm > 0 && (p.rough || !solved) {
		r.gradient, r.rounded = length*p.diagonal[0]/p.firstNorm, true
	}
	return r, err
}

// gradientStep sets the direction to the move of a projected gradient step, and returns its length.
func (p *projected) gradientStep(size float64) (float64, error) {
	kernel.Best().AddScaled(p.direction, p.y, -size, p.slope)
	err := p.project(p.direction)
	floats.Sub(p.direction, p.y)
	return floats.Norm(p.direction, 2), err
}

// measureScalar takes the curvature along a short step, and from it a weight for each constraint.
func (p *projected) measureScalar() error {
	const short, stiffer = 1e-4, 10
	size, norm := floats.Norm(p.y, 2), floats.Norm(p.slope, 2)
	if size == 0 {
		size = 1
	}
	curvature := 1.0
	if norm > 0 {
		length, err := p.gradientStep(short * size / norm)
		floats.AddTo(p.at, p.y, p.direction)
		if err == nil {
			err = p.evaluate(p.prices)
		}
		if err != nil {
			return err
		}
		if curvature = floats.Distance(p.result, p.slope, 2) / length; !(curvature > short*norm/size) || !numeric.Finite(curvature) {
			curvature = short * norm / size
		}
	}
	p.setCurvature(curvature)
	if p.C.Size == 0 {
		return nil
	}
	// Differences along random signs give the squared length of every constraint's gradient at once.
	clear(p.stiffness)
	for k := range numeric.Probes {
		for i, y := range p.y {
			p.at[i] = y + numeric.Sign(k, i)*short*size
		}
		if err := p.evaluate(p.prices); err != nil {
			return err
		}
		for j, c := range p.constraints {
			rate := (c - p.c[j]) / (short * size)
			p.stiffness[j] += rate * rate / numeric.Probes
		}
	}
	for j, squared := range p.stiffness {
		if p.stiffness[j] = stiffer * curvature / squared; !(squared > short || squared > 0 && p.affine[j]) || !numeric.Finite(squared) {
			p.stiffness[j] = stiffer * curvature
		}
	}
	return nil
}

func (p *projected) setCurvature(curvature float64) {
	for i := range p.diagonal {
		p.diagonal[i] = curvature
	}
}

// augment minimises g + weight·f from the point. After each solve, ν ← max(ν + ρc, 0).
func (p *projected) augment(weight, tolerance float64) (solved bool, err error) {
	const rounds, wanted, growth = 24, 0.25, 4
	nu, last := slices.Clone(p.prices), math.Inf(1)
	defer copy(p.stiffness, slices.Clone(p.stiffness))
	for range rounds {
		if solved, err = p.descendProjected(nu, weight, tolerance); err != nil || len(nu) == 0 {
			return solved, err
		}
		change := 0.0 // in g's measure
		for j, price := range p.prices {
			change = max(change, (price-nu[j])*(price-nu[j])/p.stiffness[j])
		}
		if copy(nu, p.prices); change <= tolerance*tolerance*p.energy(p.diagonal) {
			return solved, nil
		}
		if change > wanted*wanted*last {
			floats.Scale(growth, p.stiffness)
		}
		last = change
	}
	return false, nil
}

// evaluateAugmented computes g + weight·f + Σ (max(ν + ρc, 0)² − ν²)/2ρ and its gradient at p.at.
func (p *projected) evaluateAugmented(nu []float64, weight float64) (value float64, err error) {
	if weight != 0 {
		if err := p.run(upperRule); err != nil {
			return 0, err
		}
		value = weight * *p.resultValue
		copy(p.ofF, p.result)
	}
	if err = p.evaluate(p.prices); err == nil && len(nu) > 0 {
		for j, c := range p.constraints {
			if p.prices[j] = nu[j] + p.stiffness[j]*c; !p.equality[j] {
				p.prices[j] = max(p.prices[j], 0)
			}
			value += (p.prices[j] - nu[j]) * (p.prices[j] + nu[j]) / (2 * p.stiffness[j])
		}
		err = p.evaluate(p.prices)
	}
	if weight != 0 {
		numeric.AddScaled(p.result, weight, p.ofF)
	}
	return value + *p.resultValue, err
}

func (p *projected) descendProjected(nu []float64, weight, tolerance float64) (solved bool, err error) {
	const memory, longest = 10, 1e3
	copy(p.at, p.y)
	value, err := p.evaluateAugmented(nu, weight)
	p.accept()
	// The way left is judged by the longest recent step size, which is that of the flattest direction seen.
	recent, sizes := slices.Repeat([]float64{value}, memory), slices.Repeat([]float64{1 / p.diagonal[0]}, memory)
	size := sizes[0]
	for step := 0; step < p.goal.MaxSteps && err == nil; step++ {
		flattest := slices.Max(sizes)
		left, err := p.gradientStep(flattest)
		scale := math.Sqrt(numeric.Dot(p.y, p.y) + math.Abs(p.g)*flattest)
		if err != nil || left*max(p.flattest/flattest, 1) <= tolerance*scale && (step >= fewSteps || left <= numeric.Rounding*scale) {
			p.setCurvature(1 / flattest)
			return true, err
		}
		if _, err := p.gradientStep(size); err != nil {
			return false, err
		}
		// g may rise, so long as it stays below its highest recent value.
		ceiling, slope, share := slices.Max(recent)+numeric.Rounding*math.Abs(value), numeric.Dot(p.direction, p.slope), 1.0
		for ; ; share /= 2 {
			kernel.Best().AddScaled(p.at, p.y, share, p.direction)
			if value, err = p.evaluateAugmented(nu, weight); err != nil || share < numeric.Rounding {
				return false, err
			}
			if value <= ceiling+numeric.SufficientDecrease*share*slope && numeric.Finite(floats.Sum(p.result)) {
				break
			}
		}
		if curvature := numeric.Dot(p.direction, p.result) - slope; curvature > 0 {
			size = min(share*numeric.Dot(p.direction, p.direction)/curvature, longest*flattest)
		} else if slope < 0 {
			size = 2 * flattest
		}
		recent[step%memory], sizes[step%memory] = value, size
		p.accept()
	}
	return false, err
}

// straddle sets the oracle up for the symmetric penalty at a large λ, since no linear system gives v. The oracle's result is ∇_y f.
func (p *projected) straddle() (exact bool, err error) {
	const shift, tolerance = 1e-5, 1e-12 // of y's size
	weight := 1.0
	if norm := floats.Norm(p.result, 2); norm > 0 {
		size := math.Sqrt(p.energy(p.diagonal) / p.diagonal[0])
		if size == 0 {
			size = 1
		}
		// The curvature includes the constraints' stiffness, so g's own pull is the better measure where it has one.
		pull := size * p.diagonal[0]
		weight = shift * min(pull, max(p.firstNorm, floats.Norm(p.slope, 2), 1e-3*pull)) / norm
	}
	y, nu := slices.Clone(p.y), slices.Clone(p.prices)
	var ends, prices [2][]float64
	exact = true
	for i, sign := range []float64{1, -1} {
		solved, err := p.augment(sign*weight, tolerance)
		if err != nil {
			return false, err
		}
		exact, ends[i], prices[i] = exact && solved, slices.Clone(p.y), slices.Clone(p.prices)
		copy(p.y, y)
		copy(p.prices, nu)
	}
	copy(p.other, ends[0])
	copy(p.at, ends[1])
	for j := range p.weights {
		p.multipliers[j] = (prices[0][j] + prices[1][j]) / 2
		p.weights[j] = (prices[1][j] - prices[0][j]) / (2 * weight)
	}
	*p.penalty = 1 / weight
	return exact, nil
}
