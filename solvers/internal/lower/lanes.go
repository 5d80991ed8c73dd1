package lower

import (
	"errors"
	"iter"
	"slices"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
)

// Lanes is one worker's memory for a problem. It solves several contexts side by side: each is a
// coroutine, and one run of a rule answers all that wait for it. That changes no bit.
type Lanes struct {
	// Solvers has one for each lane.
	Solvers []*Solver
	// Blocks counts those of a context that is not [Whole]. Load puts a [Streamed] one into some η, or at
	// least the tensors that f or that g reads. It is called from several goroutines.
	Blocks int
	Load   func(eta model.Values, block int, forF, forG bool)

	memory  *program.Lanes
	problem *Problem
	job     func(*Solver) error
	blocks  *blocks
}

// coroutine is a lane's place in its job.
type coroutine struct {
	// resume runs it until it waits for a rule, or is done.
	resume  func() (rule, bool)
	stop    func()
	wait    func(rule) bool
	waiting rule
	err     error
}

// NewLanes allocates a worker's memory.
func (p *Problem) NewLanes(w program.Worker) (*Lanes, error) {
	if p.storage == Streamed {
		return p.NewBlockLanes(w, make([]model.Values, 1+w.SpareCores))
	}
	l, err := p.allocate(w)
	for i := 0; i < w.Lanes && err == nil; i++ {
		err = l.addSolver(newOracle(l, i))
	}
	return l, err
}

func (p *Problem) allocate(w program.Worker) (*Lanes, error) {
	memory, err := p.Program.NewLanes(w)
	return &Lanes{memory: memory, problem: p, Blocks: 1}, err
}

func (l *Lanes) addSolver(o *oracle) error {
	s, err := newSolver(o)
	l.Solvers = append(l.Solvers, s)
	return err
}

// XChanged must follow each change of x.
func (l *Lanes) XChanged() {
	l.memory.XChanged()
	for _, other := range l.blocks.others() {
		other.lanes.XChanged()
	}
}

const idle = ruleCount

var errAbandoned = errors.New("another lane failed")

// Each runs a job on the first count lanes, whose data must be in place. It returns the first lane's error, or a rule's.
func (l *Lanes) Each(count int, job func(*Solver) error) error {
	l.memory.Begin(count)
	for _, other := range l.blocks.others() {
		for i, xi := range l.Solvers[0].Xi {
			copy(other.Xi[i].Data, xi.Data)
		}
		other.lanes.memory.Begin(1)
	}
	return l.each(l.Solvers[:count], job)
}

// SolveEach is [Lanes.Each] for a job that solves with that goal, on a record for each lane, and may then differentiate.
// Newton's method does first what it can of that, on all lanes in step.
func (l *Lanes) SolveEach(records []Record, goal Goal, differentiate bool, job func(*Solver) error) error {
	if !l.problem.byNewton {
		return l.Each(len(records), job)
	}
	solvers := l.Solvers[:len(records)]
	l.memory.Begin(len(solvers))
	for i, s := range solvers {
		s.waiting = s.newton.begin(records[i], goal, differentiate)
	}
	for next := earliest(solvers); next != idle; next = earliest(solvers) {
		failed, work := l.runOnce(next) != nil, l.problem.rules[next].Work()
		for _, s := range solvers {
			if failed && s.newton.hasSolved() { // The job meets the error again.
				s.waiting = s.newton.await(minimised, idle)
			} else if failed {
				s.waiting = s.newton.await(gaveUp, idle)
			} else if s.waiting == next {
				s.Work.AddTimes(1, work)
				s.waiting = s.newton.advance()
			}
		}
	}
	err := l.each(solvers, job)
	for _, s := range solvers {
		s.newton.phase = gaveUp
	}
	return err
}

// earliest is the first of the rules that lanes wait for.
func earliest(solvers []*Solver) rule {
	next := idle
	for _, s := range solvers {
		next = min(next, s.waiting)
	}
	return next
}

func (l *Lanes) each(solvers []*Solver, job func(*Solver) error) error {
	if l.job = job; len(solvers) == 1 {
		return job(solvers[0])
	}
	for _, s := range solvers {
		if s.newton != nil && s.newton.phase == differentiated { // It will wait for no rule.
			s.err = job(s)
			continue
		}
		if s.resume == nil {
			s.resume, s.stop = iter.Pull(s.serve)
		}
		s.waiting, _ = s.resume()
	}
	for next := earliest(solvers); next != idle; next = earliest(solvers) {
		if err := l.run(next); err != nil {
			l.Close()
			return err
		}
		for _, s := range solvers {
			if s.waiting == next {
				s.waiting, _ = s.resume()
			}
		}
	}
	if i := slices.IndexFunc(solvers, func(s *Solver) bool { return s.err != nil }); i >= 0 {
		return solvers[i].err
	}
	return nil
}

func (s *Solver) serve(wait func(rule) bool) {
	for s.wait = wait; ; {
		s.err = s.lanes.job(s)
		if !wait(idle) {
			return
		}
	}
}

// Close ends the coroutines. The lanes can still be used.
func (l *Lanes) Close() {
	for _, s := range l.Solvers {
		if s.stop != nil {
			s.stop()
			s.resume, s.stop = nil, nil
		}
	}
}

func (l *Lanes) run(r rule) error {
	if l.blocks != nil && r != startRule && r != normalRule && r != levelRule {
		return l.runBlocks(r)
	}
	return l.runOnce(r)
}

func (l *Lanes) runOnce(r rule) error {
	if err := l.memory.Halted(); err != nil && r != startRule { // Even a halted solve has a y.
		return err
	}
	return l.memory.RunCounting(l.problem.rules[r], 0)
}
