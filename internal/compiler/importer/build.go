// Package importer builds users' functions on gorgonia graphs, refuses those
// that gorgonia may have built wrongly, and reads the rest into the IR. It is
// the only code that reflects on gorgonia.
package importer

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"gorgonia.org/gorgonia"
)

const (
	// patience is how long a build waits for the one before it.
	patience = 100 * time.Millisecond
	// deepest limits the builds inside builds, to end an f that solves its own problem.
	deepest = 4
)

var builds struct {
	queue sync.Mutex    // held while waiting for last
	last  chan struct{} // closed when the latest build ends

	mutex   sync.Mutex
	running int
}

// Build runs a function that makes gorgonia nodes, and returns its panic as an error.
//
// Builds take turns, so that users' functions may share constants and other
// state. But a function may be waiting for a call into the library, perhaps on
// another goroutine, so a turn ends after a while. gorgonia's own globals are
// safe in builds that overlap: see [hashSharedConstants].
//
// gorgonia's stabilisation is off meanwhile: on Log(1 + a) it frees the node
// 1 + a, which other nodes may still use. The IR is rewritten instead.
func Build(build func() error) (err error) {
	if errGorgonia != nil {
		return errGorgonia
	}
	switch depth := buildDepth(); {
	case depth > deepest:
		return errors.New("f or g calls the library on itself without end")
	case depth == 1:
		defer close(takeTurn())
	}
	countBuild(1)
	defer countBuild(-1)
	defer Recover(&err)
	return build()
}

// buildDepth counts the calls of Build on this goroutine's stack.
func buildDepth() (depth int) {
	var calls [256]uintptr
	for _, call := range calls[:runtime.Callers(2, calls[:])] {
		if runtime.FuncForPC(call).Entry() == runtime.FuncForPC(calls[0]).Entry() {
			depth++
		}
	}
	return depth
}

// takeTurn returns a channel to close at the end of the turn.
func takeTurn() chan struct{} {
	builds.queue.Lock()
	defer builds.queue.Unlock()
	if builds.last != nil {
		select {
		case <-builds.last:
		case <-time.After(patience):
		}
	}
	builds.last = make(chan struct{})
	return builds.last
}

// countBuild switches gorgonia's stabilisation only while no build can read the switch.
func countBuild(change int) {
	builds.mutex.Lock()
	defer builds.mutex.Unlock()
	if builds.running == 0 {
		gorgonia.UseNonStable()
	}
	if builds.running += change; builds.running == 0 {
		gorgonia.UseStabilization()
	}
}

// Recover turns a panic into an error. It must be deferred.
func Recover(err *error) {
	switch cause := recover().(type) {
	case nil:
	case error:
		*err = cause
	default:
		*err = fmt.Errorf("panic: %v", cause)
	}
}
