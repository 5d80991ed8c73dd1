// Package relation holds the inside of a model.Constraint and of model.Bounds, which users do not see.
package relation

import "gorgonia.org/gorgonia"

// Parts say that every element of a residual is at most 0, or equal to 0.
type Parts struct {
	// Maker is the function that made the relation, for errors.
	Maker               string
	Residual            *gorgonia.Node
	Equality, OnAverage bool
	// Price is the name of the multiplier, if it is Priced.
	Priced bool
	Price  string
}

// Relation hides its parts from users.
type Relation struct{ parts Parts }

// New wraps the parts.
func New(p Parts) Relation { return Relation{p} }

// Parts returns what New took.
func (r Relation) Parts() Parts { return r.parts }
