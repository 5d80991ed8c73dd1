package lower

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
)

// Infeasible is the error of a context in which a certificate proves that no y meets the constraints.
type Infeasible struct {
	// Context is its index in the table, or in the minibatch if it was drawn. It is −1 for one that the caller gave.
	Context int
	// Constraints names the elements that cannot hold together.
	Constraints []string
	// Required says that they are requirements, which the run found no x to meet.
	Required bool
}

func (e *Infeasible) Error() string {
	const most = 5
	text, remedy := "no y is feasible", "keep x within a range where every context has a solution, or add a costly slack to y"
	if e.Required {
		text, remedy = "no x near the one returned meets the requirements", "loosen them, or if they are not convex in x, start elsewhere"
	}
	if len(e.Constraints) > 0 {
		text += ": " + e.Constraints[0] + " cannot hold"
	}
	if len(e.Constraints) > 1 {
		text += " together with " + strings.Join(e.Constraints[1:min(len(e.Constraints), most)], ", ")
	}
	if len(e.Constraints) > most {
		text += fmt.Sprintf(" and %d more", len(e.Constraints)-most)
	}
	return text + "; " + remedy
}

// name describes constraint j of the quadratic program.
func (s *sequential) name(j int) string {
	if j >= len(s.equality) {
		i, _ := s.qp.bound(j)
		for t, field := range slices.Backward(s.Y.Fields) {
			if i >= s.Y.Offset(t) {
				return fmt.Sprintf("the bound on element %d of y %q", i-s.Y.Offset(t), field.Name)
			}
		}
	}
	return s.constraintName(j)
}

// constraintName describes element j of the constraints and the sets.
func (p *Problem) constraintName(j int) string {
	for _, c := range p.Constraints {
		if size := c.Shape.Size(); j >= size {
			j -= size
		} else if size > 1 {
			return fmt.Sprintf("element %d of %s", j, c.Name)
		} else {
			return c.Name
		}
	}
	return fmt.Sprintf("the set that y %q is within", p.sets[j].name)
}

// restore answers a program with no solution, for which the kinks' bounds or the rounding of an ill-conditioned g may be to
// blame. Without either, it moves to the nearest point that meets the tangents, and so closer to every feasible one.
// A tangent lies outside its convex constraint, so if there is no such point, no y is feasible.
func (s *sequential) restore() error {
	q := s.qp
	q.factor.SetIdentity(len(s.diagonal))
	for i := range s.diagonal {
		s.diagonal[i] = 1
	}
	s.header[formAt] = unmeasured
	floats.SubTo(q.low, s.low, s.y)
	floats.SubTo(q.high, s.high, s.y)
	clear(s.gradient)
	impossible := q.solve(s.y, s.gradient)
	if impossible < 0 {
		for i, d := range q.d {
			if s.y[i] += d; math.Abs(s.y[i]) <= violated*q.size {
				s.y[i] = 0
			}
			s.y[i] = min(max(s.y[i], s.low[i]), s.high[i])
		}
		clear(s.prices)
		clear(s.stiffness)
		return s.enter()
	}
	// The normals in the certificate of infeasibility are those that the last step would have paid for.
	e := &Infeasible{Context: -1, Constraints: []string{s.name(impossible)}}
	for k, a := range q.active {
		_, length := q.scale(a.index)
		if _, own := q.scale(impossible); math.Abs(q.pay[k])*length > touching*own {
			e.Constraints = append(e.Constraints, s.name(a.index))
		}
	}
	return e
}

// nearlyFeasible reports whether the point meets the constraints to a few digits. It needs the normals there.
func (s *sequential) nearlyFeasible() bool {
	const nearly = 1e-6
	size := floats.Norm(s.y, math.Inf(1))
	for j, c := range s.c {
		if broken := s.violation(j, c); broken > nearly*(broken+size*floats.Norm(s.qp.normals[j], 1)) {
			return false
		}
	}
	return true
}
