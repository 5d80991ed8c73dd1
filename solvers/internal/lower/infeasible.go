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

// leaveOrthant answers a program with no solution. A tangent lies outside its
// convex constraint, so unless the kinks' bounds are to blame, no y is feasible.
func (l *Lane) leaveOrthant(impossible int) error {
	q := l.qp
	if len(l.kinks) > 0 {
		floats.SubTo(q.low, l.low, l.point)
		floats.SubTo(q.high, l.high, l.point)
		clear(l.direction) // With no regard for g, each such step comes closer to every feasible point.
		if impossible = q.solve(l.point, l.direction); impossible < 0 {
			for i, d := range q.d {
				l.point[i] = min(max(l.point[i]+d, l.low[i]), l.high[i])
			}
			return l.enter()
		}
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
