// Package relation holds the inside of a model.Constraint and of model.Bounds, which users do not see.
package relation

import "gorgonia.org/gorgonia"

// Relation says that every element of a residual is at most 0, or equal to 0.
type Relation struct {
	name     string
	residual *gorgonia.Node
	equality bool
}

// New takes the name of the function that made the relation, for errors.
func New(name string, residual *gorgonia.Node, equality bool) Relation {
	return Relation{name, residual, equality}
}

// Parts returns what New took.
func (r Relation) Parts() (name string, residual *gorgonia.Node, equality bool) {
	return r.name, r.residual, r.equality
}
