package kernel

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/prim"
)

// movedAxis is an axis of a permuted array, with its steps in the result and in the operand.
type movedAxis struct{ count, to, from int }

// Permute prepares out = a, of that shape, with its axes in the given order.
// Two of the axes make a matrix that is copied or transposed, and the others are loops round that.
func (isa *ISA) Permute(out, a []float64, shape prim.Shape, order []int) Call {
	axes := mergedAxes(shape, order)
	if len(axes) < 2 {
		return func() { copy(out, a) }
	}
	last, axes := axes[len(axes)-1], axes[:len(axes)-1]
	i := slices.IndexFunc(axes, func(axis movedAxis) bool { return axis.from == 1 })
	if i < 0 {
		i = len(axes) - 1
	}
	rows := axes[i]
	axes = slices.Delete(axes, i, i+1)

	matrix := func(out, a []float64) {
		isa.transposeRows(Dense(out, rows.to), Dense(a, last.from), last.count, rows.count)
	}
	if last.from == 1 {
		matrix = isa.mover(rows.to, rows.from, rows.count, last.count)
	}
	permute := func(out, a []float64) { eachMatrix(out, a, axes, matrix) }
	if len(axes) > 0 && rows.count*last.count <= smallMatrix && len(a) <= mostListed {
		return byList(out, a, permute)
	}
	return func() { permute(out, a) }
}

// A call for each matrix of up to smallMatrix numbers costs more than a list of their places, if that stays in the cache.
const smallMatrix, mostListed = 48, 1 << 11

// byList permutes the places once, and then copies by them.
func byList(out, a []float64, permute func(out, a []float64)) Call {
	before, after, places := make([]float64, len(a)), make([]float64, len(a)), make([]uint16, len(a))
	for i := range before {
		before[i] = float64(i)
	}
	permute(after, before)
	for i, place := range after {
		places[i] = uint16(place)
	}
	return func() {
		out, a := out[:len(places)], a
		for i, place := range places {
			out[i] = a[place]
		}
	}
}

// mergedAxes lists the result's axes of more than one element, with those that stay side by side as one.
func mergedAxes(shape prim.Shape, order []int) (axes []movedAxis) {
	to := shape.Size()
	for _, axis := range order {
		to /= shape[axis]
		next := movedAxis{shape[axis], to, shape[axis+1:].Size()}
		if last := len(axes) - 1; last >= 0 && next.count > 1 && axes[last].from == next.from*next.count {
			next.count, axes = next.count*axes[last].count, axes[:last]
		}
		if next.count > 1 {
			axes = append(axes, next)
		}
	}
	return axes
}

func eachMatrix(out, a []float64, loops []movedAxis, visit func(out, a []float64)) {
	if len(loops) == 0 {
		visit(out, a)
		return
	}
	for i := range loops[0].count {
		eachMatrix(out[i*loops[0].to:], a[i*loops[0].from:], loops[1:], visit)
	}
}
