package lower

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/numeric"
)

// Once a [quadratic] is solved, its active set answers further questions at little cost.

// meet takes d onto the active constraints by the shortest way, and returns its moves along the basis.
func (q *quadratic) meet() []float64 {
	moves := q.step[:len(q.active)]
	for k, a := range q.active {
		moves[k] = (-a.sign*q.excess(a.index) - numeric.Dot(moves[:k], q.columns[k])) / q.columns[k][k]
	}
	for k, move := range moves {
		numeric.AddScaled(q.d, move, q.basis[k])
	}
	return moves
}

// resolve solves for new residuals, bounds and gradient on the last active set, and reports whether that is still the right one.
func (q *quadratic) resolve(gradient []float64) bool {
	q.project(q.d, gradient)
	floats.Scale(-1, q.d)
	for k, move := range q.meet() {
		q.coordinates[k] = -move - numeric.Dot(q.basis[k], gradient)
	}
	for k, multiplier := range q.backSubstitute(q.coordinates) {
		if q.active[k].multiplier = multiplier; multiplier < 0 && !q.isEquality(q.active[k].index) {
			return false
		}
	}
	for j, status := range q.status { // New residuals may part a constraint from those that implied it.
		if status < implied {
			continue
		}
		if terms, _ := q.scale(j); status == pressed || math.Abs(q.excess(j)) > touching*terms {
			return false
		}
	}
	return q.worst() < 0
}

// project sets out to H⁻¹·v within the active constraints.
func (q *quadratic) project(out, v []float64) {
	clear(out)
	for _, row := range q.basis[len(q.active):] {
		numeric.AddScaled(out, numeric.Dot(row, v), row)
	}
	for j, status := range q.status[len(q.normals):] {
		if status != inactive {
			out[j/2] = 0
		}
	}
}

// squaredLength is v·H⁻¹·v.
func (q *quadratic) squaredLength(v []float64) (sum float64) {
	for _, row := range q.basis {
		sum += numeric.Dot(row, v) * numeric.Dot(row, v)
	}
	return sum
}

// multipliersOf writes v as a combination of the active normals, and keeps the weights of the first constraints.
func (q *quadratic) multipliersOf(weights, v []float64) {
	for k := range q.active {
		q.coordinates[k] = numeric.Dot(q.basis[k], v)
	}
	clear(weights)
	for k, weight := range q.backSubstitute(q.coordinates) {
		if a := q.active[k]; a.index < len(weights) {
			weights[a.index] = a.sign * weight
		}
	}
}

// degenerate returns an inequality that holds with equality but has no multiplier, or −1. It marks those
// that the active constraints imply, so that no difference steps over one. One that only opposes
// them, as 0 ≤ y does y ≤ 0, makes an equality with them and does not count.
func (q *quadratic) degenerate() int {
	found := -1
	for j, status := range slices.Backward(q.status) {
		if status == isActive || status == pressed || q.isEquality(j) || !numeric.Finite(q.excess(j)) {
			continue
		}
		terms, length := q.scale(j)
		if q.excess(j) < -touching*terms {
			continue
		}
		for i, row := range q.basis {
			q.coordinates[i] = q.along(j, row)
		}
		if floats.Norm(q.coordinates[len(q.active):], 2) > touching*length {
			found = j
			continue
		}
		q.status[j] = implied
		for k, pay := range q.backSubstitute(q.coordinates) {
			if _, other := q.scale(q.active[k].index); !q.isEquality(q.active[k].index) && pay*other > touching*length {
				found = j
			}
		}
	}
	return found
}
