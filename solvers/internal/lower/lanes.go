package lower

import (
	"errors"
	"iter"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/program"
)

// Lanes is one worker's memory for a problem. It solves several contexts side by side: each is a
// coroutine, and one run of a rule answers all that wait for it. That changes no bit.
type Lanes struct {
	// Solvers has one for each lane.
	Solvers []*Solver
	// If a context's η comes in several Blocks, a rule's result is the mean over them, and there is one
	// lane. Load then puts a block in place, or at least the tensors that f or that g reads.
	Blocks int
	Load   func(block int, forF, forG bool)

	memory  *program.Lanes
	problem *Problem
	job     func(*Solver) error
	sum     []float64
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
	memory, err := p.Program.NewLanes(w)
	if err != nil {
		return nil, err
	}
	l := &Lanes{memory: memory, problem: p, Blocks: 1}
	for i := range w.Lanes {
		s, err := newSolver(newOracle(l, i))
		if err != nil {
			return nil, err
		}
		l.Solvers = append(l.Solvers, s)
	}
	return l, nil
}

// XChanged must follow each change of x.
func (l *Lanes) XChanged() { l.memory.XChanged() }

const idle = ruleCount

var errAbandoned = errors.New("another lane failed")

// Each runs a job on the first count lanes, whose data must be in place. It returns the first lane's error, or a rule's.
func (l *Lanes) Each(count int, job func(*Solver) error) error {
	l.memory.Begin(count)
	if l.job = job; count == 1 {
		return job(l.Solvers[0])
	}
	solvers := l.Solvers[:count]
	for _, s := range solvers {
		if s.resume == nil {
			s.resume, s.stop = iter.Pull(s.serve)
		}
		s.waiting, _ = s.resume()
	}
	for {
		next := idle
		for _, s := range solvers {
			next = min(next, s.waiting)
		}
		if next == idle {
			break
		}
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
	if l.Blocks > 1 && r != startRule && r != normalRule && r != levelRule {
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

func (l *Lanes) runBlocks(r rule) error {
	o, value := l.Solvers[0].oracle, 0.0
	out, inX := o.result, r >= penaltyRule
	if inX {
		out = o.estimate
	}
	l.sum = append(l.sum[:0], make([]float64, len(out))...)
	for block := range l.Blocks {
		l.Load(block, r == upperRule || inX, r != upperRule)
		if err := l.runOnce(r); err != nil {
			return err
		}
		floats.Add(l.sum, out)
		value += *o.resultValue
	}
	floats.ScaleTo(out, 1/float64(l.Blocks), l.sum)
	*o.resultValue = value / float64(l.Blocks)
	return nil
}
