// Package exec runs IR programs. It plans all memory and prepares every kernel
// call once, so that a run allocates nothing but what foreign ops do.
//
// A machine computes several contexts side by side, as lanes: a value that
// differs between contexts gains a leading axis, and a product by a shared
// matrix becomes one taller product.
package exec

import (
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
)

// Buffer is a value's memory. Lane i starts at i·Stride, so a stride of 0 is shared by all lanes.
type Buffer struct {
	Data   []float64
	Stride int
}

// Lane returns the first size numbers of lane i.
func (b Buffer) Lane(i, size int) []float64 { return b.Data[i*b.Stride:][:size] }

// Config says how a machine runs.
type Config struct {
	ISA   *kernel.ISA
	Lanes int
	// Slots holds the memory of every input and output.
	Slots map[string]Buffer
	// NoHoisting recomputes everything at every run.
	NoHoisting bool
}

// Machine runs one program on one goroutine.
type Machine struct {
	config  Config
	program ir.Program
	entries []*entry
	hoisted map[*ir.Node]*hoisted
	scratch pool
	// stamp holds, for each stage, when that stage or an earlier one last changed.
	stamp [ir.Inner]int
	err   error
}

// hoisted is a value of a stage before Inner. It is kept from run to run.
type hoisted struct {
	buffer Buffer
	call   kernel.Call
	stage  ir.Stage
	stamp  int
}

type entry struct {
	prelude []*hoisted
	stamp   int
	calls   []kernel.Call
}

// New returns a machine for the program. It prepares each entry at its first run.
func New(program ir.Program, config Config) *Machine {
	m := &Machine{config: config, program: program, entries: make([]*entry, len(program)), hoisted: map[*ir.Node]*hoisted{}}
	m.Changed(ir.Fixed)
	return m
}

// Changed tells the machine that inputs of a stage before Inner have new values.
func (m *Machine) Changed(stage ir.Stage) {
	now := m.stamp[ir.Context] + 1
	for ; stage < ir.Inner; stage++ {
		m.stamp[stage] = now
	}
}

// Run computes an entry. It fails only if an op does, as on a bad index.
func (m *Machine) Run(index int) error {
	e := m.entries[index]
	if e == nil {
		e = m.plan(m.program[index])
		m.entries[index] = e
	}
	if e.stamp != m.stamp[ir.Context] {
		e.stamp = m.stamp[ir.Context]
		for _, h := range e.prelude {
			if h.stamp != m.stamp[h.stage] {
				h.stamp = m.stamp[h.stage]
				h.call()
			}
		}
	}
	for _, call := range e.calls {
		call()
	}
	err := m.err
	if err != nil || m.config.NoHoisting {
		m.err = nil
		m.Changed(ir.Fixed)
	}
	return err
}

// fail keeps the first error of a run.
func (m *Machine) fail(err error) {
	if m.err == nil {
		m.err = err
	}
}
