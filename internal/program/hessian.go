package program

import (
	"github.com/csbo/csbo/internal/compiler/affine"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/model"
)

// Square declares a matrix for each lane, with a row and a column for each element of y.
func (p *Program) Square(name string) *Vector {
	n := p.Y.Packed().Size
	square, _ := layout.New(name, []model.Field{{Name: "matrix", Shape: []int{n, n}}}) // Its caller has chosen a small y.
	return p.vector(variable{name: name, layout: &square})
}

// HasHessian reports whether [Hessian] can be built, from values that are not much larger than the data.
func (m *Model) HasHessian() bool {
	const mostTensors = 4 // Each has its own copy of the graph.
	if !m.Quadratic() && !m.HasSecondOrder() || len(m.Y.Fields) > mostTensors {
		return false
	}
	t := m.tidied()
	return m.hessian(t.g, t.y) != nil
}

// Hessian is ∇²_yy g, for a [Program.Square]. Where g is [Model.Quadratic] it takes only gradients: their differences over unit steps.
func Hessian(y *Vector) *Vector {
	return &Vector{build: func(s *scope) []*ir.Node {
		if n := int64(s.Y.Packed().Size); s.Quadratic() {
			s.work.Add(Work{GradYG: n})
		} else {
			s.work.Add(Work{HessYY: n})
			s.secondOrder.Store(true)
		}
		at := s.data.at(s.vector(y))
		return []*ir.Node{s.hessian(s.options.Skip.Tidy(s.g.at(at)), at.y)}
	}}
}

func (m *Model) hessian(g *ir.Node, y []*ir.Node) *ir.Node {
	const timesData, small = 4, 1 << 12
	gradient, err := ir.Gradients(g, y)
	in, n := y, m.Y.Packed().Size
	if err == nil && !m.Quadratic() {
		in = inputs(m.Y, "direction", ir.Inner, true)
		gradient, err = ir.Gradients(m.options.Skip.Tidy(dot(gradient, in)), y)
	}
	if err != nil {
		return nil
	}
	return affine.Matrix(gradient, in, max(timesData*(m.Eta.Size+m.Xi.Size+n*n), small))
}
