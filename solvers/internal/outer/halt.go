package outer

import (
	"context"
	"sync/atomic"
)

// Halt interrupts every worker of a run at its next sample.
type Halt struct {
	// Flag is what workers read. A worker's failure raises it for a moment, and a request for good.
	Flag      atomic.Bool
	requested atomic.Bool
}

// Request halts the run.
func (h *Halt) Request() {
	h.requested.Store(true)
	h.Flag.Store(true)
}

// Requested reports whether the run must end.
func (h *Halt) Requested() bool { return h.requested.Load() }

// GoOn lowers the flag, unless a halt has been requested.
func (h *Halt) GoOn() {
	if h.Flag.Store(false); h.Requested() {
		h.Flag.Store(true)
	}
}

// With halts the run when ctx ends, until the function that it returns is called.
func (h *Halt) With(ctx context.Context) (release func()) {
	halted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		h.Request()
		close(halted)
	})
	return func() {
		if !stop() {
			<-halted
		}
		h.requested.Store(false)
		h.Flag.Store(false)
	}
}
