// Package cluster runs one program on many processes, under Open MPI's mpirun or
// Slurm's srun. Every process calls [Join], and gives the [World] to the same
// call of solvers.Minimize or compare.Run, as its Cluster.
//
// MPI is linked in only by the build tag mpi, which needs cgo. With or without
// it, a program that is started by itself is a world of one.
//
// Ranks that differ in their model, data, settings, seed, instruction set, version of Go or GOAMD64 are refused at
// the start of a run. GOAMD64 and its like, such as GOARM64, can change the bits, since they let the compiler fuse
// a product and a sum into one rounding. Workers may differ.
//
// An error, a divergence, ErrStop or a cancelled context on one rank stops them all, even inside an inner loop.
// They return its status, an error names the rank, and the checkpoint is as for a lone run. If a rank then stays in
// your code for 5 s more, all are aborted with that message. After that, a crash or a kill, the checkpoint is the
// last one saved. After Ctrl-C, mpirun leaves the ranks about a second to save.
package cluster

import (
	"errors"
	"fmt"
	"os"

	"github.com/csbo/csbo/internal/ranks"
)

// World is the processes of a job, which are called ranks. It serves one run or
// comparison at a time. The zero World is one process.
type World struct{ job job }

// job is a transport that can be left.
type job interface {
	ranks.Transport
	leave() error
}

// Join waits for the job's other processes. Call it once, early in main. It
// refuses copies of a program that cannot reach each other.
//
// Ranks that could run on the same cores divide them: Join lowers GOMAXPROCS to
// this rank's share, unless the environment sets it.
func Join() (*World, error) {
	launch := findLaunch(os.Getenv)
	if !launch.found {
		return &World{}, nil
	}
	job, err := join(launch)
	if err != nil {
		return nil, fmt.Errorf("cluster: %w", err)
	}
	return &World{job}, nil
}

// Rank is this process's number, from 0. Rank 0 is the one to print and save.
func (w *World) Rank() int {
	if w.Transport() == nil {
		return 0
	}
	return w.job.Rank()
}

// Size is the number of processes.
func (w *World) Size() int {
	if w.Transport() == nil {
		return 1
	}
	return w.job.Size()
}

// Close waits until every rank has called it. A launcher takes an exit without
// it for a crash, and kills the other ranks, whatever they are still writing.
// Ranks that wait for this one at the start of a run get an error instead.
func (w *World) Close() error {
	if w.Transport() == nil {
		return nil
	}
	if err := w.job.leave(); err != nil {
		return fmt.Errorf("cluster: %w", err)
	}
	return nil
}

// Abort prints the error on standard error, and ends every rank with exit code 1.
// It is for a failure that the other ranks may not share, such as a missing
// file. Any goroutine may call it, and it does not return.
func (w *World) Abort(err error) {
	if err == nil {
		err = errors.New("aborted")
	}
	if w.Size() > 1 {
		w.job.Abort(err)
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

// Transport is for csbo's own packages. What it returns may change in any release.
func (w *World) Transport() ranks.Transport {
	if w == nil || w.job == nil {
		return nil
	}
	return w.job
}
