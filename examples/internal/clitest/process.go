package clitest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/examples/internal/cli"
)

const asProgram = "CSBO_TEST_AS_PROGRAM"

// Main is a TestMain that lets tests start the test binary as the example itself.
func Main(m *testing.M, p cli.Program) {
	if os.Getenv(asProgram) != "" {
		p.Main()
	}
	m.Run()
}

// process is a run with no end of its own.
type process struct {
	*exec.Cmd
	checkpoint string
	stderr     strings.Builder
}

// start returns once the run has saved its checkpoint at least once.
func start(t *testing.T, checkpoint string, args []string) *process {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send a process an interrupt")
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	p := &process{checkpoint: checkpoint}
	p.Cmd = exec.CommandContext(ctx, os.Args[0], slices.Concat(args, []string{"-checkpoint", checkpoint, "-time", "1h", "-workers", "1"})...)
	p.Env, p.Stderr = append(os.Environ(), asProgram+"=1"), &p.stderr
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	for _, err := os.Stat(checkpoint); err != nil; _, err = os.Stat(checkpoint) {
		if time.Sleep(5 * time.Millisecond); ctx.Err() != nil {
			t.Fatalf("no checkpoint was saved (%v): %s", p.Wait(), &p.stderr)
		}
	}
	return p
}

// end sends a signal after a moment's work, and returns the iteration that the checkpoint then holds.
func (p *process) end(t *testing.T, signal os.Signal) int {
	t.Helper()
	time.Sleep(30 * time.Millisecond)
	if err := p.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
	_ = p.Wait() // Neither signal lets it succeed.
	if signal == os.Interrupt && (p.ProcessState.ExitCode() != 1 || !strings.Contains(p.stderr.String(), "goes on from")) {
		t.Fatalf("after an interrupt: %v: %s", p.ProcessState, &p.stderr)
	}
	arrays, err := datasets.LoadNPZ(p.checkpoint, datasets.NPZOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return int(arrays.Get("iteration")[0])
}

// SurvivesKill interrupts a real process, kills the next that goes on from its
// checkpoint, and expects the rest of the run to end as an unbroken one does.
func SurvivesKill(t *testing.T, p cli.Program, args ...string) {
	t.Helper()
	checkpoint := filepath.Join(t.TempDir(), "run.npz")
	start(t, checkpoint, args).end(t, os.Interrupt)
	reached := start(t, checkpoint, args).end(t, os.Kill)

	args = slices.Concat(args, []string{"-iterations", fmt.Sprint(reached + 20)})
	resumed, unbroken := Solve(t, p, append(args, "-checkpoint", checkpoint)...), Solve(t, p, args...)
	if resumed.XSHA256 != unbroken.XSHA256 || resumed.InnerSteps != unbroken.InnerSteps {
		t.Errorf("resumed at %d: %+v\nunbroken: %+v", reached, resumed, unbroken)
	}
}

// StopsOnInterrupt expects a real process to save and stop inside its first iteration.
func StopsOnInterrupt(t *testing.T, args ...string) {
	t.Helper()
	if reached := start(t, filepath.Join(t.TempDir(), "run.npz"), args).end(t, os.Interrupt); reached != 0 {
		t.Errorf("it went on for %d iterations", reached)
	}
}
