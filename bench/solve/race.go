package main

import (
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

//go:embed *.py
var peerFiles embed.FS

const runs = 3

// oneCore holds Go, XLA and the BLAS to one thread.
var oneCore = []string{
	"GOMAXPROCS=1", "OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1", "NPROC=1",
	"XLA_FLAGS=--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1",
}

func (o options) race(out io.Writer, chosen []problem) error {
	folder, err := os.MkdirTemp("", "csbo-peer")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	if err := os.CopyFS(folder, peerFiles); err != nil {
		return err
	}
	peer, ratios := filepath.Join(folder, "peer.py"), map[string]float64{}
	for _, p := range chosen {
		err := o.makeData(peer, p)
		switch {
		case err == nil && o.seed != 0:
			err = o.runAlone(out, p)
		case err == nil:
			ratios[p.name], err = o.ratio(out, peer, p)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	if o.seed != 0 {
		return nil
	}
	return json.NewEncoder(out).Encode(ratios)
}

func (o options) file(p problem) string { return filepath.Join(o.cache, p.name+".npz") }

func (o options) makeData(peer string, p problem) error {
	if _, err := os.Stat(o.file(p)); err == nil {
		return nil
	}
	fmt.Fprintf(os.Stderr, "Making %s.\n", o.file(p))
	if err := os.MkdirAll(o.cache, 0o777); err != nil {
		return err
	}
	return o.scan([]string{o.python, peer, "make", p.name, o.file(p)})
}

// ratio alternates the two sides, so that both meet the same noise. Each run has
// a process of its own, in which nothing is compiled yet.
func (o options) ratio(out io.Writer, peer string, p problem) (float64, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	var theirs, ours, gaps [runs]float64
	for i := range runs {
		if err := o.scan([]string{o.python, peer, "time", p.name, o.file(p), "--share", fmt.Sprint(p.share)}, &theirs[i]); err != nil {
			return 0, err
		}
		alone := []string{self, "-cache", o.cache, "-seconds", fmt.Sprint(o.seconds), "-seed", fmt.Sprint(i + 1), p.name}
		if err := o.scan(alone, &ours[i], &gaps[i]); err != nil {
			return 0, err
		}
	}
	fmt.Fprintf(out, "%-10s JAX %.3f s, ours %.3f s, gap left %.2g\n", p.name, median(theirs), median(ours), median(gaps))
	if math.IsInf(median(theirs), 1) {
		return 0, fmt.Errorf("JAX did not get within %v of the gap, so there is no ratio", p.share)
	}
	return math.Round(1000*median(theirs)/median(ours)) / 1000, nil
}

// scan runs a command on one core, and reads the numbers that it prints.
func (o options) scan(args []string, numbers ...any) error {
	command := exec.Command(args[0], args[1:]...)
	command.Env, command.Stderr = slices.Concat(os.Environ(), oneCore, []string{"CSBO_DATA=" + o.data}), os.Stderr
	output, err := command.Output()
	if err == nil {
		_, err = fmt.Sscan(string(output), numbers...)
	}
	if err != nil {
		return fmt.Errorf("running %s: %w", args[0], err)
	}
	return nil
}

func median(values [runs]float64) float64 {
	slices.Sort(values[:])
	return values[runs/2]
}
