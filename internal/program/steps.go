package program

import (
	"github.com/csbo/csbo/internal/compiler/exec"
	"github.com/csbo/csbo/internal/draw"
)

// Steps applies a compiled rule once for each step size, each time on a fresh η.
func (l *Lanes) Steps(r *Rule, sizes []float64) error {
	c, steps := r.compiled.Load(), int64(l.used*len(sizes))
	l.Work.AddTimes(steps, &c.work)
	l.Work.Samples += steps
	l.Work.InnerSteps += steps
	if l.worthForking(r, len(sizes)) {
		return l.fork(r).steps(sizes)
	}
	return l.stepsInTurn(r, sizes)
}

func (l *Lanes) stepsInTurn(r *Rule, sizes []float64) error {
	c, drawers := r.compiled.Load(), l.Drawers[:l.used]
	m, err := l.machine(c)
	if err != nil {
		return err
	}
	size := &l.Numbers(l.program.StepSize)[0]
	// A few steps do not repay a block, and a wide sample that a block could only copy gains nothing.
	if len(sizes) < 4 || l.program.options.FixedSamples || !l.frame.Narrow && !draw.AllTabular(drawers) {
		for _, *size = range sizes {
			if err := l.draw(); err != nil {
				return err
			}
			if err := l.apply(r, m, c.entry); err != nil {
				return err
			}
		}
		return nil
	}
	for most := l.block.Steps(drawers); len(sizes) > 0 && err == nil; {
		count := min(most, len(sizes))
		if err = l.block.Draw(drawers, count, l.worker.Halt); err == nil {
			err = l.stepThrough(stepper{r, m, c.entry, size, l.eta, nil}, l.block, sizes[:count])
		}
		sizes = sizes[count:]
	}
	return err
}

// stepper is an entry of a machine, and where it reads the step size and the wanted tensors of η.
type stepper struct {
	rule    *Rule
	machine *exec.Machine
	entry   int
	size    *float64
	eta     []float64
	wanted  []bool
}

func (l *Lanes) stepThrough(s stepper, block *draw.Block, sizes []float64) error {
	for step, size := range sizes {
		if err := l.Halted(); err != nil {
			return err
		}
		*s.size = size
		block.Load(s.eta, step, s.wanted)
		if err := l.apply(s.rule, s.machine, s.entry); err != nil {
			return err
		}
	}
	return nil
}
