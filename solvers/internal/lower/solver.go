package lower

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
)

// Solver is one worker's memory for a problem. It solves several contexts side by side: each is a
// coroutine, and one run of a rule answers all that wait for it. That changes no bit.
type Solver struct {
	*program.Lanes
	// If a context's η comes in several Blocks, a rule's result is the mean over them, and there is one
	// lane. Load then puts a block in place, or at least the tensors that f or that g reads.
	Blocks int
	Load   func(block int, forF, forG bool)

	problem *Problem
	lanes   []*Lane
	job     func(*Lane) error
	sum     []float64
}

// Lane is one context at work.
type Lane struct {
	// Index is the lane's number. Xi and Eta are its data, which the caller fills.
	Index   int
	Xi, Eta model.Values
	// Work counts runs of rules since the last solve began, each as one.
	Work program.Work

	*Problem
	solver *Solver
	// These are the rules' memory.
	at, other, result, estimate, multipliers, weights, constraints []float64
	resultValue, penalty                                           *float64

	// resume runs the coroutine until it waits for a rule, or is done.
	resume  func() (rule, bool)
	stop    func()
	wait    func(rule) bool
	waiting rule
	err     error

	state
}

// NewSolver allocates a worker's memory.
func (p *Problem) NewSolver(w program.Worker) (*Solver, error) {
	if constraints, n := float64(len(p.equality)), float64(p.Y.Size); p.method == sequential {
		const squares = 4 // The Hessian, its factor, and the active set's basis and columns
		if err := memory.Check(memory.Number*n*(constraints+squares*n), func() (string, string) {
			return fmt.Sprintf("%d constraints on %d elements of y", len(p.equality), p.Y.Size), "look for sides of a constraint that broadcast by mistake"
		}); err != nil {
			return nil, err
		}
	}
	lanes, err := p.NewLanes(w)
	if err != nil {
		return nil, err
	}
	s := &Solver{Lanes: lanes, problem: p}
	for i := range w.Lanes {
		l := &Lane{Index: i, Problem: p, solver: s, at: s.Flat(p.y, i), other: s.Flat(p.z, i), result: s.Flat(p.gradient, i), estimate: s.Flat(p.u, i),
			multipliers: s.Flat(p.nu, i), weights: s.Flat(p.mu, i), constraints: s.Flat(p.c, i),
			resultValue: &s.Numbers(p.value)[i], penalty: &s.Numbers(p.lambda)[i]}
		l.Xi, l.Eta = s.Data(i)
		l.allocate()
		s.lanes = append(s.lanes, l)
	}
	return s, nil
}

// Lane returns lane i.
func (s *Solver) Lane(i int) *Lane { return s.lanes[i] }

// Width is the number of lanes.
func (s *Solver) Width() int { return len(s.lanes) }

const idle = ruleCount

var errAbandoned = errors.New("another lane failed")

// Each runs a job on the first count lanes, whose data must be in place. It returns the first lane's error, or a rule's.
func (s *Solver) Each(count int, job func(*Lane) error) error {
	s.Begin(count)
	if s.job = job; count == 1 {
		return job(s.lanes[0])
	}
	lanes := s.lanes[:count]
	for _, l := range lanes {
		if l.resume == nil {
			l.resume, l.stop = iter.Pull(l.serve)
		}
		l.waiting, _ = l.resume()
	}
	for {
		next := idle
		for _, l := range lanes {
			next = min(next, l.waiting)
		}
		if next == idle {
			break
		}
		if err := s.run(next); err != nil {
			s.Close()
			return err
		}
		for _, l := range lanes {
			if l.waiting == next {
				l.waiting, _ = l.resume()
			}
		}
	}
	if i := slices.IndexFunc(lanes, func(l *Lane) bool { return l.err != nil }); i >= 0 {
		return lanes[i].err
	}
	return nil
}

func (l *Lane) serve(wait func(rule) bool) {
	for l.wait = wait; ; {
		if l.err = l.solver.job(l); !wait(idle) {
			return
		}
	}
}

// Close ends the coroutines. The solver can still be used.
func (s *Solver) Close() {
	for _, l := range s.lanes {
		if l.stop != nil {
			l.stop()
			l.resume, l.stop = nil, nil
		}
	}
}

// run has a rule applied. Its results last until the lane asks for the next.
func (l *Lane) run(r rule) error {
	l.Work.AddTimes(1, l.rules[r].Work())
	if l.solver.Used() == 1 {
		return l.solver.run(r)
	}
	if !l.wait(r) {
		return errAbandoned
	}
	return nil
}

func (s *Solver) run(r rule) error {
	if s.Blocks > 1 && r != startRule && r != normalRule {
		return s.runBlocks(r)
	}
	if err := s.Halted(); err != nil {
		return err
	}
	return s.RunCounting(s.problem.rules[r], 0)
}

func (s *Solver) runBlocks(r rule) error {
	l, value := s.lanes[0], 0.0
	out := l.result
	if r == estimateRule {
		out = l.estimate
	}
	s.sum = append(s.sum[:0], make([]float64, len(out))...)
	for block := range s.Blocks {
		if err := s.Halted(); err != nil {
			return err
		}
		s.Load(block, r == upperRule || r == estimateRule, r != upperRule)
		if err := s.RunCounting(s.problem.rules[r], 0); err != nil {
			return err
		}
		floats.Add(s.sum, out)
		value += *l.resultValue
	}
	floats.ScaleTo(out, 1/float64(s.Blocks), s.sum)
	*l.resultValue = value / float64(s.Blocks)
	return nil
}
