package model

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/protect"
	"github.com/csbo/csbo/internal/relation"
	"github.com/csbo/csbo/ops"
)

// Constraint limits y, or as a requirement x, element by element. Make one with [Equal], [AtMost] or
// [AtLeast], whose two sides broadcast as NumPy's do.
type Constraint relation.Relation

// Equal requires a = b, where a − b is affine in y. Its multiplier is the rise
// in the least g for each unit added to b.
func Equal(a, b *gorgonia.Node) Constraint { return relate("Equal", b, a, true) }

// AtMost requires a ≤ b, where a − b is convex in y. Its multiplier is the fall
// in the least g for each unit added to b.
func AtMost(a, b *gorgonia.Node) Constraint { return relate("AtMost", a, b, false) }

// AtLeast requires a ≥ b, where b − a is convex in y. Its multiplier is the rise
// in the least g for each unit added to b.
func AtLeast(a, b *gorgonia.Node) Constraint { return relate("AtLeast", b, a, false) }

// OnAverage asks a requirement to hold only for the mean over contexts. It belongs in a problem's Require.
func OnAverage(c Constraint) Constraint {
	parts := relation.Relation(c).Parts()
	parts.OnAverage = true
	return Constraint(relation.New(parts))
}

// Priced names the multiplier of a constraint in SubjectTo. f and the requirements
// may then read it as a tensor of y, with the constraint's shape, and g may not.
func Priced(name string, c Constraint) Constraint {
	parts := relation.Relation(c).Parts()
	parts.Priced, parts.Price = true, name
	return Constraint(relation.New(parts))
}

func relate(name string, less, more *gorgonia.Node, equality bool) (c Constraint) {
	if err := protect.Call(func() error {
		c = Constraint(relation.New(relation.Parts{Maker: name, Residual: ops.Sub(less, more), Equality: equality}))
		return nil
	}); err != nil {
		panic(fmt.Errorf("the two sides of model.%s: %w", name, err))
	}
	return c
}
