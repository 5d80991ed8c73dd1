package interior

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	// leastStartingMu keeps a start that is all but solved away from the cone's edge.
	leastStartingMu = 1e-8
	// warmShare of a warm start's residuals is its μ.
	warmShare = 0.1
	// farLimit is the distance, in expected sizes of z, from which a limit has no part in a cold start.
	farLimit = 1e3
)

// coldStart is Mehrotra's (1992): it solves with H = I, which takes each inequality for a squared penalty,
// and then moves s and λ well inside the cone. A curved programme starts from z.
func (s *Solver) coldStart() error {
	if s.Quadratic {
		clear(s.z)
	}
	if _, err := s.evaluate(s.z); err != nil {
		return err
	}
	clear(s.lambda)
	fill(s.scaling, 1)
	clear(s.scaling[:s.Equalities])
	for i := range s.cones {
		c := &s.cones[i]
		c.along, c.against, c.across = 1, 1, 1
	}
	if err := s.factor(mostDelta, s.elastic); err != nil {
		return err
	}
	ofZ, ofRows, _ := s.parts(s.right)
	floats.ScaleTo(ofZ, -1, s.gradient)
	floats.ScaleTo(ofRows, -1, s.constraints)
	for i := s.Equalities; i < s.firstCone(); i++ {
		if ofRows[i] > farLimit { // It would drag z all the way there.
			ofRows[i] = 0
		}
	}
	s.solveOnce(s.step, s.right)
	dz, lambda, _ := s.parts(s.step)
	copy(s.lambda, lambda)
	floats.ScaleTo(s.slack, -1, lambda)
	clear(s.slack[:s.Equalities])

	if !s.Quadratic {
		return s.enterDomain(dz)
	}
	shiftS, shiftLambda := max(-1.5*s.shallowest(s.slack), 0), max(-1.5*s.shallowest(s.lambda), 0)
	mu := 0.0
	for i := s.Equalities; i < len(lambda); i++ {
		mu += max((s.slack[i]+shiftS)*(s.lambda[i]+shiftLambda), 0) / float64(len(lambda)-s.Equalities)
	}
	floats.Add(s.z, dz)
	if _, err := s.evaluate(s.z); err != nil {
		return err
	}
	clear(s.lambda[s.Equalities:])
	s.centre(max(mu, 1))
	return nil
}

// shallowest is the least depth of v in any of the cones and half-lines, or 0.
func (s *Solver) shallowest(v []float64) (least float64) {
	for _, element := range v[s.Equalities:s.firstCone()] {
		least = min(least, element)
	}
	for i := range s.cones {
		least = min(least, depth(s.cones[i].of(v)))
	}
	return least
}

// leaveBounds moves the elements of a start that lie on a bound a little inside it, since g may have no
// curvature or value there. It works in the programme's own units.
func (s *Solver) leaveBounds(z []float64) error {
	const push = 0.01 // as in Ipopt
	s.unscale()
	copy(s.z, z)
	if err := s.read(z); err != nil {
		return err
	}
	s.findBounds()
	for j, low := range s.low {
		switch room := (s.high[j] - low) / 2; {
		case z[j] <= low && room > 0:
			z[j] = low + min(push*max(1, math.Abs(low)), room)
		case z[j] >= s.high[j] && room > 0:
			z[j] = s.high[j] - min(push*max(1, math.Abs(s.high[j])), room)
		}
	}
	return s.program.Complete(z)
}

// enterDomain starts a curved programme part of the way along dz, strictly inside the bounds, at which g's domain may end.
// The quadratic model behind dz may be poor, so it takes the longest of the steps 1, ¼, … at which the gradient stays moderate.
func (s *Solver) enterDomain(dz []float64) error {
	const tries, mostGrowth = 12, 1e3
	copy(s.from, s.z)
	limit := mostGrowth * max(1, largest(s.gradient), largest(s.constraints))
	s.findBounds()
	for try := 0; ; try++ {
		length := math.Pow(0.25, float64(try))
		if try == tries {
			length = 0
		}
		floats.AddScaledTo(s.z, s.from, length, dz)
		s.pushInside(0)
		s.pushInside(length * max(1, floats.Norm(s.z, 1)/float64(len(s.z))))
		inside, err := s.completeAndEvaluate(s.z)
		if err != nil {
			return err
		}
		if try == tries || inside && max(largest(s.gradient), largest(s.constraints)) <= limit {
			break
		}
	}
	mu := 0.0
	for j, z := range s.z {
		mu += math.Abs(z*s.gradient[j]) / float64(len(s.z))
	}
	clear(s.lambda)
	s.centre(max(mu, 1))
	return nil
}

// findBounds reads z's range from the rows with one entry. The model must be at z.
func (s *Solver) findBounds() {
	m, z, low, high := s.model, s.z, s.low, s.high
	fill(low, math.Inf(-1))
	fill(high, math.Inf(1))
	for i := range m.constraints {
		switch j, a, _ := m.bound(i); {
		case a > 0:
			high[j] = min(high[j], z[j]-m.constraints[i]/a)
		case a < 0:
			low[j] = max(low[j], z[j]-m.constraints[i]/a)
		}
	}
}

// pushInside moves z at least a margin inside its bounds, or to their middle.
func (s *Solver) pushInside(margin float64) {
	for j, low := range s.low {
		if room := min(margin, (s.high[j]-low)/2); room >= 0 {
			s.z[j] = min(max(s.z[j], low+room), s.high[j]-room)
		}
	}
}

// centre puts each s and λ on the central path at μ, keeping λ − s = λ + c. The model must be at z.
// A curved programme's bounds keep s = −c, so that no step crosses them.
func (s *Solver) centre(mu float64) {
	floats.AddTo(s.shift, s.lambda, s.constraints)
	clear(s.slack)
	for i := s.Equalities; i < s.firstCone(); i++ {
		s.slack[i], s.lambda[i] = splitNumber(s.shift[i], mu)
		if _, _, ok := s.bound(i); ok && !s.Quadratic && s.constraints[i] < 0 {
			s.slack[i], s.lambda[i] = -s.constraints[i], -mu/s.constraints[i]
		}
	}
	for i := range s.cones {
		c := &s.cones[i]
		c.split(c.of(s.slack), c.of(s.lambda), c.of(s.shift), mu)
	}
}

// warmStart goes back up the central path from the last solution, as far as that now misses the conditions.
func (s *Solver) warmStart() error {
	s.measure()
	miss := largest(s.dual)
	for i, c := range s.constraints {
		if s.lambda[i] != 0 || c > 0 {
			miss = max(miss, min(math.Abs(c), 1))
		}
	}
	mu := max(warmShare*miss, leastStartingMu)
	if !s.Quadratic {
		s.findBounds()
		for _, b := range s.bounds {
			room, _ := splitNumber(s.lambda[b.row], mu)
			j := b.variable
			room = min(room, (s.high[j]-s.low[j])/2)
			if b.coefficient > 0 {
				s.z[j] = min(s.z[j], s.high[j]-room)
			} else if b.coefficient < 0 {
				s.z[j] = max(s.z[j], s.low[j]+room)
			}
		}
		if _, err := s.completeAndEvaluate(s.z); err != nil {
			return err
		}
	}
	s.centre(mu)
	return nil
}
