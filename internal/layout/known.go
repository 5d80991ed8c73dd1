package layout

import (
	"math"
	"reflect"

	"github.com/csbo/csbo/model"
)

// Known describes a projection of package model, so that a solver can use its faces.
type Known struct {
	Kind KnownKind
	// Low and High bound every element, and Size is a ball's radius or a simplex's sum.
	Low, High, Size float64
}

// KnownKind is the function that made a projection.
type KnownKind int

// The kinds. A variable with no projection is in a box without bounds.
const (
	Box KnownKind = iota
	Ball
	Simplex
	Unknown
)

// Describe knows a projection by its code, and reads its numbers from what it does to far points.
func Describe(p model.Projection) Known {
	k := Known{Low: math.Inf(-1), High: math.Inf(1)}
	is := func(other model.Projection) bool {
		return reflect.ValueOf(p).Pointer() == reflect.ValueOf(other).Pointer()
	}
	image := func(v float64) float64 {
		t := model.Tensor{Data: []float64{v}}
		if p(t) != nil { // The first real projection reports it.
			k.Kind = Unknown
		}
		return t.Data[0]
	}
	switch {
	case p == nil:
	case is(model.Box(0, 0)):
		k.Low, k.High = image(k.Low), image(k.High)
	case is(model.Ball(1)):
		k.Kind = Ball
		k.Size = image(0x1p500)
	case is(model.Simplex(1)):
		k.Kind, k.Low = Simplex, 0
		k.Size = image(0)
	default:
		k.Kind = Unknown
	}
	return k
}

// Bounds gives the range of each element of a vector, which is all that is known of a set of boxes.
func (s Set) Bounds(l Layout) (low, high []float64) {
	low, high = l.New(), l.New()
	for i, v := range s.Vars {
		k := Describe(v.Within)
		for j := range l.Shape(i).Size() {
			low[l.Offset(i)+j], high[l.Offset(i)+j] = k.Low, k.High
		}
	}
	return low, high
}

// Has reports whether any variable's projection is of the kind.
func (s Set) Has(kind KnownKind) bool {
	for _, v := range s.Vars {
		if v.Within != nil && Describe(v.Within).Kind == kind {
			return true
		}
	}
	return false
}
