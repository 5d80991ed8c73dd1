package ranks

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"sync"
	"time"
)

// Patience is how long a rank that has failed, or was interrupted, waits for the others.
var Patience = 5 * time.Second

const tick = 20 * time.Millisecond

// A note's first byte is its kind.
const (
	alarmNote = iota
	reportNote
)

// Watch lets ranks reach each other between their meetings. Any rank can raise
// an alarm, which rank 0 passes on to all, and can report to rank 0.
type Watch struct {
	transport Transport
	handlers  Handlers
	stop      chan int
	stopped   chan struct{}
	release   func() bool

	mutex sync.Mutex
	// alarm is the first that this rank raised, and abort runs out of patience.
	alarm *int
	abort *time.Timer
	// sent counts the notes to each rank, and is final once the watch is closed.
	sent   map[int]int
	closed bool

	// These belong to the watch's goroutine.
	err      error
	heard    *int
	passedOn bool
	received int
}

// Handlers are called on the watch's goroutine. Any may be nil.
type Handlers struct {
	// Tick is called many times a second.
	Tick func()
	// Alarm is called at every tick, once another rank's alarm has come.
	Alarm func(after int)
	// Report takes what another rank gave to [Watch.Report].
	Report func([]byte) error
}

// NewWatch returns a watch that has not started.
func NewWatch(t Transport) *Watch {
	return &Watch{transport: t, stop: make(chan int), stopped: make(chan struct{}), sent: map[int]int{}}
}

// Start is called on every rank. The end of ctx counts as a failure of this one.
func (w *Watch) Start(ctx context.Context, handlers Handlers) {
	w.handlers = handlers
	w.transport.Running(true)
	w.release = context.AfterFunc(ctx, func() { w.Fail(context.Cause(ctx)) })
	go w.keep()
}

// Raise tells the others to stop once they are past a step, unless they all meet within a tick.
func (w *Watch) Raise(after int) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.alarm = cmp.Or(w.alarm, &after)
}

// Fail tells the others to stop now, and aborts the job if the watch is not closed in time.
func (w *Watch) Fail(err error) {
	w.Raise(-1)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.abort == nil && !w.closed {
		err = fmt.Errorf("%w (some rank did not stop within %v, so nothing more is saved)", err, Patience)
		w.abort = time.AfterFunc(Patience, func() { w.transport.Abort(err) })
	}
}

// Report sends a message to rank 0, from any goroutine of another rank.
func (w *Watch) Report(message []byte) { w.post(0, append([]byte{reportNote}, message...)) }

func (w *Watch) post(to int, note []byte) {
	w.mutex.Lock()
	closed := w.closed
	if !closed {
		w.sent[to]++
	}
	w.mutex.Unlock()
	if closed {
		return
	}
	if err := w.transport.Post(to, note); err != nil {
		w.transport.Abort(err) // The other would wait for the note for ever.
	}
}

func (w *Watch) keep() {
	defer close(w.stopped)
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			w.collect()
			w.sound()
		case expected := <-w.stop:
			for w.received < expected {
				w.collect()
			}
			return
		}
	}
}

func (w *Watch) collect() {
	for {
		note, err := w.transport.Collect()
		if err != nil {
			w.transport.Abort(err)
		}
		if note == nil {
			return
		}
		if w.received++; note[0] == alarmNote {
			after, _ := binary.Varint(note[1:])
			step := int(after)
			w.heard = cmp.Or(w.heard, &step)
		} else if w.handlers.Report != nil {
			w.err = cmp.Or(w.err, w.handlers.Report(note[1:]))
		}
	}
}

func (w *Watch) sound() {
	if w.handlers.Tick != nil {
		w.handlers.Tick()
	}
	if w.heard != nil && w.handlers.Alarm != nil {
		w.handlers.Alarm(*w.heard)
	}
	w.mutex.Lock()
	alarm := cmp.Or(w.heard, w.alarm)
	w.mutex.Unlock()
	if alarm == nil || w.passedOn {
		return
	}
	w.passedOn = true
	note := binary.AppendVarint([]byte{alarmNote}, int64(*alarm))
	if Leads(w.transport) {
		for rank := 1; rank < w.transport.Size(); rank++ {
			w.post(rank, note)
		}
	} else if w.heard == nil {
		w.post(0, note)
	}
}

// Close follows a meeting, on every rank. It takes the notes that are still on
// their way, so that every report is handled and no alarm stops a later run.
func (w *Watch) Close() error {
	w.release()
	w.mutex.Lock()
	if w.closed = true; w.abort != nil {
		w.abort.Stop()
	}
	w.mutex.Unlock()

	all, err := Meet(w.transport, "the end of its work", w.sent, nil)
	expected := 0
	for _, sent := range all {
		expected += sent[w.transport.Rank()]
	}
	w.stop <- expected
	<-w.stopped
	w.transport.Running(false)
	return cmp.Or(err, w.err)
}
