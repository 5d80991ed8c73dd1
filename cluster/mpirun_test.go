//go:build mpi

package cluster

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// local keeps Open MPI to shared memory and the loopback, and lets any number of ranks share the cores.
var local = strings.Fields(`--mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo --mca plm isolated
	--mca if_base_do_not_resolve 1 --oversubscribe --bind-to none`)

// process is a command whose output is kept.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func command(t testing.TB, name string, args ...string) *process {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, name, args...)}
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	// Only an mpirun that is asked to end takes its ranks with it.
	p.Cancel, p.WaitDelay = func() error { return p.Process.Signal(syscall.SIGTERM) }, 10*time.Second
	return p
}

func mpirun(t testing.TB, size int, args ...string) *process {
	p := command(t, "mpirun", append(append([]string{"-np", strconv.Itoa(size)}, local...), args...)...)
	// hwloc would otherwise look for displays.
	p.Env = append(os.Environ(), "HWLOC_COMPONENTS=-gl,-opencl")
	if os.Geteuid() == 0 {
		p.Env = append(p.Env, "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1")
	}
	return p
}

// output runs a command that must succeed.
func (p *process) output(t testing.TB) string {
	t.Helper()
	if err := p.Run(); err != nil {
		t.Fatalf("%v: %v\n%s%s", p.Args, err, &p.stdout, &p.stderr)
	}
	return p.stdout.String()
}

// failed checks the end of a command that must fail, and say why.
func (p *process) failed(t testing.TB, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(p.stderr.String(), word) {
			t.Errorf("%v: got %v, want a failure with %q\n%s%s", p.Args, err, word, &p.stdout, &p.stderr)
		}
	}
}

// scenario starts copies of this test program, which each play it.
func scenario(t testing.TB, size int, name string, args ...string) *process {
	p := mpirun(t, size, append([]string{os.Args[0]}, args...)...)
	p.Env = append(p.Env, "CSBO_TEST_SCENARIO="+name)
	return p
}

func TestMain(m *testing.M) {
	play := scenarios[os.Getenv("CSBO_TEST_SCENARIO")]
	if play == nil {
		os.Exit(m.Run())
	}
	world, err := Join()
	if err == nil {
		err = play(world)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "on rank %d: %v\n", world.Rank(), err)
	}
	if unclosed := world.Close(); unclosed != nil {
		world.Abort(unclosed)
	}
	if err != nil {
		os.Exit(1)
	}
}
