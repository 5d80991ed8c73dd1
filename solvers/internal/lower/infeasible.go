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
func (l *Lane) name(j int) string {
	if j >= len(l.equality) {
		i, _ := l.qp.bound(j)
		for t, field := range slices.Backward(l.Y.Fields) {
			if i >= l.Y.Offset(t) {
				return fmt.Sprintf("the bound on element %d of y %q", i-l.Y.Offset(t), field.Name)
			}
		}
	}
	for _, c := range l.Constraints {
		if size := c.Shape.Size(); j >= size {
			j -= size
		} else if size > 1 {
			return fmt.Sprintf("element %d of %s", j, c.Name)
		} else {
			return c.Name
		}
	}
	return fmt.Sprintf("the set that y %q is within", l.sets[j].name)
}

// restore answers a program with no solution, for which the kinks' bounds or the rounding of an ill-conditioned g may be to
// blame. Without either, it moves to the nearest point that meets the tangents, and so closer to every feasible one.
// A tangent lies outside its convex constraint, so if there is no such point, no y is feasible.
func (l *Lane) restore() error {
	q := l.qp
	clear(q.factor)
	for i := range l.diagonal {
		l.diagonal[i], q.factor[i*(i+3)/2] = 1, 1
	}
	l.header[kindAt] = unmeasured
	floats.SubTo(q.low, l.low, l.point)
	floats.SubTo(q.high, l.high, l.point)
	clear(l.direction)
	impossible := q.solve(l.point, l.direction)
	if impossible < 0 {
		for i, d := range q.d {
			if l.point[i] += d; math.Abs(l.point[i]) <= violated*q.size {
				l.point[i] = 0
			}
			l.point[i] = min(max(l.point[i], l.low[i]), l.high[i])
		}
		clear(l.prices)
		clear(l.stiffness)
		return l.enter()
	}
	// The normals in the certificate of infeasibility are those that the last step would have paid for.
	e := &Infeasible{Constraint: l.name(impossible)}
	for k, a := range q.active {
		_, length := q.scale(a.index)
		if _, own := q.scale(impossible); math.Abs(q.pay[k])*length > touching*own {
			e.Others = append(e.Others, l.name(a.index))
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
func (e *evidence) observe(l *Lane, gradient []float64) {
	const nearly, far = 1e-6, 1e4
	size, pull, distance := floats.Norm(l.point, math.Inf(1)), 0.0, 0.0
	for j, c := range l.residuals {
		broken := l.violation(j, c)
		if share := broken / (broken + size*floats.Norm(l.qp.normals[j], 1)); share > distance {
			e.worst, distance = j, share
		}
		pull += l.stiffness[j] * broken
	}
	e.met = e.met || distance <= nearly
	e.exploded = e.exploded || pull > far*size*floats.Norm(gradient, 1)
}
