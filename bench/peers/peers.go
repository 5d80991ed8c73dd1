// Package peers runs the Python programs that csbo is raced against.
package peers

import (
	"embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

//go:embed *.py
var files embed.FS

// oneCore holds XLA and the BLAS to one thread.
var oneCore = []string{
	"OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1", "MKL_NUM_THREADS=1", "NPROC=1",
	"XLA_FLAGS=--xla_cpu_prefer_vector_width=512 --xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1",
}

// Python is an interpreter with the packages of bench/environment.yml.
type Python struct {
	Path    string
	OneCore bool
}

// Run runs one of this folder's programs, which prints to out.
func (p Python) Run(out io.Writer, program string, args ...string) error {
	folder, err := os.MkdirTemp("", "csbo-peers")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	if err := os.CopyFS(folder, files); err != nil {
		return err
	}
	command := exec.Command(p.Path, append([]string{filepath.Join(folder, program)}, args...)...)
	command.Stdout, command.Stderr = out, os.Stderr
	if p.OneCore {
		command.Env = append(os.Environ(), oneCore...)
	}
	if err := command.Run(); err != nil {
		return fmt.Errorf("the peer failed: %w", err)
	}
	return nil
}
