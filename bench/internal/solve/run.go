package solve

import (
	"context"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/csbo/csbo/bench/internal/race"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers"
)

// Suite has the six problems of solve.py.
var Suite = func() race.Suite {
	s := race.Suite{Name: "solve", Peer: "JAX", OneCore: true}
	for _, p := range problems {
		s.Cases = append(s.Cases, race.Case{Name: p.name, About: p.about, Time: p.time})
	}
	return s
}()

// giveUp is the CPU seconds after which a run has missed its target.
const giveUp = 5

func (p problem) time(job race.Job) (float64, error) {
	data, err := job.Arrays("g_a", "g_b", "f_a", "f_b", "x0", "y0", "xbest", "first", "best", "share")
	if err != nil {
		return 0, err
	}
	first, best := data["first"].Data[0], data["best"].Data[0]
	gap := func(x []float64) float64 { return (p.exactF(data, x) - best) / (first - best) }
	if start, end := gap(data["x0"].Data), gap(data["xbest"].Data); !(math.Abs(start-1)+math.Abs(end) < 1e-5) {
		return 0, fmt.Errorf("the two sides disagree on F: the gap is %v at x₀ and %v at the peer's optimum", start, end)
	}
	source, err := p.source(data)
	if err != nil {
		return 0, err
	}

	bilevel, w := p.model(data), &stopwatch{gap: gap, share: data["share"].Data[0], reached: math.Inf(1)}
	// The stopwatch ends the run. Time is by the wall, so it is only a backstop.
	settings := solvers.Settings{Time: 20 * giveUp * time.Second, Seed: job.Seed, Workers: 1, Callback: w.observe}
	w.began = race.CPU()
	result, err := solvers.Minimize(context.Background(), bilevel, source, settings)
	if result.X == nil {
		return 0, err
	}
	left := w.score(result.X)
	if err != nil || len(result.Findings) > 0 || math.IsInf(w.reached, 1) {
		fmt.Fprintf(os.Stderr, "%s, seed %d: gap left %.2g, findings %v, error %v\n", p.name, job.Seed, left, result.Findings, err)
	}
	return w.reached, nil
}

// stopwatch counts a run's CPU seconds, without those of scoring.
type stopwatch struct {
	gap   func(x []float64) float64
	share float64
	// x is next scored at due seconds, and reached is when it first met the target.
	began, due, reached float64
	// nextLook spaces the readings of the CPU clock, which cost a system call.
	nextLook time.Duration
}

// observe scores x whenever the time has grown by a quarter.
func (w *stopwatch) observe(p solvers.Progress) error {
	if p.Elapsed < w.nextLook {
		return nil
	}
	w.nextLook = p.Elapsed + p.Elapsed/50
	used := race.CPU() - w.began
	if used >= w.due {
		w.due = 1.25 * used
		w.score(p.X)
	}
	if used >= giveUp || !math.IsInf(w.reached, 1) {
		return solvers.ErrStop
	}
	return nil
}

func (w *stopwatch) score(x model.Values) (left float64) {
	used := race.CPU() - w.began
	if left = w.gap(x.Get("x")); left <= w.share {
		w.reached = min(w.reached, used)
	}
	w.began = race.CPU() - used
	return left
}
