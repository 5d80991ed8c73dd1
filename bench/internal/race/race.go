// Package race says what a race against a peer consists of, and has its clocks.
package race

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
)

// Suite is one table of docs/performance.md. Its peer is the file of its name in bench/peers.
type Suite struct {
	Name, Peer string
	// OneCore holds both sides to one core.
	OneCore bool
	Cases   []Case
}

// Case is one row of a table.
type Case struct {
	Name, About string
	// Apart leaves it out of the suite's mean.
	Apart bool
	// Prepare, which may be nil, writes the job's file before the peer runs.
	Prepare func(Job) error
	// Time returns csbo's seconds, or +Inf if it misses the case's target.
	Time func(Job) (float64, error)
}

// Job is how a case is to be timed.
type Job struct {
	// Folder holds the files that the two sides share, and Name starts the names of this case's.
	Folder, Name string
	// Seconds is how long to repeat a short trial.
	Seconds float64
	Seed    uint64
	Workers int
	Engine  autodiff.Engine
}

// File is the path of the case's file with that extension.
func (j Job) File(extension string) string { return filepath.Join(j.Folder, j.Name+extension) }

// Arrays returns by name those that the peer has written, which must include the ones listed.
func (j Job) Arrays(needed ...string) (map[string]model.Tensor, error) {
	values, err := datasets.LoadNPZ(j.File(".npz"), datasets.NPZOptions{})
	if err != nil {
		return nil, fmt.Errorf("%w: the peer makes that file, so run once with -against", err)
	}
	arrays := map[string]model.Tensor{}
	for _, t := range values {
		arrays[t.Name] = t
	}
	for _, name := range needed {
		if _, ok := arrays[name]; !ok {
			return nil, fmt.Errorf("%s has no array %q: delete it, and it is made anew", j.File(".npz"), name)
		}
	}
	return arrays, nil
}

// Repeat does as the peers do: one trial to warm up, and then the median of at least three.
func (j Job) Repeat(trial func() (seconds float64, err error)) (float64, error) {
	_, err := trial()
	var times []float64
	for began := time.Now(); err == nil && (len(times) < 3 || time.Since(began).Seconds() < j.Seconds); {
		var seconds float64
		seconds, err = trial()
		times = append(times, seconds)
	}
	if err != nil {
		return 0, err
	}
	return Median(times), nil
}

// Median takes at least one value.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
