package engine

import (
	"cmp"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/exec"
	"github.com/csbo/csbo/internal/compiler/ir"
)

// tapeChains runs one lane, with one tape for each chain's gradient. The start
// needs no gradient, and runs on the executor.
type tapeChains struct {
	*Chains
	start            *exec.Machine
	y, z, lagrangian []*tape
}

func newTapeChains(c *Chains) (*tapeChains, error) {
	l := c.loop
	t := &tapeChains{Chains: c, start: l.newMachine(l.program, c.memory, 1)}
	var failure error
	built := func(tape *tape, err error) *tape {
		failure = cmp.Or(failure, err)
		return tape
	}
	if l.form != Symmetric {
		t.y = append(t.y, built(l.lowerTape()))
	}
	for j := range c.pairs {
		y, z, inverse := slotOf("y", j), slotOf("z", j), slotOf("inverse", j)
		if l.form == Symmetric {
			t.y = append(t.y, built(l.penalisedTape(y, -1, inverse)))
		}
		t.z = append(t.z, built(l.penalisedTape(z, 1, inverse)))
		t.lagrangian = append(t.lagrangian, built(l.lagrangianTape(y, z, slotOf("lambda", j), l.form == Symmetric)))
	}
	return t, failure
}

func (t *tapeChains) changed(stage ir.Stage) { t.start.Changed(stage) }

func (t *tapeChains) run(kind entryKind, _, count int) (err error) {
	switch kind {
	case startEntry:
		err = t.start.Run(0)
		for _, pair := range t.pairs[:count] {
			pair.y.copyFrom(t.pairs[0].y, 1)
			pair.z.copyFrom(t.pairs[0].y, 1)
		}
		return err
	case stepEntry:
		for j := 0; j < count && err == nil; j++ {
			if err = t.descend(t.z[j], t.pairs[j].z); err == nil && j < len(t.y) {
				err = t.descend(t.y[j], t.pairs[j].y)
			}
		}
		return err
	}
	clear(t.Result(0))
	for j, pair := range t.pairs[:count] {
		gradients, err := t.lagrangian[j].run(t.memory)
		if err != nil {
			return err
		}
		for i, sum := range t.loop.X.View(t.Result(0)) {
			floats.AddScaled(sum.Data, *pair.weight, gradients[i])
		}
	}
	return nil
}

func (t *tapeChains) descend(gradient *tape, moved chain) error {
	gradients, err := gradient.run(t.memory)
	if err != nil {
		return err
	}
	for i, tensor := range moved.buffers {
		floats.AddScaled(tensor.Data, -*t.beta, gradients[i])
	}
	return nil
}
