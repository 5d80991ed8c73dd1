package interior

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	// boundPush is the share of its size, or of its range, by which a start is moved inside a bound (Wächter and Biegler, 2006).
	boundPush = 0.01
	// leastStartingMu keeps a start that is all but solved away from the cone's edge.
	leastStartingMu = 1e-8
	// startRegularisation suits a start's matrix, whose H is 1.
	startRegularisation = 1e-6
)

// coldStart is Mehrotra's (1992): it solves with H = I, which takes each inequality for a squared penalty,
// and then moves s and λ well inside the cone. The model must be at z.
func (s *Solver) coldStart() error {
	clear(s.lambda)
	fill(s.scaling, 1)
	clear(s.scaling[:s.Equalities])
	for i := range s.cones {
		c := &s.cones[i]
		c.along, c.against, c.across = 1, 1, 1
	}
	if err := s.factor(startRegularisation, s.elastic); err != nil {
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

	shiftS, shiftLambda := max(-1.5*s.shallowest(s.slack), 0), max(-1.5*s.shallowest(s.lambda), 0)
	mu := 0.0
	for i := s.Equalities; i < len(lambda); i++ {
		mu += max((s.slack[i]+shiftS)*(s.lambda[i]+shiftLambda), 0) / float64(len(lambda)-s.Equalities)
	}
	if !s.Quadratic {
		return s.enterDomain(dz, max(mu, 1))
	}
	floats.Add(s.z, dz)
	if _, err := s.evaluate(s.z); err != nil {
		return err
	}
	for i := s.Equalities; i < len(lambda); i++ {
		s.lambda[i] = 0
	}
	s.centre(max(mu, 1))
	return nil
}

// farLimit is the distance, in expected sizes of z, from which a limit has no part in the start.
const farLimit = 1e3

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

// enterDomain starts a curved programme part of the way along dz, strictly inside the bounds, at which g's domain may end.
// The quadratic model behind dz may be poor, so it takes the longest of the steps 1, ¼, … at which the gradient stays moderate.
func (s *Solver) enterDomain(dz []float64, mu float64) error {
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
		s.pushInside(length * math.Sqrt(mu))
		inside, err := s.evaluate(s.z)
		if err != nil {
			return err
		}
		if try == tries || inside && max(largest(s.gradient), largest(s.constraints)) <= limit {
			break
		}
	}
	clear(s.lambda[s.Equalities:])
	s.centre(mu)
	return nil
}

// findBounds reads z's range from the rows with one entry. The model must be at z.
func (m *model) findBoundsAt(z, low, high []float64) {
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

func (s *Solver) findBounds() { s.findBoundsAt(s.z, s.low, s.high) }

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
	mu := max(Tune[0]*math.Pow(miss, Tune[1]), leastStartingMu)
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
		if _, err := s.evaluate(s.z); err != nil {
			return err
		}
	}
	s.centre(mu)
	return nil
}
