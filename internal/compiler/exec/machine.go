// Package exec runs IR programs. It plans all memory and prepares every kernel
// call once, so that a run allocates nothing but what foreign ops do.
//
// A machine computes several contexts side by side, as lanes: a value that
// differs between contexts gains a leading axis, and a product by a shared
// matrix becomes one taller product.
package exec

import (
	"sync"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/parallel"
)

// Buffer is a value's memory. Lane i starts at i·Stride, so a stride of 0 is shared by all lanes.
type Buffer struct {
	Data   []float64
	Stride int
	// RowStride, if it is not 0, is the distance between the rows of an input that is [WorthPadding].
	RowStride int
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
	// NoJoining gives each op calls of its own, with no chains, gangs or short lists.
	NoJoining bool
	// Crew, if it is not nil, shares large ops and batches of images. It changes no bit.
	Crew *parallel.Crew
}

// Machine runs one program, for one goroutine at a time.
type Machine struct {
	config  Config
	program ir.Program
	entries []entry
	// stamp holds, for each stage, when that stage or an earlier one last changed.
	stamp [ir.Inner]int
	err   error
	// failing guards err while two halves run.
	failing sync.Mutex

	values       map[*ir.Node]*value
	scratch      [halfCount]pool
	convolutions map[convolutionKey]*kernel.Convolution
}

type entry struct {
	// hoisted computes the values of stages before Inner, which are kept from run to run.
	hoisted []*segment
	stamp   int
	inner   []*ir.Node
	calls   []kernel.Call
}

// New returns a machine for the program. It prepares each entry at its first run.
func New(program ir.Program, config Config) *Machine {
	m := &Machine{
		config: config, program: program, entries: make([]entry, len(program)),
		values: map[*ir.Node]*value{}, scratch: [...]pool{{}, {}, {}}, convolutions: map[convolutionKey]*kernel.Convolution{},
	}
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

// Prepare allocates an entry's memory now, and not at its first run. A later call reuses that memory,
// and follows slots of the stage Inner that have moved.
func (m *Machine) Prepare(index int) {
	m.plan(index)
	m.entries[index].stamp = -1 // planned, but never run
}

// Run computes an entry. It fails only if an op does, as on a bad index.
func (m *Machine) Run(index int) error {
	e := &m.entries[index]
	if e.stamp != m.stamp[ir.Context] {
		if e.stamp == 0 {
			m.plan(index)
		}
		e.stamp = m.stamp[ir.Context]
		for _, s := range e.hoisted {
			if s.stamp != m.stamp[s.stage] {
				s.stamp = m.stamp[s.stage]
				for _, call := range s.calls {
					call()
				}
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
	m.failing.Lock()
	defer m.failing.Unlock()
	if m.err == nil {
		m.err = err
	}
}
