package lower

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/numeric"
)

// quadratic minimises ½dᵀHd + g·d under linear constraints and bounds on d, by the dual
// active-set method of Goldfarb and Idnani (1983). It starts from the free minimum and
// adds violated constraints one by one, so it needs no feasible point, and proves when there is none.
//
// Constraint j < m is normals[j]·d + residuals[j] ≤ 0, or = 0. Constraint m + 2i is
// low[i] ≤ d[i], and the next is d[i] ≤ high[i].
type quadratic struct {
	normals              [][]float64
	residuals, low, high []float64
	equality             []bool
	// factor is H's Cholesky factor, and diagonal its diagonal.
	factor   numeric.Cholesky
	diagonal []float64

	// The rows of basis are H-orthonormal. For the k-th active constraint, basis·normal is column[k], which is 0 after element k.
	basis, columns [][]float64
	active         []activeConstraint
	// status is of each constraint.
	status []constraintStatus
	// d is the solution. Rounding spreads from every element to the others, so that of element i is judged against size·units[i].
	d, units []float64
	// size is in H's measure, as are the squared lengths of y and of the longest d so far.
	size, ofY, longest     float64
	coordinates, step, pay []float64
}

type activeConstraint struct {
	index int
	// sign is −1 for an equality that was met from below.
	sign, multiplier float64
}

type constraintStatus uint8

const (
	inactive constraintStatus = iota
	isActive
	// implied is a constraint that the active ones satisfy but for rounding.
	implied
	// pressed is a bound that y is too close to for differences to tell.
	pressed
)

// Shares of a constraint's terms: violated is beyond rounding, and touching is a slack that counts as none.
const violated, touching = 1e-13, 1e-9

// broken is the least violation that is mended. One that is nearly parallel to an active constraint shows no more, yet changes ∇F.
const broken = 4 * numeric.Epsilon

func newQuadratic(n int, equality []bool) *quadratic {
	matrix := func(rows int) [][]float64 { return slices.Collect(slices.Chunk(make([]float64, rows*n), n)) }
	vectors := matrix(7)
	return &quadratic{normals: matrix(len(equality)), equality: equality, factor: make(numeric.Cholesky, numeric.CholeskySize(n)), basis: matrix(n), columns: matrix(n),
		status: make([]constraintStatus, len(equality)+2*n),
		low:    vectors[0], high: vectors[1], d: vectors[2], units: vectors[3], coordinates: vectors[4], step: vectors[5], pay: vectors[6]}
}

// bound returns the element and the direction of constraint j ≥ m.
func (q *quadratic) bound(j int) (i int, sign float64) {
	j -= len(q.normals)
	return j / 2, float64(j%2*2 - 1)
}

func (q *quadratic) along(j int, v []float64) float64 {
	if j < len(q.normals) {
		return numeric.Dot(q.normals[j], v)
	}
	i, sign := q.bound(j)
	return sign * v[i]
}

// excess is positive where d violates constraint j.
func (q *quadratic) excess(j int) float64 {
	if j < len(q.normals) {
		return numeric.Dot(q.normals[j], q.d) + q.residuals[j]
	}
	i, sign := q.bound(j)
	if sign < 0 {
		return q.low[i] - q.d[i]
	}
	return q.d[i] - q.high[i]
}

// scale returns the size of constraint j's terms, and about the length of its normal in H's measure.
func (q *quadratic) scale(j int) (terms, length float64) {
	if j >= len(q.normals) {
		i, _ := q.bound(j)
		return q.size * q.units[i], q.units[i]
	}
	for i, a := range q.normals[j] {
		terms, length = terms+math.Abs(a)*q.units[i], length+a*a*q.units[i]*q.units[i]
	}
	return q.size*terms + math.Abs(q.residuals[j]), math.Sqrt(length)
}

// energy is Σ Hᵢᵢvᵢ².
func (q *quadratic) energy(v []float64) (sum float64) {
	for i, d := range q.diagonal {
		sum += d * v[i] * v[i]
	}
	return sum
}

// resize follows d. A long way that d has come back from leaves its rounding, but says little of y's size.
func (q *quadratic) resize() {
	const share = 1e-4
	now := q.energy(q.d)
	q.longest = max(q.longest, now)
	q.size = math.Sqrt(q.ofY + now + share*q.longest)
}

// solve starts afresh at the point y. It returns a constraint that cannot be met together with the active ones, or −1.
func (q *quadratic) solve(y, gradient []float64) (impossible int) {
	for i, row := range q.basis { // L⁻¹, row by row
		clear(row)
		row[i] = 1
		for j, above := range q.basis[:i] {
			numeric.AddScaled(row[:j+1], -q.factor.At(i, j), above)
		}
		floats.Scale(q.factor.At(i, i), row[:i+1])
	}
	q.active = q.active[:0]
	clear(q.status)
	q.project(q.d, gradient)
	floats.Scale(-1, q.d)
	for i, d := range q.diagonal {
		q.units[i] = 1 / math.Sqrt(d)
	}
	q.ofY, q.longest = q.energy(y), 0
	q.resize()
	for j, equality := range q.equality {
		if equality && !q.add(j) {
			return j
		}
	}
	for range 10 * len(q.status) { // Rounding can make it cycle. The caller sees what is left violated.
		j := q.worst()
		if j < 0 {
			break
		}
		if !q.add(j) {
			return j
		}
	}
	q.meet() // A long way back from the free minimum leaves d a rounding off the constraints.
	return -1
}

// worst returns the inactive constraint that is farthest from being met, or −1.
func (q *quadratic) worst() int {
	worst, distance := -1, 0.0
	for j, status := range q.status {
		if status != inactive {
			continue
		}
		if excess := q.excess(j); excess > 0 {
			if terms, length := q.scale(j); excess > broken*terms && excess > distance*length {
				worst, distance = j, excess/length
			}
		}
	}
	return worst
}

// add moves d until constraint j holds with equality, and drops those whose multipliers fall to 0 on the way.
func (q *quadratic) add(j int) (possible bool) {
	const dependent = 1e-20
	c := activeConstraint{index: j, sign: math.Copysign(1, q.excess(j))}
	for {
		k := len(q.active)
		for i, row := range q.basis {
			q.coordinates[i] = c.sign * q.along(j, row)
		}
		room := numeric.Dot(q.coordinates[k:], q.coordinates[k:])
		clear(q.step)
		if room <= dependent*numeric.Dot(q.coordinates, q.coordinates) {
			room = 0
		}
		for i := k; i < len(q.basis) && room > 0; i++ {
			numeric.AddScaled(q.step, q.coordinates[i], q.basis[i])
		}
		pay := q.backSubstitute(q.coordinates)

		length, excess, leaving := math.Inf(1), max(c.sign*q.excess(j), 0), -1
		if room > 0 {
			length = excess / room
		} else if terms, _ := q.scale(j); excess <= touching*terms && c.multiplier == 0 {
			q.status[j] = implied
			return true
		}
		for i, a := range q.active {
			if pay[i] > 0 && !q.isEquality(a.index) && a.multiplier < length*pay[i] {
				length, leaving = a.multiplier/pay[i], i
			}
		}
		if math.IsInf(length, 1) {
			return false
		}
		numeric.AddScaled(q.d, -length, q.step)
		q.resize()
		for i := range q.active {
			q.active[i].multiplier -= length * pay[i]
		}
		if c.multiplier += length; leaving < 0 {
			q.activate(c, room)
			return true
		}
		q.drop(leaving)
	}
}

func (q *quadratic) isEquality(j int) bool { return j < len(q.equality) && q.equality[j] }

// backSubstitute returns the combination of active normals that has the given first coordinates.
func (q *quadratic) backSubstitute(coordinates []float64) []float64 {
	pay := q.pay[:len(q.active)]
	copy(pay, coordinates)
	for k := len(pay) - 1; k >= 0; k-- {
		pay[k] /= q.columns[k][k]
		numeric.AddScaled(pay[:k], -pay[k], q.columns[k])
	}
	return pay
}

// activate reflects the inactive rows of the basis, so that only the first meets the new normal.
func (q *quadratic) activate(c activeConstraint, room float64) {
	k, u := len(q.active), q.coordinates
	length := -math.Copysign(math.Sqrt(room), u[k])
	numeric.AddScaled(q.step, -length, q.basis[k])
	scale := 1 / (room - length*u[k])
	u[k] -= length
	for i := k; i < len(u); i++ {
		numeric.AddScaled(q.basis[i], -scale*u[i], q.step)
	}
	u[k] = length
	copy(q.columns[k], u[:k+1])
	q.active, q.status[c.index] = append(q.active, c), isActive
}

// drop removes the k-th active constraint, and rotates the columns after it back into a triangle.
func (q *quadratic) drop(k int) {
	for j, status := range q.status {
		if status >= implied && !q.isEquality(j) || j == q.active[k].index {
			q.status[j] = inactive
		}
	}
	q.active = slices.Delete(q.active, k, k+1)
	spare := q.columns[k]
	copy(q.columns[k:], q.columns[k+1:len(q.active)+1])
	q.columns[len(q.active)] = spare
	for ; k < len(q.active); k++ {
		length := math.Hypot(q.columns[k][k], q.columns[k][k+1])
		cos, sin := q.columns[k][k]/length, q.columns[k][k+1]/length
		for _, c := range q.columns[k:len(q.active)] {
			c[k], c[k+1] = cos*c[k]+sin*c[k+1], cos*c[k+1]-sin*c[k]
		}
		a, b := q.basis[k], q.basis[k+1]
		for i := range a {
			a[i], b[i] = cos*a[i]+sin*b[i], cos*b[i]-sin*a[i]
		}
	}
}
