package model

import (
	"cmp"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/ops"
)

// LayerNorm is the layer [ops.LayerNorm], over a last axis of that Size. Its
// variables are Name+"scale", starting at 1, and Name+"shift", starting at 0.
type LayerNorm struct {
	Name string
	Size int
}

// GroupNorm is the layer [ops.GroupNorm], with variables as in [LayerNorm]. Groups is 1 by default.
type GroupNorm struct {
	Name             string
	Groups, Channels int
}

// BatchNorm is the layer [ops.BatchNorm], with variables as in [LayerNorm].
type BatchNorm struct {
	Name     string
	Channels int
}

func scaleAndShift(name string, size int) []Var {
	return []Var{{Name: name + "scale", Shape: []int{size}, Init: Constant(1)}, {Name: name + "shift", Shape: []int{size}}}
}

// Vars declares the scale and the shift.
func (l LayerNorm) Vars() []Var { return scaleAndShift(l.Name, l.Size) }

// Vars declares the scale and the shift.
func (g GroupNorm) Vars() []Var { return scaleAndShift(g.Name, g.Channels) }

// Vars declares the scale and the shift.
func (b BatchNorm) Vars() []Var { return scaleAndShift(b.Name, b.Channels) }

// Apply normalises an input of shape (…, Size).
func (l LayerNorm) Apply(params Inputs, input *gorgonia.Node) *gorgonia.Node {
	return ops.LayerNorm(input, params.Get(l.Name+"scale"), params.Get(l.Name+"shift"))
}

// Apply normalises an input of shape (count, Channels, …).
func (g GroupNorm) Apply(params Inputs, input *gorgonia.Node) *gorgonia.Node {
	return ops.GroupNorm(input, cmp.Or(g.Groups, 1), params.Get(g.Name+"scale"), params.Get(g.Name+"shift"))
}

// Apply normalises an input of shape (rows, Channels, …).
func (b BatchNorm) Apply(params Inputs, input *gorgonia.Node) *gorgonia.Node {
	return ops.BatchNorm(input, params.Get(b.Name+"scale"), params.Get(b.Name+"shift"))
}
