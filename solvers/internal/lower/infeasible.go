package lower

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
)

// Infeasible is the error of a context in which no y meets the constraints.
type Infeasible struct {
	// Constraint cannot hold together with Others.
	Constraint string
	Others     []string
}

func (e *Infeasible) Error() string {
	const most = 4
	text := "no y is feasible: " + e.Constraint + " cannot hold"
	if len(e.Others) > 0 {
		text += " together with " + strings.Join(e.Others[:min(len(e.Others), most)], ", ")
	}
	if len(e.Others) > most {
		text += fmt.Sprintf(" and %d more", len(e.Others)-most)
	}
	return text + "; keep x within a range where every context has a solution, or add a costly slack to y"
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
	clear(q.factor)
	for i := range s.diagonal {
		s.diagonal[i], q.factor.Row(i)[i] = 1, 1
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
	e := &Infeasible{Constraint: s.name(impossible)}
	for k, a := range q.active {
		_, length := q.scale(a.index)
		if _, own := q.scale(impossible); math.Abs(q.pay[k])*length > touching*own {
			e.Others = append(e.Others, s.name(a.index))
		}
	}
	return e
}

// evidence tells of curved constraints whose tangents always meet, though they themselves never do.
type evidence struct {
	// met says that some point was feasible, and exploded that the multipliers grew far beyond g's own pull.
	met, exploded bool
	worst         int
}

func (e evidence) hopeless() bool { return e.exploded && !e.met }

// observe needs the normals and g's gradient at the point.
func (e *evidence) observe(s *sequential, gradient []float64) {
	const nearly, far = 1e-6, 1e4
	size, pull, distance := floats.Norm(s.y, math.Inf(1)), 0.0, 0.0
	for j, c := range s.c {
		broken := s.violation(j, c)
		if share := broken / (broken + size*floats.Norm(s.qp.normals[j], 1)); share > distance {
			e.worst, distance = j, share
		}
		pull += s.stiffness[j] * broken
	}
	e.met = e.met || distance <= nearly
	e.exploded = e.exploded || pull > far*size*floats.Norm(gradient, 1)
}
