package compare

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

const (
	// timeSpan is the ratio of a time budget to the first mark.
	timeSpan = 1000
	// finestRungs is how many rungs a ladder starts with for each doubling.
	finestRungs = 16
)

// grid says which iterates are scored. Under a budget of iterations it is a list
// of them. Under one of time, half of a geometric grid's points are marks in time and
// the rest are rungs of a ladder of iterations, so that the seeds line up on both axes.
type grid struct {
	iterations []int
	times      []time.Duration
	rungs      int
	equal      bool
}

func (o Options) grid() grid {
	if o.EqualSpacing {
		return o.equalGrid()
	}
	return o.geometricGrid()
}

func (o Options) equalGrid() grid {
	g, count := grid{equal: true}, o.Points
	if o.Iterations > 0 {
		count = min(count, o.Iterations)
	}
	for i := 1; i <= count; i++ {
		if share := float64(i) / float64(count); o.Time > 0 {
			g.times = append(g.times, time.Duration(math.Round(share*float64(o.Time))))
		} else {
			g.iterations = append(g.iterations, int(math.Round(share*float64(o.Iterations))))
		}
	}
	return g
}

func (o Options) geometricGrid() (g grid) {
	if o.Time > 0 {
		g.rungs = o.Points / 2
		count := o.Points - g.rungs
		for left := count - 1; left > 0; left-- {
			g.times = append(g.times, time.Duration(float64(o.Time)*math.Pow(timeSpan, -float64(left)/float64(count-1))))
		}
		g.times = append(g.times, o.Time)
		return g
	}
	// Whole numbers force wide ratios at first, so the ratio is worked out anew at each point.
	for k, left := 1, o.Points-1; left > 0 && k < o.Iterations; left-- {
		g.iterations = append(g.iterations, k)
		k = max(k+1, int(math.Round(float64(k)*math.Pow(float64(o.Iterations)/float64(k), 1/float64(left)))))
	}
	g.iterations = append(g.iterations, o.Iterations)
	return g
}

// snapshot is an iterate that waits to be scored.
type snapshot struct {
	report.Point
	x model.Values
}

// sampler keeps a run's iterates on the grid. They are scored after the run, so
// that scoring does not cool the solver's caches.
type sampler struct {
	// grid holds the marks that are still ahead.
	grid
	kept []snapshot
	// latest is the last iterate within a time budget.
	latest snapshot
	// ladder holds iterations ⌊2^(j·stride/finestRungs)⌋. How far it must reach is
	// not known, so stride doubles whenever it has too many rungs.
	ladder       []snapshot
	stride, next int
}

func newSampler(g grid, start model.Values) *sampler {
	return &sampler{grid: g, latest: snapshot{x: start.Clone()}, stride: 1, next: 1}
}

// observe is the solver's callback. It reports whether it passed a mark.
func (s *sampler) observe(p solvers.Progress) (passed bool, err error) {
	now := snapshot{report.Point{Iteration: p.Iteration, InnerSteps: p.Counts.InnerSteps, Seconds: p.Elapsed.Seconds()}, p.X}
	if len(s.iterations) > 0 {
		if passed = p.Iteration == s.iterations[0]; passed {
			s.kept, s.iterations = append(s.kept, now.clone()), s.iterations[1:]
		}
		return passed, nil
	}

	// A mark in time gets the iterate that the run had then: the one before this.
	for len(s.times) > 0 && p.Elapsed > s.times[0] {
		s.times, passed = s.times[1:], true
	}
	if len(s.times) == 0 {
		return true, solvers.ErrStop // This iterate came too late to count.
	}
	if passed {
		s.kept = append(s.kept, s.latest.clone())
	}
	s.latest.Point = now.Point
	for _, t := range p.X {
		copy(s.latest.x.Get(t.Name), t.Data)
	}
	if s.rungs > 0 && p.Iteration == s.next {
		s.climb(now)
	}
	return passed, nil
}

func (s *sampler) climb(now snapshot) {
	s.ladder = append(s.ladder, now.clone())
	for len(s.ladder) > s.rungs {
		s.stride *= 2
		s.ladder = slices.DeleteFunc(s.ladder, func(r snapshot) bool { return s.rungFrom(r.Iteration) != r.Iteration })
	}
	s.next = s.rungFrom(now.Iteration + 1)
}

// rungFrom returns the first rung at or above an iteration.
func (s *sampler) rungFrom(iteration int) int {
	for j := 0; ; j += s.stride {
		if rung := min(math.Floor(math.Exp2(float64(j)/finestRungs)), math.MaxInt>>1); rung >= float64(iteration) {
			return int(rung)
		}
	}
}

// snapshots returns the distinct iterates from 1 to last, in order.
func (s *sampler) snapshots(last int) []snapshot {
	all := slices.Concat(s.kept, s.ladder, []snapshot{s.latest})
	all = slices.DeleteFunc(all, func(a snapshot) bool { return a.Iteration == 0 || a.Iteration > last })
	slices.SortFunc(all, func(a, b snapshot) int { return cmp.Compare(a.Iteration, b.Iteration) })
	return slices.CompactFunc(all, func(a, b snapshot) bool { return a.Iteration == b.Iteration })
}

func (s snapshot) clone() snapshot { return snapshot{s.Point, s.x.Clone()} }
