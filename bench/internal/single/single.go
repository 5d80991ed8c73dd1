// Package single times one op or one reader at a time, on the inputs that the peer has made.
package single

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/bench/internal/race"
)

// perCall returns the CPU seconds of a call, from batches that are long enough for the clock.
func perCall(job race.Job, call func() error) (float64, error) {
	const batchSeconds = 0.01
	count := 1
	return job.Repeat(func() (float64, error) {
		began := race.CPU()
		for range count {
			if err := call(); err != nil {
				return 0, err
			}
		}
		each := (race.CPU() - began) / float64(count)
		count = int(batchSeconds/max(each, 1e-6)) + 1
		return each, nil
	})
}

// checked is perCall for a result whose length must be that of the peer's.
func checked(job race.Job, norm float64, call func() ([]float64, error)) (float64, error) {
	result, err := call()
	if err != nil {
		return 0, err
	}
	if ours := floats.Norm(result, 2); !(math.Abs(ours-norm) <= 1e-9*norm) {
		return 0, fmt.Errorf("the result's length is %v, and the peer's %v", ours, norm)
	}
	return perCall(job, func() error {
		_, err := call()
		return err
	})
}
