// Package importer builds users' functions on gorgonia graphs, refuses those
// that gorgonia may have built wrongly, and reads the rest into the IR. It is
// the only code that reads gorgonia's private fields.
package importer

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"time"

	"gorgonia.org/gorgonia"
)

const (
	// A waiting build looks at the others after each pause, and goes ahead anyway after patience.
	pause    = 20 * time.Millisecond
	patience = 5 * time.Second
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
// Builds take turns, because gorgonia's builders share globals, and users'
// functions may share state too. But a function may be waiting for a call into
// the library on another goroutine, so a build that blocks loses its turn.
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
	for waited := time.Duration(0); builds.last != nil && waited < patience; waited += pause {
		select {
		case <-builds.last:
			builds.last = nil
		case <-time.After(pause):
			if allBuildsAreBlocked() {
				builds.last = nil
			}
		}
	}
	builds.last = make(chan struct{})
	return builds.last
}

// blocked matches the first line of the stack of a goroutine that waits for another.
var blocked = regexp.MustCompile(`^goroutine .*\[(chan |select|sync\.|IO wait)`)

// allBuildsAreBlocked reads the goroutines' stacks, the only place where Go shows their states.
func allBuildsAreBlocked() (found bool) {
	stacks := make([]byte, 1<<20)
	for stack := range strings.SplitSeq(string(stacks[:runtime.Stack(stacks, true)]), "\n\n") {
		if strings.Contains(stack, "/importer.Build(") && !strings.Contains(stack, "/importer.takeTurn(") {
			if found = blocked.MatchString(stack); !found {
				break
			}
		}
	}
	return found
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
