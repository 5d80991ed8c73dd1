// Package large times large and sparse problems, with default settings and with compiling counted.
package large

import (
	"context"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/csbo/csbo/bench/internal/race"
	"github.com/csbo/csbo/model"
)

// Suite has the problems of large.py.
var Suite = race.Suite{Name: "large", Peer: "SciPy, HiGHS or PIQP", OneCore: true, Cases: []race.Case{
	{Name: "text-gradient", About: "∇F in 130,000 ridge weights, on 11,314 sparse rows", Time: timeText(textGradient)},
	{Name: "text", About: "the F that L-BFGS-B reaches there in 15 steps", Time: timeText(textSolution)},
	{Name: "battery", About: "a linear programme of 8,640 variables", Time: timeProgramme},
	{Name: "STADAT3", About: "a quadratic programme of 4,001", Time: timeProgramme},
	{Name: "STCQP2", About: "of 4,097", Time: timeProgramme},
	{Name: "QSHIP12L", About: "of 5,427", Time: timeProgramme},
	{Name: "CONT-101", About: "of 10,197", Time: timeProgramme},
	{Name: "UBH1", About: "of 18,009", Time: timeProgramme},
}}

// giveUp is when a run has missed its target.
const giveUp = 20 * time.Second

type arrays map[string]model.Tensor

// entries returns the matrix that large.py has stored under a name.
func (a arrays) entries(name string) (rows, columns []int, values []float64) {
	integers := func(numbers []float64) []int {
		whole := make([]int, len(numbers))
		for i, v := range numbers {
			whole[i] = int(v)
		}
		return whole
	}
	return integers(a[name+"_rows"].Data), integers(a[name+"_columns"].Data), a[name+"_values"].Data
}

// timed returns the CPU seconds of a run, or else says why it missed and returns +Inf.
func timed(job race.Job, run func(context.Context) error) float64 {
	ctx, cancel := context.WithTimeout(context.Background(), giveUp)
	defer cancel()
	began := race.CPU()
	if err := run(ctx); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", job.Name, err)
		return math.Inf(1)
	}
	return race.CPU() - began
}
