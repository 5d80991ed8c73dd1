package compare

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

func TestIterationGridsUseAllTheirPoints(t *testing.T) {
	for _, budget := range []int{1, 2, 7, 40, 41, 1000, 1e9} {
		for _, points := range []int{1, 2, 3, 40} {
			marks := Options{Iterations: budget, Points: points}.grid().iterations
			if len(slices.Compact(slices.Clone(marks))) != min(budget, points) || !slices.IsSorted(marks) || marks[len(marks)-1] != budget {
				t.Errorf("%d points for %d iterations are %v", points, budget, marks)
			}
		}
	}
	if got := (Options{Iterations: 1000, Points: 4}).grid().iterations; !slices.Equal(got, []int{1, 10, 100, 1000}) {
		t.Errorf("got %v", got)
	}
}

// simulate feeds a sampler a run of uneven iterations in which x is the iteration.
// It returns the run, and the time at which each iteration within the budget ended.
func simulate(t *testing.T, g grid, rng *rand.Rand, pace time.Duration) (Trial, []time.Duration) {
	x := model.Values{{Name: "x", Data: []float64{0}}}
	s := newSampler(g, x)
	var ends []time.Duration
	for p := (solvers.Progress{X: x}); ; ends = append(ends, p.Elapsed) {
		cost := 1 / (0.02 + rng.Float64())
		p.Iteration, p.Elapsed, p.Counts.InnerSteps = p.Iteration+1, p.Elapsed+time.Duration(cost*float64(pace)), p.Counts.InnerSteps+int64(cost+1)
		x[0].Data[0]++
		if _, err := s.observe(p); errors.Is(err, solvers.ErrStop) {
			break
		}
	}
	trial := Trial{Status: Finished, History: report.History{{Metrics: []report.Metric{{Name: "x"}}}}}
	for _, snapshot := range s.snapshots(math.MaxInt) {
		snapshot.Metrics = []report.Metric{{Name: "x", Value: snapshot.x[0].Data[0]}}
		trial.History = append(trial.History, snapshot.Point)
	}
	if trial.last().Iteration != len(ends) {
		t.Errorf("the run ends at iteration %d, and its budget at %d", trial.last().Iteration, len(ends))
	}
	return trial, ends
}

func TestCurvesShowOnlyWhatWasReached(t *testing.T) {
	const seeds = 4
	rng := rand.New(rand.NewPCG(1, 1))
	for _, points := range []int{1, 2, 9, 40} {
		for _, pace := range []time.Duration{10 * time.Microsecond, 5 * time.Millisecond, 300 * time.Millisecond, time.Hour} {
			r := &Result{Outcomes: []Outcome{{Entry: Entry{Name: "a"}}}, Metrics: []string{"x"}, grid: Options{Time: time.Second, Points: points}.grid()}
			var ends [][]time.Duration
			shortest := math.MaxInt
			for range seeds {
				trial, e := simulate(t, r.grid, rng, pace)
				if len(trial.History) > points+1 {
					t.Errorf("%d points were asked for, and %d scored", points, len(trial.History)-1)
				}
				r.Outcomes[0].Trials, ends, shortest = append(r.Outcomes[0].Trials, trial), append(ends, e), min(shortest, len(e))
			}

			curve, _ := r.Curve("a", "x", report.Seconds)
			for _, s := range curve {
				done := 0
				for _, end := range slices.Concat(ends...) {
					if end.Seconds() <= s.Work {
						done++
					}
				}
				if want := float64(done) / seeds; s.Mean != want {
					t.Errorf("pace %v: at %v s the curve has %v iterations, and the runs had %v", pace, s.Work, s.Mean, want)
				}
			}
			if curve[len(curve)-1].Work != 1 {
				t.Errorf("the curve against time ends at %v", curve[len(curve)-1])
			}

			curve, _ = r.Curve("a", "x", report.Iterations)
			exact := 0
			for _, s := range curve {
				if s.Mean > s.Work || s.Work > float64(shortest) {
					t.Errorf("pace %v: got %+v, and the shortest run has %d iterations", pace, s, shortest)
				}
				if s.Mean == s.Work {
					exact++
				}
			}
			if exact < min(points/4, shortest) {
				t.Errorf("pace %v: the seeds line up on only %d of %d points", pace, exact, points)
			}
		}
	}
}

func TestCurveAgainstInnerStepsWaitsForEveryRun(t *testing.T) {
	trial := func(status Status, steps ...int64) Trial {
		t := Trial{Status: status}
		for i, s := range steps {
			t.History = append(t.History, report.Point{Iteration: i, InnerSteps: s, Metrics: []report.Metric{{Name: "x", Value: float64(i)}}})
		}
		return t
	}
	r := &Result{Metrics: []string{"x"}, Outcomes: []Outcome{{
		Entry{Name: "a"}, []Trial{trial(Finished, 0, 1, 2, 9, 30), trial(Finished, 0, 4, 8, 12), trial(Diverged, 0, 1)},
	}}}
	got, _ := r.Curve("a", "x", report.InnerSteps)
	half := math.Sqrt(0.5)
	if want := []report.Spread{{}, {Work: 4, Mean: 1.5, Deviation: half}, {Work: 9, Mean: 2.5, Deviation: half}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestALogAxisBeginsWhereEveryRunHasAScore(t *testing.T) {
	run := func(first int) Trial {
		return Trial{Status: Finished, History: report.History{{}, {Iteration: first}, {Iteration: 100}}}
	}
	r := Result{Metrics: []string{"m"}, Outcomes: []Outcome{{Entry{Name: "a"}, []Trial{run(25), run(35)}}}, seeds: 2,
		grid: Options{Time: time.Second, Points: 10, EqualSpacing: true}.grid()}
	for linear, want := range map[bool]float64{true: 0, false: 40} {
		figure, err := r.figure(PlotOptions{LinearWork: linear})
		if err != nil {
			t.Fatal(err)
		}
		if got := figure.Charts[0].Bands[0].Points[0].Work; got != want {
			t.Errorf("with LinearWork %v the curve begins at %v, want %v", linear, got, want)
		}
	}
}

func TestAnEntryKeepsItsStyleAndItsLossesAreInTheLegend(t *testing.T) {
	start := report.History{{Metrics: []report.Metric{{Name: "x"}}}}
	r := &Result{Metrics: []string{"x"}, seeds: 3, Outcomes: []Outcome{
		{Entry: Entry{Name: "a"}}, {Entry{Name: "b"}, []Trial{{Status: Diverged, History: start}, {Status: Failed, History: start}}},
	}}
	figure, err := r.figure(PlotOptions{Entries: []string{"b"}})
	if err != nil {
		t.Fatal(err)
	}
	if b := figure.Charts[0].Bands; len(b) != 1 || b[0].Style != 1 || b[0].Label != "b (1 of 3 diverged, 1 of 3 failed, 1 of 3 not run)" {
		t.Errorf("got %+v", b)
	}
}
