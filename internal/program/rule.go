package program

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/protect"
)

// Rule gives variables new values. It computes all of them from the old values, and then stores them.
type Rule struct {
	program *Program
	name    string
	step    bool
	sets    []assignment
	// fork is the number of assignments before [Rule.Fork], or 0.
	fork int

	alone    sync.Mutex
	compiled atomic.Pointer[compiledRule]
}

// assignment has a vector or else a scalar.
type assignment struct {
	to     *variable
	vector *Vector
	scalar *Scalar
}

// compiledRule is an entry of a program that it may share with other rules.
type compiledRule struct {
	program *ir.Program
	entry   int
	// halves is the entry of the part before the fork, which that of the rest follows, or 0.
	halves int
	timing func() timing
	// transposed holds the groups of inputs that are stored transposed.
	transposed func() map[string]bool
	// work is that of one run in one lane.
	work Work
	plan *plan
}

// Rule starts a rule that sets nothing yet. Its name is for listings.
func (p *Program) Rule(name string) *Rule { return &Rule{program: p, name: name} }

// Step starts a rule that adds small steps to its own variables. The compiler
// may multiply its sums out, and lays the chains out to suit the first such rule.
func (p *Program) Step(name string) *Rule { return &Rule{program: p, name: name, step: true} }

// Set assigns to a vector that the program declared.
func (r *Rule) Set(to, value *Vector) *Rule {
	r.sets = append(r.sets, assignment{to: to.variable, vector: value})
	return r
}

// SetScalar assigns to a scalar that the program declared.
func (r *Rule) SetScalar(to, value *Scalar) *Rule {
	r.sets = append(r.sets, assignment{to: to.variable, scalar: value})
	return r
}

// Fork says that the assignments so far and those to come read none of each
// other's variables, so that two cores may run them.
func (r *Rule) Fork() *Rule {
	r.fork = len(r.sets)
	return r
}

// Compile compiles rules as one program, in which they share what depends only
// on x and ξ. All the rules that use a chain must be compiled together, or by [CompileApart]. Any
// other rule is compiled by itself at its first run, if it has not been.
func Compile(rules ...*Rule) error {
	p := rules[0].program
	compiled, err := compile(p.backend, rules, p.keepRows)
	if err != nil {
		return err
	}
	plan := newPlan((*compiled[0].program)[:len(rules)])
	p.addPlan(plan)
	for i := range compiled {
		compiled[i].plan, compiled[i].timing = plan, sync.OnceValue(compiled[i].newTiming)
		compiled[i].transposed = sync.OnceValue(compiled[i].transposedGroups)
		rules[i].compiled.Store(&compiled[i])
	}
	return nil
}

// CompileApart compiles rules that only read the chains of a compiled program, whose first step it takes.
// They share no value with that program, and so change none of its bits.
func CompileApart(step *Rule, rules ...*Rule) error {
	for i := range step.program.Y.Fields {
		if step.Transposed(i) { // A copy of the step, which never runs, brings the same layout.
			return Compile(append(slices.Clone(rules), &Rule{program: step.program, name: step.name, step: true, sets: step.sets})...)
		}
	}
	return Compile(rules...)
}

func (r *Rule) compileOnce() (*compiledRule, error) {
	r.alone.Lock()
	defer r.alone.Unlock()
	if r.compiled.Load() == nil {
		if err := Compile(r); err != nil {
			return nil, err
		}
	}
	return r.compiled.Load(), nil
}

func compile(on backend, rules []*Rule, edits ...func(ir.Program) ir.Program) (_ []compiledRule, err error) {
	defer protect.Recover(&err)
	m := rules[0].program.Model
	data, program, compiled := m.point(), new(ir.Program), make([]compiledRule, len(rules))
	if m.options.FixedSamples {
		data.eta = inputs(m.Eta, "eta", ir.Context, true)
	}
	if rules[0].program.FewRuns {
		edits = append(edits, restage(&data))
	}
	for i, r := range rules {
		if !m.options.FixedSamples {
			data.eta = inputs(m.Eta, "eta", ir.Inner, true)
		}
		s := &scope{Model: m, backend: on, data: data, scalars: map[*Scalar]*ir.Node{}, vectors: map[*Vector][]*ir.Node{}}
		*program = append(*program, ir.Entry{Name: r.name, Update: r.step, Outputs: r.outputs(s)})
		compiled[i] = compiledRule{program: program, entry: i, work: s.work}
	}
	halve := func(p ir.Program) ir.Program {
		for i, r := range rules {
			if outputs, at := p[i].Outputs, r.fork*len(m.Y.Fields); at > 0 {
				compiled[i].halves, p = len(p), append(p, ir.Entry{Outputs: outputs[:at]}, ir.Entry{Outputs: outputs[at:]})
			}
		}
		return p
	}
	if *program, err = m.options.Skip.Optimise(*program, append(edits, halve)...); err != nil {
		return nil, err
	}
	return compiled, nil
}

// restage shows the passes a context's data as if it changed at every run. The edit that it returns puts the true stages back.
func restage(data *point) func(ir.Program) ir.Program {
	declared := map[string]*ir.Node{}
	for _, n := range slices.Concat(data.eta, data.xi) {
		own := *n
		declared[n.Slot], n.Stage = &own, ir.Inner
	}
	return func(p ir.Program) ir.Program { return p.Map(ir.Substitute(declared)) }
}

func (r *Rule) outputs(s *scope) (outputs []ir.Output) {
	for _, set := range r.sets {
		if set.scalar != nil {
			outputs = append(outputs, ir.Output{Slot: set.to.name, Node: s.scalar(set.scalar)})
			continue
		}
		for i, n := range s.vector(set.vector) {
			outputs = append(outputs, ir.Output{Slot: slot(*set.to.layout, set.to.name, i), Group: r.program.group(set.to, i), Node: n})
		}
	}
	return outputs
}
