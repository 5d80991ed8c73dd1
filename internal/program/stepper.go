package program

import (
	"maps"
	"slices"

	"github.com/csbo/csbo/internal/compiler/exec"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/memory"
)

// stepper is a step or half of one, and the memory where it reads its step size and η.
type stepper struct {
	lanes   *Lanes
	rule    *Rule
	machine *exec.Machine
	entry   int
	size    *float64
	frame   draw.Frame
	eta     []float64

	// loadShared, unless it is nil, has the crew load one step of a block.
	loadShared func()
	block      *draw.Block
	step       int
}

// newStepper uses the lanes' own machine for a whole step, unless η's rows are better padded.
// Any other has a machine, a step size and an η of its own. It may use the crew if that is idle.
func (l *Lanes) newStepper(r *Rule, entry int, crewIsIdle bool) (s *stepper, err error) {
	c, eta := r.compiled.Load(), l.program.Eta
	program := (*c.program)[entry : entry+1]
	uses := l.program.usesOfEta(program)
	s = &stepper{lanes: l, rule: r, frame: draw.NewFrame(eta, l.worker.Lanes, uses)}
	if crewIsIdle {
		s.shareLoading()
	}
	if entry == c.entry && !slices.Contains(uses, draw.Padded) && crewIsIdle {
		s.entry, s.size, s.eta = entry, &l.Numbers(l.program.StepSize)[0], l.eta
		s.machine, err = l.machine(c)
		return s, err
	}
	slots, size, crew := maps.Clone(l.memory), kernel.Alloc(1), l.crew
	if !crewIsIdle {
		crew = nil
	}
	slots[l.program.StepSize.variable.name] = exec.Buffer{Data: size}
	return s, memory.Allocate(newPlan(program).bytes(1, l.used)+memory.Number*float64(s.frame.Size), l.program.cause, func() {
		s.size, s.eta = &size[0], slots.allocateFrame(eta, s.frame)
		s.machine = l.program.newMachine(program, slots, l.used, crew)
		s.machine.Prepare(0)
		l.machines = append(l.machines, machine{Machine: s.machine})
	})
}

// shareLoading is for samples so large that fetching them would keep the other cores waiting.
func (s *stepper) shareLoading() {
	const perCore = 1 << 13
	tasks := make([]func(), min(s.lanes.crew.Size(), s.frame.Size/perCore))
	for i := range tasks {
		tasks[i] = func() { s.block.LoadShare(&s.frame, s.eta, s.step, i, len(tasks)) }
	}
	if len(tasks) > 1 {
		s.loadShared = s.lanes.crew.Prepare(tasks...)
	}
}

func (p *Program) usesOfEta(program ir.Program) []draw.Use {
	nodes, uses := ir.Sort(program.Roots()...), make([]draw.Use, len(p.Eta.Fields))
	for i := range uses {
		name := slot(p.Eta, "eta", i)
		if at := slices.IndexFunc(nodes, func(n *ir.Node) bool { return n.Slot == name }); at < 0 {
			uses[i] = draw.Unused
		} else if !slices.Contains(program.Roots(), nodes[at]) && exec.WorthPadding(nodes[at], nodes) {
			uses[i] = draw.Padded
		}
	}
	return uses
}

// run takes a step on each sample of a block.
func (s *stepper) run(block *draw.Block, sizes []float64) error {
	for step, size := range sizes {
		if err := s.lanes.Halted(); err != nil {
			return err
		}
		if *s.size = size; s.loadShared == nil || block.Staged() {
			block.Load(&s.frame, s.eta, step)
		} else {
			s.block, s.step = block, step
			s.loadShared()
		}
		if err := s.lanes.apply(s.rule, s.machine, s.entry); err != nil {
			return err
		}
	}
	return nil
}
