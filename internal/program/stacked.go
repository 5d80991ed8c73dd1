package program

import (
	"fmt"
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/compiler/rows"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/model"
)

// PerRow returns the model whose samples have one row, and whose f and g have the
// same expectations. parts numbers the part of each tensor of η: those of a part
// have the same rows. It returns nil unless the graph proves that rows meet only in sums.
func (m *Model) PerRow(parts []int) *Model {
	split, fields := make([]rows.Part, slices.Max(parts)+1), slices.Clone(m.Eta.Fields)
	for i, p := range parts {
		if len(m.Eta.Shape(i)) == 0 { // A scalar is one row already.
			continue
		}
		split[p].Slots, split[p].Batch = append(split[p].Slots, slot(m.Eta, "eta", i)), fields[i].Shape[0]
		fields[i].Shape = []int(prim.Shape(fields[i].Shape).With(0, 1))
	}
	return m.derive(fields, func(root *ir.Node, _ layout.Layout) *ir.Node { return rows.OneRow(root, split) })
}

// Stacked returns the model whose η holds counts[p] draws of the tensors of each
// part p along a new leading axis, and then each part's weights. Its f and g are
// weighted means over the draws. It returns nil if they cannot be computed at once.
func (m *Model) Stacked(parts, counts []int) *Model {
	fields := slices.Clone(m.Eta.Fields)
	for i, p := range parts {
		fields[i].Shape = slices.Concat([]int{counts[p]}, fields[i].Shape)
	}
	for p, count := range counts {
		fields = append(fields, model.Field{Name: fmt.Sprint("weights of part ", p), Shape: []int{count}})
	}
	return m.derive(fields, func(root *ir.Node, eta layout.Layout) *ir.Node {
		nodes, stacks := inputs(eta, "eta", ir.Inner, true), make([]rows.Stack, len(counts))
		for p := range stacks {
			stacks[p] = rows.Stack{Inputs: map[string]*ir.Node{}, Weights: nodes[len(parts)+p]}
		}
		for i, p := range parts {
			stacks[p].Inputs[nodes[i].Slot] = nodes[i]
		}
		return rows.Mean(root, stacks)
	})
}

// derive returns the model with another η and with f and g rewritten for it, or nil if that fails.
func (m *Model) derive(eta []model.Field, rewrite func(*ir.Node, layout.Layout) *ir.Node) *Model {
	derived := *m
	var err error
	if derived.Eta, err = layout.New("eta", eta); err != nil {
		return nil
	}
	for _, f := range []**function{&derived.f, &derived.g} {
		if *f == nil {
			continue
		}
		root := rewrite(m.tidy(*f), derived.Eta)
		if root == nil {
			return nil
		}
		signature := (*f).signature
		signature.Eta = derived.Eta
		*f = &function{name: (*f).name, signature: signature, root: m.options.Skip.Tidy(ir.Build.Reshape(root, prim.Shape{})), tidy: true}
	}
	if m.options.Tape {
		derived.backend = newTaped(derived.f, derived.g)
	}
	derived.Queries, derived.compiled = newQueries(&derived), &derived
	return &derived
}

// tidy returns a function's root, simplified and with its common parts shared.
func (m *Model) tidy(f *function) *ir.Node {
	if f.tidy {
		return f.root
	}
	return m.options.Skip.Tidy(f.root)
}

// ForSolving returns the model with no gaps in y's layout. If η stays fixed within
// a context, whatever does not depend on y is computed once for it.
func (m *Model) ForSolving(fixedSamples bool) *Model {
	derived := *m
	derived.Y, derived.options.FixedSamples = m.Y.Packed(), fixedSamples
	derived.Queries = newQueries(&derived)
	derived.Queries.tidied = m.Queries.tidied
	return &derived
}
