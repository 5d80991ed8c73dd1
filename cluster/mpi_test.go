//go:build mpi

package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/csbo/csbo/compare"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/ranks"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/solvers"
)

var scenarios = map[string]func(*World) error{
	"messages": passMessages,
	"compare":  compareMethods,
	"speed":    timeIterations,
	"exchange": timeExchanges,
	"cores": func(*World) error {
		fmt.Println(runtime.GOMAXPROCS(0))
		return nil
	},
	"abort": func(w *World) error {
		return solve(w, func() error { w.Abort(errors.New("the file is missing")); return nil })
	},
	"panic": func(w *World) error {
		return solve(w, func() error { return fmt.Errorf("%d", *(*int)(nil)) })
	},
	"exit": func(w *World) error {
		return solve(w, func() error { return syscall.Kill(os.Getpid(), syscall.SIGKILL) })
	},
	"leave": func(w *World) error {
		if w.Rank() == 1 {
			return errors.New("the file is missing")
		}
		return solve(w, nil)
	},
	"stuck": func(w *World) error {
		ranks.Patience = 100 * time.Millisecond
		_, err := solvers.Minimize(context.Background(), testcases.Quadratic(1, 3, 2, 1), nil, solvers.Settings{
			Iterations: 9, Cluster: w, Callback: func(solvers.Progress) error {
				time.Sleep(time.Duration(w.Rank()) * time.Hour)
				return errors.New("the disk is full")
			},
		})
		return err
	},
	"solve": func(w *World) error { return solve(w, func() error { return solvers.ErrStop }) },
}

// solve goes on until rank 1 does something in its third iteration.
func solve(w *World, third func() error) error {
	_, err := solvers.Minimize(context.Background(), testcases.Quadratic(1, 3, 2, 1), nil, solvers.Settings{
		Time: time.Hour, Contexts: 4, Cluster: w, Callback: func(p solvers.Progress) error {
			if w.Rank() == 1 && p.Iteration == 3 {
				return third()
			}
			return nil
		},
	})
	return err
}

func passMessages(w *World) error {
	m := w.job.(*mpi)
	m.piece = 100 // so that numbers straddle the pieces
	vector := func(seed int) []float64 {
		return testcases.Draw(rand.New(rand.NewPCG(uint64(seed), 0)), "", 1, 999).Data
	}
	var faults []error
	check := func(name string, good bool, err error) {
		if !good || err != nil {
			faults = append(faults, errors.Join(fmt.Errorf("%s is wrong", name), err))
		}
	}

	got := vector(m.rank)
	err := m.Broadcast(got)
	check("Broadcast", slices.Equal(got, vector(0)), err)
	switch m.rank {
	case 2:
		check("Send", true, m.Send(1, vector(2)))
	case 1:
		err := m.Receive(2, got)
		check("Receive", slices.Equal(got, vector(2)), err)
	}
	message := func(rank int) []byte { return bytes.Repeat([]byte{byte(rank)}, 150*rank) }
	all, err := m.Gather(message(m.rank))
	check("Gather", slices.EqualFunc(all, [][]byte{nil, message(1), message(2)}, bytes.Equal), err)

	err = m.Send(99, got)
	check("MPI's error", err != nil && strings.Contains(err.Error(), "invalid rank"), nil)
	_, err = Join()
	check("a second Join", err != nil, nil)
	check("Close", true, w.Close())
	check("a call after Close", errors.Is(m.Broadcast(got), errClosed), nil)
	return errors.Join(faults...)
}

func TestMessagesArriveInPiecesAndErrorsAreReturned(t *testing.T) {
	scenario(t, 3, "messages").output(t)
}

func TestRanksDivideTheCores(t *testing.T) {
	t.Setenv("GOMAXPROCS", "")
	share := min(max(runtime.NumCPU()/2, 1), runtime.GOMAXPROCS(0))
	if got, want := scenario(t, 2, "cores").output(t), fmt.Sprintf("%d\n%[1]d\n", share); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	t.Setenv("GOMAXPROCS", "5")
	if got := scenario(t, 2, "cores").output(t); got != "5\n5\n" {
		t.Errorf("got %q, against the environment", got)
	}
}

func TestTroubleOnOneRankEndsTheJobWithItsMessage(t *testing.T) {
	for name, words := range map[string][]string{
		"abort": {"rank 1 of 3 ends the job: the file is missing"},
		"panic": {"on rank 0: rank 1: ", "on rank 2: rank 1: ", "nil pointer"},
		"exit":  {"rank 1", "signal 9"},
		"leave": {"on rank 1: the file is missing", "on rank 0: rank 1 has closed"},
		"stuck": {"rank 0 of 3 ends the job", "the disk is full"},
	} {
		p := scenario(t, 3, name)
		p.failed(t, p.Run(), words...)
	}
}

func TestAnotherInstructionSetIsRefused(t *testing.T) {
	if len(kernel.Available()) == 1 {
		t.Skip("this processor has one instruction set")
	}
	scenario(t, 2, "solve").output(t)
	p := scenario(t, 1, "solve", ":", "-np", "1", "env", "GODEBUG=cpu.all=off", os.Args[0])
	p.failed(t, p.Run(), "rank 1", "another instruction set")
}

func TestCopiesThatMPICannotJoinAreRefused(t *testing.T) {
	p := mpirun(t, 1, "env", "CSBO_TEST_SCENARIO=cores", "OMPI_COMM_WORLD_SIZE=4", os.Args[0])
	p.failed(t, p.Run(), "4 copies", "joins only 1")
}

// compareMethods prints the last rank's result. Its runs are too long for MPI to send unasked.
func compareMethods(w *World) error {
	entries := []compare.Entry{{Name: "auto"}, {Name: "penalty", Settings: solvers.Settings{Method: solvers.Penalty{}}}}
	result, err := compare.Run(context.Background(), testcases.Quadratic(1, 3, 2, 1), nil, entries,
		compare.Options{Iterations: 100, Seeds: 4, Points: 100, Cluster: w, Folder: os.Args[1]})
	if err == nil && w.Rank() == w.Size()-1 {
		for _, e := range entries {
			fmt.Println(result.Final(e.Name, "objective"))
		}
	}
	return err
}

func TestAComparisonIsTheSameOnAnyNumberOfRanks(t *testing.T) {
	folder := t.TempDir()
	want, got := scenario(t, 1, "compare", t.TempDir()).output(t), scenario(t, 3, "compare", folder).output(t)
	if files, err := os.ReadDir(folder); got != want || got == "" || len(files) != 8 {
		t.Errorf("got %q and %d files, %v; want %q", got, len(files), err, want)
	}
}
