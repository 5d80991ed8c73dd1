//go:build mpi

package cluster

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/csbo/csbo/datasets"
)

// example is a program's builds without and with the tag.
type example struct{ plain, tagged string }

func TestExamples(t *testing.T) {
	plain, tagged := t.TempDir(), t.TempDir()
	names := []string{"metalearning", "wdro"}
	for _, name := range names {
		command(t, "go", "build", "-o", plain, "../examples/"+name).output(t)
		command(t, "go", "build", "-tags", "mpi", "-o", tagged, "../examples/"+name).output(t)
	}
	for _, name := range names {
		e := example{filepath.Join(plain, name), filepath.Join(tagged, name)}
		t.Run(name+"/same bits", e.sameBits)
		t.Run(name+"/killed", func(t *testing.T) { e.resumes(t, syscall.SIGKILL, 3, 2, "signal 9") })
		t.Run(name+"/interrupted", func(t *testing.T) { e.resumes(t, syscall.SIGINT, 2, 3, "interrupted") })
	}
	p := mpirun(t, 2, filepath.Join(plain, names[0]))
	p.failed(t, p.Run(), "-tags mpi")
}

// hash also checks that one rank alone printed.
func (p *process) hash(t *testing.T) string {
	t.Helper()
	var printed struct {
		Hash string `json:"x_sha256"`
	}
	if err := json.Unmarshal([]byte(p.output(t)), &printed); err != nil || printed.Hash == "" {
		t.Fatalf("%v printed %s: %v", p.Args, &p.stdout, err)
	}
	return printed.Hash
}

func (e example) sameBits(t *testing.T) {
	for _, method := range []string{"auto", "rtmlmc"} {
		flags := []string{"-json", "-method", method, "-contexts", "7", "-iterations", "30"}
		want := command(t, e.plain, flags...).hash(t)
		for size := 1; size <= 3; size++ {
			if got := mpirun(t, size, append([]string{e.tagged}, flags...)...).hash(t); got != want {
				t.Errorf("%s on %d ranks gives %s, and the plain build %s", method, size, got, want)
			}
		}
		t.Logf("%s: %s", method, want)
	}
}

// resumes signals the last rank, once the checkpoint has some work in it. A minibatch keeps the run from converging.
func (e example) resumes(t *testing.T, signal syscall.Signal, before, after int, words string) {
	folder := t.TempDir()
	checkpoint := filepath.Join(folder, "run.npz")
	saved := func() int {
		arrays, err := datasets.LoadNPZ(checkpoint, datasets.NPZOptions{})
		if err != nil {
			return 0
		}
		return int(arrays.Get("iteration")[0])
	}
	p := mpirun(t, before, "sh", "-c", `echo $$ >"$0/$OMPI_COMM_WORLD_RANK" && exec "$@"`, folder,
		e.tagged, "-contexts", "7", "-iterations", "1000000000", "-checkpoint", checkpoint)
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- p.Wait() }()
	for saved() == 0 {
		select {
		case err := <-ended:
			t.Fatalf("the job ended with %v\n%s", err, &p.stderr)
		case <-time.After(50 * time.Millisecond):
		}
	}

	text, err := os.ReadFile(filepath.Join(folder, strconv.Itoa(before-1)))
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	if pid <= 0 || syscall.Kill(pid, signal) != nil {
		t.Fatalf("cannot signal the rank %q: %v", text, err)
	}
	signalled := time.Now()
	select {
	case err := <-ended:
		p.failed(t, err, words)
	case <-time.After(10 * time.Second):
		t.Fatal("the job goes on")
	}
	t.Logf("the job ended after %v, with iteration %d saved", time.Since(signalled).Round(time.Millisecond), saved())

	// Only a run that takes up the checkpoint can stand at its iteration on a budget of 1.
	kept := saved()
	if mpirun(t, after, e.tagged, "-contexts", "7", "-iterations", "1", "-checkpoint", checkpoint).output(t); saved() != kept {
		t.Errorf("the checkpoint went from iteration %d to %d", kept, saved())
	}
	iterations := fmt.Sprint(kept + 20)
	got := mpirun(t, after, e.tagged, "-json", "-contexts", "7", "-iterations", iterations, "-checkpoint", checkpoint).hash(t)
	if want := command(t, e.plain, "-json", "-contexts", "7", "-iterations", iterations).hash(t); got != want {
		t.Errorf("going on with %d ranks gives %s, and an unbroken run %s", after, got, want)
	}
}
