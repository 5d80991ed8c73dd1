package batch

import (
	"cmp"
	"errors"
	"sync/atomic"

	"github.com/csbo/csbo/internal/parallel"
	"github.com/csbo/csbo/internal/ranks"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// Ranks is the [outer.Peers] of a cluster, or of a lone process.
//
// Every rank takes every outer step, on the same sum of estimates. They meet at
// the start, once in each iteration, and at the end. In between, an alarm halts
// the others when one has to stop.
type Ranks struct {
	transport ranks.Transport
	halt      *outer.Halt
	watch     *ranks.Watch
	// sum is the present team's, and joined the memory of its last result.
	sum    *parallel.Sum
	joined []float64
	// begun is the last iteration that the workers began.
	begun atomic.Int64
	// alarmed says that another rank halted this one, and parted that all have agreed to stop.
	alarmed atomic.Bool
	parted  bool
}

// NewRanks takes a nil transport for a lone process.
func NewRanks(transport ranks.Transport, halt *outer.Halt) *Ranks {
	return &Ranks{transport: transport, halt: halt}
}

// Several reports whether there are other processes.
func (r *Ranks) Several() bool { return r.transport != nil }

// Leads implements [outer.Peers].
func (r *Ranks) Leads() bool { return ranks.Leads(r.transport) }

// ShareState implements [outer.Peers].
func (r *Ranks) ShareState(state func() model.Values, restore func(model.Values) error, err error) error {
	if r.transport == nil {
		return err
	}
	// Which arrays there are, and their lengths, depend on the state itself.
	type header struct {
		Name   string
		Length int
	}
	var arrays model.Values
	var headers []header
	if r.Leads() && err == nil {
		arrays = state()
	}
	for _, array := range arrays {
		headers = append(headers, header{array.Name, len(array.Data)})
	}
	all, err := ranks.Meet(r.transport, "the checkpoint", headers, err)
	if err != nil {
		return err
	}
	for i, h := range all[0] {
		// An array may lie within a struct that has pointers, which cgo refuses to pass on.
		data := make([]float64, h.Length)
		if r.Leads() {
			copy(data, arrays[i].Data)
		} else {
			arrays = append(arrays, model.Tensor{Name: h.Name, Data: data})
		}
		if err := r.transport.Broadcast(data); err != nil {
			return err
		}
	}
	return restore(arrays)
}

// FirstError gives every rank the error of the lowest that has one, in the same words. All must call it.
func (r *Ranks) FirstError(err error) error {
	if r.transport == nil {
		return err
	}
	text := ""
	if err != nil {
		text = err.Error()
	}
	all, failure := ranks.Meet(r.transport, "a context with no solution", text, nil)
	return cmp.Or(failure, errors.New(cmp.Or(all...)))
}
