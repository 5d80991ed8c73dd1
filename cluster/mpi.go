//go:build mpi

package cluster

/*
#cgo pkg-config: ompi-c
#include "binding.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
)

// mpi is a job under Open MPI. Every operation is started and then polled, each
// under the mutex. So it needs only MPI_THREAD_SERIALIZED, and a rank that waits
// can still take notes or abort.
type mpi struct {
	rank, size int
	// piece is the most bytes in one message, whose count is a C int.
	piece int
	// finalise reaches the thread that started MPI, which alone may end it.
	finalise chan chan error

	mutex  sync.Mutex
	comm   C.MPI_Comm
	closed bool

	inRun atomic.Bool
}

var (
	joined    atomic.Bool
	errClosed = errors.New("the cluster.World has been closed: close it after the last run")
)

func join(l launch) (job, error) {
	if joined.Swap(true) {
		return nil, errors.New("MPI can be joined only once in a process: keep the World of the first Join")
	}
	m := &mpi{piece: 1 << 30, finalise: make(chan chan error)}
	started := make(chan error)
	go m.mainThread(started)
	if err := <-started; err != nil {
		return nil, err
	}
	if m.size < l.copies {
		return nil, errors.Join(fmt.Errorf("%s says that %d copies of this program were started, but MPI joins only %d: "+
			"use the mpirun of the Open MPI that it was built with, or srun --mpi=pmix", l.variable, l.copies, m.size), m.leave())
	}
	return m, nil
}

func (m *mpi) mainThread(started chan<- error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := m.start()
	if started <- err; err == nil {
		done := <-m.finalise
		done <- failure(C.MPI_Finalize())
	}
}

func (m *mpi) start() error {
	var level, rank, size C.int
	var comm C.MPI_Comm
	if C.csbo_start(&level, &comm, &rank, &size) != C.MPI_SUCCESS {
		return errors.New("MPI did not start: see its messages above")
	}
	if level < C.MPI_THREAD_SERIALIZED {
		return errors.New("this MPI takes calls from one thread only: use one that has MPI_THREAD_SERIALIZED")
	}
	m.comm, m.rank, m.size = comm, int(rank), int(size)

	var cores C.double
	if err := failure(C.csbo_own_cores(comm, &cores)); err != nil {
		return err
	}
	if share := max(int(cores+1e-6), 1); os.Getenv("GOMAXPROCS") == "" && share < runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(share)
	}
	return nil
}

func (m *mpi) Rank() int        { return m.rank }
func (m *mpi) Size() int        { return m.size }
func (m *mpi) Running(now bool) { m.inRun.Store(now) }

// call makes one call that does not block.
func (m *mpi) call(f func() C.int) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.closed {
		return errClosed
	}
	return failure(f())
}

func failure(code C.int) error {
	if code == C.MPI_SUCCESS {
		return nil
	}
	var text [C.MPI_MAX_ERROR_STRING]C.char
	var length C.int
	C.MPI_Error_string(code, &text[0], &length)
	return fmt.Errorf("MPI failed: %s", C.GoStringN(&text[0], length))
}

func (m *mpi) Abort(err error) {
	m.mutex.Lock()
	fmt.Fprintf(os.Stderr, "rank %d of %d ends the job: %v\n", m.rank, m.size, err)
	if !m.closed {
		C.MPI_Abort(m.comm, 1)
	}
	os.Exit(1)
}

// leave answers every meeting that the others still begin, until all are leaving.
func (m *mpi) leave() error {
	if m.inRun.Load() { // As in a panic, whose message must not be held up.
		return errors.New("the World cannot be closed during a run: close it after the run returns")
	}
	for everyone := false; !everyone; {
		lengths, err := m.lengths(leaving)
		if errors.Is(err, errClosed) {
			return nil
		} else if err != nil {
			return err
		}
		everyone = true
		for _, length := range lengths {
			everyone = everyone && length == leaving
		}
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.closed = true
	done := make(chan error)
	m.finalise <- done
	return <-done
}
