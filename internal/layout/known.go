package layout

import (
	"errors"
	"math"
	"reflect"

	"github.com/csbo/csbo/internal/relation"
	"github.com/csbo/csbo/model"
)

// Known describes a projection of package model, so that a solver can use its faces.
type Known struct {
	Kind KnownKind
	// Size is a ball's radius or a simplex's sum.
	Size float64
	// low and high have one limit for all elements, or one for each.
	low, high []float64
}

// Low is the least value of element i.
func (k Known) Low(i int) float64 { return k.low[min(i, len(k.low)-1)] }

// High is the greatest value of element i.
func (k Known) High(i int) float64 { return k.high[min(i, len(k.high)-1)] }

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
	k := Known{low: []float64{math.Inf(-1)}, high: []float64{math.Inf(1)}}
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
		k.low[0], k.high[0] = image(k.low[0]), image(k.high[0])
	case is(model.Bounds(nil, nil)):
		var limits *relation.Limits
		if k.Kind = Unknown; errors.As(p(model.Tensor{}), &limits) {
			k.Kind, k.low, k.high = Box, limits.Low, limits.High
		}
	case is(model.Ball(1)):
		k.Kind = Ball
		k.Size = image(0x1p500)
	case is(model.Simplex(1)):
		k.Kind, k.low[0] = Simplex, 0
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
			low[l.Offset(i)+j], high[l.Offset(i)+j] = k.Low(j), k.High(j)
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
