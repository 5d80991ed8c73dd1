package lower

// onGraph is a method that reads g's structure from the graph, and finds ∇F from its own factor.
type onGraph interface {
	method
	// hypergradient sets h's gradient. The oracle's result is ∇_y f.
	hypergradient(h *Hypergradient) (exact bool, err error)
}

// solveRegression sets solvedOn if it succeeds.
func (s *Solver) solveRegression(goal Goal) (err error) {
	if s.regression == nil {
		if s.regression, err = newRegression(s.point); err != nil {
			return err
		}
	}
	goal.Warm = goal.Warm && s.header[formAt] != unmeasured
	s.goal = goal
	if err = s.minimiseBy(s.regression); err != nil || !s.outcome.Stalled {
		s.adopt(s.regression)
		s.header[formAt] = supportForm
	}
	return err
}

// adopt gives the record to a method on the graph, which has no preconditioner.
func (s *Solver) adopt(m onGraph) {
	s.solvedOn, s.header[exactAt], s.flat = m, 0, false
	for i := range s.diagonal {
		s.diagonal[i] = 1
	}
}

// solveLifted sets solvedOn, unless the graph has no smooth lifted form or a kink's weight is negative.
func (s *Solver) solveLifted(goal Goal) (err error) {
	if programme := s.Lifted(); programme == nil || !programme.Smooth && !s.interiorFirst {
		return nil
	}
	if s.lifted == nil {
		if s.lifted, err = newLifted(s.point); err != nil {
			return err
		}
	}
	if equal, err := s.lifted.lane.Load(); err != nil || !equal {
		return err
	}
	s.adopt(s.lifted)
	s.lifted.header, s.lifted.recorded, s.goal = s.header, s.room, goal
	return s.minimiseBy(s.lifted)
}
