package interior

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/numeric"
)

const (
	// toBoundary is the share of the way to the cone's edge that a step may go.
	toBoundary = 0.99
	// The regularisation is this share of μ, so that it fades as the path is followed (Pougkakiotis and Gondzio, 2021).
	regularisationShare, leastRegularisation = 1e-4, 1e-12
	// Under cones a step is refined to this share of its right-hand side, in at most so many solves.
	stepAccuracy, stepRefinements = 1e-10, 3
	// laggingShare of the squared dual residual is the least μ of a curved programme.
	laggingShare = 1e-2
	// mostHalvings bounds a line search.
	mostHalvings = 40
)

var errNoStep = errors.New("no step along the direction is acceptable")

// advance takes one step of Mehrotra's predictor and corrector. It must follow measure.
func (s *Solver) advance() error {
	if err := s.curve(s.lambda); err != nil {
		return err
	}
	mu := s.mu()
	s.scale()
	size := max(largest(s.z), 1) * max(largest(s.lambda), 1)
	if err := s.factor(min(max(regularisationShare*mu/size, leastRegularisation), mostDelta), s.elastic); err != nil {
		return err
	}
	floats.ScaleTo(s.shift, -1, s.slack)
	s.direction(0)
	primal, dual := s.stepLengths(1)
	if mu > 0 {
		sigma := min(math.Pow(s.muAfter(primal, dual)/mu, 3), 1)
		target := sigma * mu
		if !s.Quadratic { // The predictor knows nothing of the curvature to come, and a μ far below the residuals would jam the steps.
			target = max(target, min(mu, laggingShare*math.Pow(largest(s.dual), 2)))
		}
		s.correct(target)
		s.direction(stepRefinements)
		primal, dual = s.stepLengths(toBoundary)
	}
	if !numeric.Finite(primal + dual + floats.Sum(s.step)) {
		return errNoStep
	}
	dz, dLambda, _ := s.parts(s.step)
	if s.Quadratic {
		floats.AddScaled(s.z, primal, dz)
		if _, err := s.evaluate(s.z); err != nil {
			return err
		}
	} else {
		length, err := s.search(primal)
		if err != nil {
			return err
		}
		primal, dual = length, length
	}
	floats.AddScaled(s.slack, primal, s.dSlack)
	floats.AddScaled(s.lambda, dual, dLambda)
	return nil
}

// scale sets H for the point.
func (s *Solver) scale() {
	clear(s.scaling[:s.Equalities])
	for i := s.Equalities; i < s.firstCone(); i++ {
		s.scaling[i] = s.slack[i] / s.lambda[i]
	}
	for i := range s.cones {
		c := &s.cones[i]
		c.scale(c.of(s.slack), c.of(s.lambda))
	}
}

// mu is the mean of s·λ over the half-lines and cones.
func (s *Solver) mu() float64 { return floats.Dot(s.slack, s.lambda) / s.degree() }

func (s *Solver) degree() float64 { return float64(max(s.Affine+s.Curved+len(s.cones), 1)) }

// muAfter is μ after steps of these lengths.
func (s *Solver) muAfter(primal, dual float64) float64 {
	_, dLambda, _ := s.parts(s.step)
	sum := 0.0
	for i := s.Equalities; i < len(s.slack); i++ {
		sum += (s.slack[i] + primal*s.dSlack[i]) * (s.lambda[i] + dual*dLambda[i])
	}
	return sum / s.degree()
}

// direction solves for the step that ends both residuals, with ds = shift − H·dλ.
func (s *Solver) direction(refinements int) {
	ofZ, ofRows, _ := s.parts(s.right)
	floats.ScaleTo(ofZ, -1, s.dual)
	for i, c := range s.constraints {
		ofRows[i] = s.elastic*s.lambda[i] - c - s.slack[i] - s.shift[i]
	}
	s.solveOnce(s.step, s.right)
	if refinements > 0 && (len(s.cones) > 0 || s.elastic > 0) {
		s.refine(s.step, s.right, stepAccuracy*largest(s.right), refinements)
	}
	_, dLambda, _ := s.parts(s.step)
	for i := s.Equalities; i < s.firstCone(); i++ {
		s.dSlack[i] = s.shift[i] - s.slack[i]/s.lambda[i]*dLambda[i]
	}
	dz, _, _ := s.parts(s.step)
	for i := s.firstCone(); i < len(s.slack); i++ { // A cone's H·dλ would lose its small part to rounding.
		index, value := s.jacobian.Row(i)
		s.dSlack[i] = ofRows[i] + s.shift[i] + s.elastic*dLambda[i]
		for e, j := range index {
			s.dSlack[i] -= value[e] * dz[j]
		}
	}
}

// correct aims the next direction at the central path's point μ, allowing for the product of the predictor's steps.
func (s *Solver) correct(mu float64) {
	_, dLambda, _ := s.parts(s.step)
	for i := s.Equalities; i < s.firstCone(); i++ {
		s.shift[i] = (mu-s.dSlack[i]*dLambda[i])/s.lambda[i] - s.slack[i]
	}
	for i := range s.cones {
		c := &s.cones[i]
		c.correction(c.of(s.shift), c.of(s.lambda), c.of(s.dSlack), c.of(dLambda), mu)
		floats.Sub(c.of(s.shift), c.of(s.slack))
	}
}

// stepLengths go a share of the way to the cone's edge, and at most the whole step. They differ only for a quadratic programme with no cones.
func (s *Solver) stepLengths(share float64) (primal, dual float64) {
	_, dLambda, _ := s.parts(s.step)
	primal, dual = share/max(s.rate(s.slack, s.dSlack), share), share/max(s.rate(s.lambda, dLambda), share)
	if s.Quadratic && s.elastic == 0 && len(s.cones) == 0 {
		return primal, dual
	}
	return min(primal, dual), min(primal, dual)
}

// rate is 1 over the longest step from v along d that stays in the cone.
func (s *Solver) rate(v, d []float64) (rate float64) {
	for i := s.Equalities; i < s.firstCone(); i++ {
		if -d[i] > rate*v[i] {
			rate = -d[i] / v[i]
		}
	}
	for i := range s.cones {
		rate = max(rate, coneRate(s.cones[i].of(v), s.cones[i].of(d)))
	}
	return rate
}

// search halves a step until it lowers an exact penalty function, whose prices are above the multipliers: the rise of g and c above their tangents
// must be less than the step's curvature, the gap and the violations gain. With no constraints, that is Armijo's test. It leaves z and the model there.
func (s *Solver) search(length float64) (float64, error) {
	const share, overpriced = 0.95, 1.5
	dz, dLambda, _ := s.parts(s.step)
	bent, image, _ := s.parts(s.residual)
	clear(s.residual)
	s.hessian.AddProduct(bent, dz)
	s.jacobian.AddProduct(image, dz)
	gain := math.Abs(floats.Dot(dz, bent)) + s.rho*floats.Dot(dz, dz) + floats.Dot(s.slack, s.lambda)
	for i, c := range s.constraints {
		gain += (overpriced - 1) * math.Abs((s.lambda[i]+dLambda[i])*(c+s.slack[i]-s.elastic*s.lambda[i]))
	}
	value, slope, before := s.value, floats.Dot(s.gradient, dz), s.shift
	copy(before, s.constraints)
	copy(s.from, s.z)
	for range mostHalvings {
		floats.AddScaledTo(s.z, s.from, length, dz)
		inside, err := s.evaluate(s.z)
		if err != nil {
			return 0, err
		}
		rise, terms := s.value-value-length*slope, math.Abs(value)+floats.Norm(s.gradientSize, 1)*largest(s.z)
		for i := s.Equalities + s.Affine; i < s.firstCone(); i++ {
			lambda := overpriced * max(s.lambda[i], s.lambda[i]+length*dLambda[i])
			rise, terms = rise+lambda*(s.constraints[i]-before[i]-length*image[i]), terms+lambda*s.constraintSize[i]
		}
		if inside && rise <= share*length*gain+roundingShare*terms {
			return length, nil
		}
		length /= 2
	}
	return 0, errNoStep
}
