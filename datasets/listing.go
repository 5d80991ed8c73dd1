package datasets

import (
	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/model"
)

// List lets a solver read a table's rows where they are.
func (g *group) List(source model.Source) (l draw.Listing) {
	var columns [][]float64
	for p, part := range g.parts {
		for _, c := range part.Columns {
			l.Parts, columns = append(l.Parts, p), append(columns, c.Data)
		}
	}
	if t, ok := source.(*Table); ok {
		l.Weights, l.Own = t.weights, g.id-t.groups[0].id
		l.Context = func(i int, xi [][]float64) ([][]float64, [][]int) {
			for k, c := range g.xi {
				xi[k] = c.Row(t.groups[i].id)
			}
			return columns, t.groups[i].rows
		}
	}
	return l
}
