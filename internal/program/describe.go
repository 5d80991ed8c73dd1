package program

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/passes"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// What follows describes rules that have been compiled.

// MostLanes bounds [Rule.Lanes].
const MostLanes = 16

func (c *compiledRule) nodes() []*ir.Node {
	return ir.Sort((*c.program)[c.entry : c.entry+1].Roots()...)
}

// Lanes is how many contexts are worth running side by side: more share each
// call's overhead and each pass over x, until their own values fill the first-level cache.
func (r *Rule) Lanes() int {
	const cacheDoubles = 8192
	if r.program.options.Tape {
		return 1
	}
	own := 1
	for _, n := range r.compiled.Load().nodes() {
		if n.PerContext && !n.Is(prim.Reshape, prim.Slice) {
			own += n.Size()
		}
	}
	return min(max(2*cacheDoubles/own, 1), MostLanes)
}

// Cycles estimates the time of one run of each rule, from the graph and never
// from a clock. It is the compiled engine's on the tape too, so that both take the same steps.
func Cycles(rules ...*Rule) (cycles []int, err error) {
	all := make([]compiledRule, len(rules))
	for i, r := range rules {
		all[i] = *r.compiled.Load()
	}
	if rules[0].program.options.Tape {
		all, err = compile(inlined{}, rules)
	}
	for _, c := range all {
		cycles = append(cycles, passes.Cycles((*c.program)[c.entry]))
	}
	return cycles, err
}

// Work is that of one run in one lane.
func (r *Rule) Work() *Work { return &r.compiled.Load().work }

// Transposed reports whether the rule's program stores tensor i of the chains transposed.
func (r *Rule) Transposed(i int) bool {
	return r.compiled.Load().transposed()[r.program.Y.Fields[i].Name]
}

func (c *compiledRule) transposedGroups() map[string]bool {
	groups := map[string]bool{}
	for _, n := range c.nodes() {
		if n.Transposed {
			groups[n.Group] = true
		}
	}
	return groups
}

// Listing shows the rule and all that were compiled with it.
func (r *Rule) Listing() string {
	return slices.DeleteFunc(slices.Clone(*r.compiled.Load().program), func(half ir.Entry) bool { return half.Name == "" }).String()
}

// Fallbacks lists the ops in the rule's program that run through their own Do.
func (r *Rule) Fallbacks() []string {
	var names []string
	for _, n := range ir.Sort(r.compiled.Load().program.Roots()...) {
		if n.Form == ir.Foreign {
			names = append(names, n.Foreign.String())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
