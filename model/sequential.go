package model

import (
	"fmt"
	"strconv"
	"strings"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/ops"
)

// Layer is a part of a network.
type Layer interface {
	// Vars declares the layer's variables, for a problem's X or Y.
	Vars() []Var
	// Apply maps an input, with the variables in params.
	Apply(params Inputs, input *gorgonia.Node) *gorgonia.Node
}

// Sequential applies layers in turn. It prefixes each one's variables with Name
// and the layer's position, as in "0.w", so the layers need no names of their own.
type Sequential struct {
	Name   string
	Layers []Layer
}

// Vars declares the variables of all layers.
func (s Sequential) Vars() []Var {
	var vars []Var
	for i, layer := range s.Layers {
		if layer == nil { // Apply reports it
			continue
		}
		for _, v := range layer.Vars() {
			v.Name = s.prefix(i) + v.Name
			vars = append(vars, v)
		}
	}
	return vars
}

// Apply maps an input through all layers.
func (s Sequential) Apply(params Inputs, input *gorgonia.Node) *gorgonia.Node {
	for i, layer := range s.Layers {
		input = s.apply(i, layer, params, input)
	}
	return input
}

func (s Sequential) apply(i int, layer Layer, params Inputs, input *gorgonia.Node) *gorgonia.Node {
	defer func() {
		if cause := recover(); cause != nil {
			panic(fmt.Errorf("layer %s (%T): %v", strings.TrimSuffix(s.prefix(i), "."), layer, cause))
		}
	}()
	own := map[string]*gorgonia.Node{}
	for _, v := range layer.Vars() {
		own[v.Name] = params.Get(s.prefix(i) + v.Name)
	}
	return layer.Apply(NewInputs(params.role, own), input)
}

func (s Sequential) prefix(i int) string { return s.Name + strconv.Itoa(i) + "." }

// Vars returns none. With Apply, it makes a [Layer] of any function of one
// node, as in model.Activation(ops.ReLU).
func (a Activation) Vars() []Var { return nil }

// Apply calls the function.
func (a Activation) Apply(_ Inputs, input *gorgonia.Node) *gorgonia.Node { return a(input) }

// Flatten is the layer that joins all axes but the first.
type Flatten struct{}

// Vars returns none.
func (Flatten) Vars() []Var { return nil }

// Apply returns a matrix.
func (Flatten) Apply(_ Inputs, input *gorgonia.Node) *gorgonia.Node {
	if input.Dims() == 0 {
		return ops.Reshape(input, 1, 1)
	}
	return ops.Reshape(input, input.Shape()[0], -1)
}

// Embedding is the layer [ops.Embedding]. Its variable is Name+"w", of shape
// (Count, Size) and starting standard normal.
type Embedding struct {
	Name        string
	Count, Size int
}

// Vars declares the table.
func (e Embedding) Vars() []Var {
	return []Var{{Name: e.Name + "w", Shape: []int{e.Count, e.Size}, Init: Normal(0, 1)}}
}

// Apply maps indices from 0 to Count−1 to their rows.
func (e Embedding) Apply(params Inputs, indices *gorgonia.Node) *gorgonia.Node {
	return ops.Embedding(params.Get(e.Name+"w"), indices)
}
