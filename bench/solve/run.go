package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"github.com/csbo/csbo/bench/internal/cpu"
	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers"
)

// runAlone prints the CPU seconds to the target, or +Inf, and the share of the gap that is left.
func (o options) runAlone(out io.Writer, p problem) error {
	loaded, err := datasets.LoadNPZ(o.file(p), datasets.NPZOptions{})
	if err != nil {
		return err
	}
	for _, name := range []string{"g_a", "g_b", "f_a", "f_b", "x0", "y0", "xbest", "first", "best"} {
		if loaded.Get(name) == nil {
			return fmt.Errorf("%s has no array %q: delete it, and it is made anew", o.file(p), name)
		}
	}
	data := arraysOf(loaded)
	first, best := data["first"].Data[0], data["best"].Data[0]
	gap := func(x []float64) float64 { return (p.exactF(data, x) - best) / (first - best) }
	if start, end := gap(data["x0"].Data), gap(data["xbest"].Data); !(math.Abs(start-1)+math.Abs(end) < 1e-5) {
		return fmt.Errorf("the two sides disagree on F: the gap is %v at x₀ and %v at the peer's optimum", start, end)
	}
	source, err := p.source(data)
	if err != nil {
		return err
	}

	bilevel, w := p.model(data), &stopwatch{gap: gap, share: p.share, limit: o.seconds, reached: math.Inf(1)}
	// The stopwatch ends the run. Time is by the wall, so it is only a backstop.
	settings := solvers.Settings{Time: time.Duration(20 * o.seconds * float64(time.Second)), Seed: o.seed, Workers: 1, Callback: w.observe}
	w.began = cpu.Seconds()
	result, err := solvers.Minimize(context.Background(), bilevel, source, settings)
	if result.X == nil {
		return err
	}
	left := w.score(result.X)
	if err != nil || len(result.Findings) > 0 {
		fmt.Fprintf(os.Stderr, "%s, seed %d: findings %v, error %v\n", p.name, o.seed, result.Findings, err)
	}
	_, err = fmt.Fprintln(out, w.reached, left)
	return err
}

// stopwatch counts a run's CPU seconds, without those of scoring.
type stopwatch struct {
	gap          func(x []float64) float64
	share, limit float64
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
	used := cpu.Seconds() - w.began
	if used >= w.due {
		w.due = 1.25 * used
		w.score(p.X)
	}
	if used >= w.limit || !math.IsInf(w.reached, 1) {
		return solvers.ErrStop
	}
	return nil
}

func (w *stopwatch) score(x model.Values) (left float64) {
	used := cpu.Seconds() - w.began
	if left = w.gap(x.Get("x")); left <= w.share {
		w.reached = min(w.reached, used)
	}
	w.began = cpu.Seconds() - used
	return left
}
