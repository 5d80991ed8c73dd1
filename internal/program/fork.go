package program

import (
	"cmp"
	"maps"
	"slices"

	"github.com/csbo/csbo/internal/compiler/exec"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/passes"
	"github.com/csbo/csbo/internal/draw"
)

// worthForking reports whether two cores should take half of the rule each. It changes no bit.
func (l *Lanes) worthForking(r *Rule, steps int) bool {
	const worthWaking = 100_000 // cycles
	c, options := r.compiled.Load(), &l.program.options
	if c.halves == 0 || l.crew.Size() == 1 || l.worker.Lanes > 1 || l.projected || options.Tape || options.FixedSamples {
		return false
	}
	t := c.timing()
	return steps > 1 && steps*t.whole >= worthWaking && t.longerHalf < t.whole-t.divisible+t.divisible/l.crew.Size()
}

// timing estimates the cycles of a forked rule: whole, in the ops that a crew would share, and in its longer half.
type timing struct{ whole, divisible, longerHalf int }

func (c *compiledRule) newTiming() (t timing) {
	p := *c.program
	for _, n := range c.nodes() {
		if exec.Divisible(n) {
			t.divisible += passes.NodeCycles(n)
		}
	}
	t.whole, t.longerHalf = passes.Cycles(p[c.entry]), max(passes.Cycles(p[c.halves]), passes.Cycles(p[c.halves+1]))
	return t
}

// fork runs the two halves of a step on two cores. They share only their samples, so in each
// round both go through one block, while the next is drawn.
type fork struct {
	*Lanes
	halves [2]stepper
	round  func()

	present, next *draw.Block
	// sizes are those of the present block, and toDraw is the length of the next.
	sizes  []float64
	toDraw int
	errs   [3]error
}

func (l *Lanes) fork(r *Rule) *fork {
	if l.forks[r] != nil {
		return l.forks[r]
	}
	c := r.compiled.Load()
	f := &fork{Lanes: l, present: draw.NewBlock(l.frame), next: draw.NewBlock(l.frame)}
	for i := range f.halves {
		f.halves[i] = l.newHalf(r, (*c.program)[c.halves+i:][:1])
	}
	// The second half is usually the longer, so it is the caller's, and the first's core draws.
	f.round = l.crew.Prepare(
		func() { f.errs[0] = l.stepThrough(f.halves[1], f.present, f.sizes) },
		func() { f.errs[1] = l.stepThrough(f.halves[0], f.present, f.sizes) },
		func() { f.errs[2] = f.drawNext() })
	l.forks[r] = f
	return f
}

// newHalf gives a half its own step size and η.
func (l *Lanes) newHalf(r *Rule, half ir.Program) stepper {
	eta, slots, size := l.program.Eta, maps.Clone(l.memory), kernel.Alloc(1)
	slots[l.program.StepSize.variable.name] = exec.Buffer{Data: size}
	s := stepper{rule: r, size: &size[0], eta: slots.allocateFrame(eta, l.frame), machine: l.program.newMachine(half, slots, 1, nil)}
	nodes := ir.Sort(half.Roots()...)
	for i := range eta.Fields {
		name := slot(eta, "eta", i)
		s.wanted = append(s.wanted, slices.ContainsFunc(nodes, func(n *ir.Node) bool { return n.Slot == name }))
	}
	return s
}

func (f *fork) drawNext() error {
	if f.toDraw == 0 {
		return nil
	}
	return f.next.Draw(f.Drawers, f.toDraw, f.worker.Halt)
}

func (f *fork) steps(sizes []float64) error {
	// Nothing overlaps the drawing of the first block, so that one is short.
	most := f.next.Steps(f.Drawers)
	f.toDraw = min(len(sizes), (most+3)/4)
	err := f.drawNext()
	for len(sizes) > 0 && err == nil {
		f.present, f.next = f.next, f.present
		f.sizes, sizes = sizes[:f.toDraw], sizes[f.toDraw:]
		f.toDraw = min(len(sizes), most)
		f.round()
		err = cmp.Or(f.errs[:]...)
	}
	return err
}
