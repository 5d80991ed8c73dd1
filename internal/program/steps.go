package program

import (
	"cmp"
	"slices"

	"github.com/csbo/csbo/internal/compiler/exec"
	"github.com/csbo/csbo/internal/compiler/passes"
	"github.com/csbo/csbo/internal/draw"
)

// Steps applies a compiled rule once for each step size, each time on a fresh η.
// After more than one step, η must be drawn again before another rule reads it.
func (l *Lanes) Steps(r *Rule, sizes []float64) error {
	c, steps := r.compiled.Load(), int64(l.used*len(sizes))
	l.Work.AddTimes(steps, &c.work)
	l.Work.Samples += steps
	l.Work.InnerSteps += steps
	return l.stepsBy(l.choose(c, len(sizes)), r, sizes)
}

// way is how steps are run. None changes a bit.
type way int

const (
	// oneByOne draws each sample just before its step.
	oneByOne way = iota
	// inBlocks draws the samples of many steps, and then runs those.
	inBlocks
	// drawingAhead has a second core draw the next block meanwhile.
	drawingAhead
	// inHalves also gives that core the part of the rule before its fork.
	inHalves
)

func (l *Lanes) choose(c *compiledRule, steps int) way {
	// A step of fewer cycles mostly waits for its own results, so half of it takes as long.
	const fewestSteps, worthWaking, worthHalving = 4, 100_000, 1500
	options := &l.program.options
	if steps < fewestSteps || options.FixedSamples || options.Tape {
		return oneByOne
	}
	onlyPicks := !l.frame.Narrow && draw.AllTabular(l.Drawers[:l.used])
	if cores := l.crew.Size(); cores > 1 {
		switch t := c.timing(); {
		case steps*t.whole < worthWaking:
		case c.halves > 0 && !l.projected && t.whole >= worthHalving && t.longerHalf < t.whole-t.divisible+t.divisible/cores:
			return inHalves
		case !onlyPicks && t.divisible == 0:
			return drawingAhead
		}
	}
	if l.frame.Narrow || onlyPicks {
		return inBlocks
	}
	return oneByOne // A block would only add a copy of each sample.
}

// timing estimates a rule's cycles: whole, in the ops that a crew would share, and in the longer half of its fork.
type timing struct{ whole, divisible, longerHalf int }

func (c *compiledRule) newTiming() (t timing) {
	nodes := c.nodes()
	for _, n := range nodes {
		if t.whole += passes.NodeCycles(n); exec.Divisible(n) {
			t.divisible += passes.NodeCycles(n)
		}
	}
	if slices.ContainsFunc(nodes, exec.StartsAHalf) {
		t.divisible = t.whole
	}
	if p := *c.program; c.halves > 0 {
		t.longerHalf = max(passes.Cycles(p[c.halves]), passes.Cycles(p[c.halves+1]))
	}
	return t
}

func (l *Lanes) stepsBy(w way, r *Rule, sizes []float64) error {
	if w != oneByOne {
		b, err := l.blockwise(w, r)
		if err != nil {
			return err
		}
		return b.steps(sizes)
	}
	c := r.compiled.Load()
	m, err := l.machine(c)
	size := &l.Numbers(l.program.StepSize)[0]
	for i := 0; i < len(sizes) && err == nil; i++ {
		if *size, err = sizes[i], l.draw(); err == nil {
			err = l.apply(r, m, c.entry)
		}
	}
	return err
}

// blockwise runs a rule in rounds. In each, its steppers go through one block of samples, and the next is drawn.
type blockwise struct {
	*Lanes
	round func()
	// sizes are those of the first block, and toDraw is the length of the second.
	sizes  []float64
	toDraw int
	errs   [3]error
}

type blockwiseKey struct {
	rule  *Rule
	lanes int
	way
}

func (l *Lanes) blockwise(w way, r *Rule) (*blockwise, error) {
	key := blockwiseKey{r, l.used, w}
	if b := l.prepared[key]; b != nil {
		return b, nil
	}
	c, b, crew := r.compiled.Load(), &blockwise{Lanes: l}, l.crew
	entries := []int{c.entry}
	switch w {
	case inBlocks:
		crew = nil
	case inHalves: // The second half is usually the longer, so it is the caller's, and the first's core draws.
		entries = []int{c.halves + 1, c.halves}
	}
	var tasks []func()
	for i, entry := range entries {
		s, err := l.newStepper(r, entry, w == inBlocks)
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, func() { b.errs[i] = s.run(l.blocks[0], b.sizes) })
	}
	b.round = crew.Prepare(append(tasks, func() { b.errs[2] = b.drawNext() })...)
	l.prepared[key] = b
	return b, nil
}

func (b *blockwise) drawNext() error {
	if b.toDraw == 0 {
		return nil
	}
	return b.blocks[1].Draw(b.Drawers[:b.used], b.toDraw, b.worker.Halt)
}

func (b *blockwise) steps(sizes []float64) error {
	// Nothing overlaps the drawing of the first block, so that one is short, and the next ones double.
	most := b.blocks[1].Steps(b.Drawers[:b.used])
	b.toDraw = min(len(sizes), (most+7)/8)
	err := b.drawNext()
	for len(sizes) > 0 && err == nil {
		b.blocks[0], b.blocks[1] = b.blocks[1], b.blocks[0]
		b.sizes, sizes = sizes[:b.toDraw], sizes[b.toDraw:]
		b.toDraw = min(len(sizes), 2*b.toDraw, most)
		b.round()
		err = cmp.Or(b.errs[:]...)
	}
	return err
}
