package program

import (
	"fmt"
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/model"
)

// pricedY is y as f and the requirements see it: its own tensors, and then the multipliers that have names.
func (m *Model) pricedY() (layout.Layout, error) {
	fields := slices.Clone(m.Y.Fields)
	for _, c := range m.Constraints {
		if c.Price == "" {
			continue
		}
		if slices.ContainsFunc(fields, func(f model.Field) bool { return f.Name == c.Price }) {
			return layout.Layout{}, fmt.Errorf("the price of %s is named %q, as another tensor of y is", c.Name, c.Price)
		}
		if m.options.Tape {
			return layout.Layout{}, fmt.Errorf("the tape cannot take the price %q: use the compiled engine", c.Price)
		}
		fields = append(fields, model.Field{Name: c.Price, Shape: []int(c.Shape)})
	}
	return layout.New("y", fields)
}

// priceIn returns the name of a price that the function reads, or "".
func (m *Model) priceIn(f *function) string {
	if f == nil || len(f.signature.Y.Fields) == len(m.Y.Fields) {
		return ""
	}
	p := newPoint(f.signature)
	nodes := ir.Sort(f.at(p))
	for i := len(m.Y.Fields); i < len(p.y); i++ {
		if slices.Contains(nodes, p.y[i]) {
			return f.signature.Y.Fields[i].Name
		}
	}
	return ""
}

// ReadsPrices reports whether f or a requirement reads a multiplier.
func (m *Model) ReadsPrices() bool { return m.priceIn(m.f) != "" || m.priceIn(m.r) != "" }

// Priced is y with its prices, which it takes from the multipliers of all the constraints. Without them, [F] and [R] take each price for 1.
func Priced(y, multipliers *Vector) *Vector {
	return &Vector{build: func(s *scope) []*ir.Node {
		nodes, at := slices.Clone(s.vector(y)), 0
		for _, c := range s.Constraints {
			if c.Price != "" {
				nodes = append(nodes, ir.Build.Reshape(ir.Build.Slice(s.vector(multipliers)[0], 0, at, c.Shape.Size()), c.Shape))
			}
			at += c.Shape.Size()
		}
		return nodes
	}}
}

// withPrices fills in the prices of a layout that y lacks.
func withPrices(l layout.Layout, y []*ir.Node) []*ir.Node {
	for i := len(y); i < len(l.Fields); i++ {
		y = append(slices.Clip(y), ir.NewConstant(prim.Tensor{Shape: l.Shape(i), Data: slices.Repeat([]float64{1}, l.Shape(i).Size())}))
	}
	return y
}

// ShowPrices names the multipliers that f may read.
func (m *Model) ShowPrices(multipliers []float64) (prices model.Values) {
	for i, t := range Split(m.Constraints, multipliers) {
		if t.Name = m.Constraints[i].Price; t.Name != "" {
			prices = append(prices, t)
		}
	}
	return prices.Clone()
}
