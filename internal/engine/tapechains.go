package engine

import (
	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/exec"
	"github.com/csbo/csbo/internal/ir"
)

// tapeChains runs one lane, with one tape for each chain's gradient. The start
// needs no gradient, and runs on the executor.
type tapeChains struct {
	*Chains
	start                 *exec.Machine
	lower                 *tape
	penalised, lagrangian []*tape
}

func newTapeChains(c *Chains) (*tapeChains, error) {
	m := c.loop.Model
	t := &tapeChains{Chains: c, start: m.newMachine(c.loop.program, c.memory, 1)}
	var err error
	if t.lower, err = m.lowerTape(); err != nil {
		return nil, err
	}
	for j := range c.pairs {
		penalised, err := m.penalisedTape(slotOf("z", j), slotOf("inverse", j))
		if err != nil {
			return nil, err
		}
		lagrangian, err := m.lagrangianTape(slotOf("y", j), slotOf("z", j), slotOf("lambda", j))
		if err != nil {
			return nil, err
		}
		t.penalised, t.lagrangian = append(t.penalised, penalised), append(t.lagrangian, lagrangian)
	}
	return t, nil
}

func (t *tapeChains) changed(stage ir.Stage) { t.start.Changed(stage) }

func (t *tapeChains) run(entry, _, count int) error {
	switch entry {
	case startEntry:
		err := t.start.Run(0)
		for _, pair := range t.pairs[:count] {
			for i, y := range t.pairs[0].y {
				copy(pair.z[i].Data, y.Data)
			}
		}
		return err
	case stepEntry:
		err := t.descend(t.lower, t.pairs[0].y)
		for j := 0; j < count && err == nil; j++ {
			err = t.descend(t.penalised[j], t.pairs[j].z)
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

func (t *tapeChains) descend(gradient *tape, chain []exec.Buffer) error {
	gradients, err := gradient.run(t.memory)
	if err != nil {
		return err
	}
	for i, tensor := range chain {
		floats.AddScaled(tensor.Data, -*t.beta, gradients[i])
	}
	return nil
}
