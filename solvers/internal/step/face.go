package step

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/model"
)

// Region is the set that x must stay within.
type Region struct {
	layout layout.Layout
	within layout.Set
	// low and high are nil if x is free. tied lists the tensors whose set is no box, and is known by its projection alone.
	low, high []float64
	tied      []int
}

// NewRegion describes a set.
func NewRegion(l layout.Layout, within layout.Set) *Region {
	r := &Region{layout: l, within: within}
	if within.Binds() {
		r.low, r.high = within.Bounds(l)
	}
	for t, v := range within.Vars {
		if layout.Describe(v.Within).Kind != layout.Box {
			r.tied = append(r.tied, t)
			for i := range r.tensor(t, r.low) {
				r.tensor(t, r.low)[i] = math.Inf(-1)
			}
		}
	}
	return r
}

func (r *Region) tensor(t int, v []float64) []float64 {
	return v[r.layout.Offset(t):][:r.layout.Shape(t).Size()]
}

// project moves x into the set.
func (r *Region) project(x []float64) error {
	for i := range r.low {
		x[i] = min(max(x[i], r.low[i]), r.high[i])
	}
	for _, t := range r.tied {
		if err := r.projectTensor(t, r.tensor(t, x)); err != nil {
			return err
		}
	}
	return nil
}

func (r *Region) projectTensor(t int, data []float64) error {
	field := r.layout.Fields[t]
	values := model.Values{{Name: field.Name, Shape: field.Shape, Data: data}}
	if err := (layout.Set{Role: "x", Vars: r.within.Vars[t : t+1]}).Project(values); err != nil {
		return err
	}
	one, _ := layout.New("after its projection, x", []model.Field{field}) // The whole layout has checked the field.
	return one.Check(values)
}

// face is the part of a region's boundary against which the gradient presses x. Away from the boundary it is all of space.
type face struct {
	*Region
	x []float64
	// gradient is ∇F, less the part that a tied tensor's set takes up.
	gradient []float64
	// For tied tensors, pushed is x after a short step down ∇F, and landed is its projection.
	pushed, landed []float64
}

// These are shares of a tied tensor's length: a step that finds the face, and a difference of the projection.
const push, nudge = 1e-6, 1e-9

// moveTo finds the face at x.
func (f *face) moveTo(x, gradient []float64) error {
	f.x, f.gradient = append(f.x[:0], x...), append(f.gradient[:0], gradient...)
	if f.tied != nil {
		f.pushed, f.landed = append(f.pushed[:0], x...), append(f.landed[:0], x...)
	}
	for _, t := range f.tied {
		at, g, pushed, landed := f.tensor(t, x), f.tensor(t, f.gradient), f.tensor(t, f.pushed), f.tensor(t, f.landed)
		size := push * lengthOr1(at) / floats.Norm(g, 2)
		if math.IsInf(size, 1) {
			continue
		}
		floats.AddScaled(pushed, -size, g)
		copy(landed, pushed)
		if err := f.projectTensor(t, landed); err != nil {
			return err
		}
		if !floats.Equal(pushed, landed) {
			floats.Scale(1/size, floats.SubTo(g, at, landed))
		}
	}
	return nil
}

func lengthOr1(v []float64) float64 {
	if length := floats.Norm(v, 2); length > 0 {
		return length
	}
	return 1
}

// holds reports whether the gradient presses element i against a bound.
func (f *face) holds(i int) bool {
	return f.low != nil && (f.x[i] <= f.low[i] && f.gradient[i] >= 0 || f.x[i] >= f.high[i] && f.gradient[i] <= 0)
}

// tangent leaves the part of v that lies along the face. For a tied tensor that is the product with the projection's Jacobian.
func (f *face) tangent(v []float64) error {
	for t := 1; t < len(f.layout.Fields); t++ {
		clear(v[f.layout.Offset(t-1)+f.layout.Shape(t-1).Size() : f.layout.Offset(t)]) // The layout's gaps are no part of x.
	}
	for i := range f.low {
		if f.holds(i) {
			v[i] = 0
		}
	}
	for _, t := range f.tied {
		own, pushed, landed := f.tensor(t, v), f.tensor(t, f.pushed), f.tensor(t, f.landed)
		span := nudge * lengthOr1(pushed) / floats.Norm(own, 2)
		if math.IsInf(span, 1) || floats.Equal(pushed, landed) {
			continue
		}
		floats.AddScaledTo(own, pushed, span, own)
		if err := f.projectTensor(t, own); err != nil {
			return err
		}
		floats.Sub(own, landed)
		floats.Scale(1/span, own)
	}
	return nil
}

// settle adds to a step along the face the move onto it, of what was only close to it.
func (f *face) settle(step []float64) error {
	if f.tied == nil {
		return nil
	}
	along := floats.SubTo(make([]float64, len(step)), f.landed, f.x)
	floats.Add(step, along)
	err := f.tangent(along)
	floats.Sub(step, along)
	return err
}
